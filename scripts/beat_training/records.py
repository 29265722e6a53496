"""The labelled records, the real noise in them, and how detections are scored against labels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import wfdb
from scipy.signal import butter, sosfilt
from wfdb.processing import compare_annotations

RATE_HZ = 360
_NOISY_S = np.arange(300, 1800, 240)[:, None] + [0, 120]  # the spans of nstdb that hold noise
_BEAT_SYMBOLS = list("NLRBAaJSVrFejnE/fQ?")
_WINDOW_S = 0.15


class Record(NamedTuple):
    """One ECG with the beats that cardiologists labelled in it."""

    name: str
    leads_mv: np.ndarray  # a row for each lead
    beats_s: np.ndarray
    is_normal: np.ndarray


def read_records(folder: Path) -> list[Record]:
    """Every WFDB record in the folder, in the order of their names."""
    records = []
    for header in sorted(folder.glob("*.hea")):
        path = str(header.with_suffix(""))
        labels = wfdb.rdann(path, "atr")
        symbols = np.array(labels.symbol)
        is_beat = np.isin(symbols, _BEAT_SYMBOLS)
        leads_mv = np.ascontiguousarray(wfdb.rdrecord(path).p_signal.T)
        beats_s = labels.sample[is_beat] / RATE_HZ
        records.append(Record(header.stem, leads_mv, beats_s, symbols[is_beat] == "N"))
    return records


def electrode_noise(folder: Path) -> np.ndarray:
    """A row of noise for each lead, with unit SD above 1 Hz.

    The two nstdb records differ only in how much of the same noise they hold. That noise repeats
    itself within minutes, so only a whole lead's can be held out, never a stretch of it.
    """
    loud, quiet = read_records(folder)
    difference = (loud.leads_mv - quiet.leads_mv)[:, :-1]
    noise = np.hstack([difference[:, start:end] for start, end in _NOISY_S * RATE_HZ])
    noise -= noise.mean(axis=1, keepdims=True)
    return noise / sosfilt(butter(2, 1, "high", fs=RATE_HZ, output="sos"), noise).std(1)[:, None]


def beat_height_mv(lead_mv: np.ndarray, beats_s: np.ndarray) -> float:
    """The usual peak-to-peak height of the QRS complexes."""
    around = np.round(beats_s[:, None] * RATE_HZ).astype(int) + np.arange(-18, 19)
    return float(np.median(np.ptp(lead_mv.take(around, mode="clip"), axis=1)))


def count_errors(found_s: np.ndarray, beats_s: np.ndarray) -> np.ndarray:
    """The numbers of false and of missed beats. A detection counts within 150 ms of a label."""
    if not len(found_s):
        return np.array([0, len(beats_s)])
    samples = (np.round(times_s * RATE_HZ).astype(int) for times_s in (beats_s, found_s))
    match = compare_annotations(*samples, round(_WINDOW_S * RATE_HZ))
    return np.array([match.fp, match.fn])
