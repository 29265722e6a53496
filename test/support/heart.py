"""Synthetic hearts with their truth, and the publishers' labels of real ones."""

from functools import cache

import numpy as np
import pandas as pd

from affect_teleop.features.api import from_arrays
from affect_teleop.features.detections import find_events
from affect_teleop.signals.synthetic import SyntheticOperator

ICG_RATE_HZ = 500


@cache
def heart(duration_s=70, rate_hz=500, seed=1):
    """The samples of ECG, ICG and pulse by name, and the beats inside them."""
    operator = SyntheticOperator(seed, channels=["ecg", "icg", "ppg"], lab_rate_hz=rate_hz)
    samples = {name: values for name, (_, values) in operator.read(duration_s).items()}
    return samples, [beat for beat in operator.truth.beats if beat.r_s < duration_s - 0.05]


def beats_s(rate_hz, ecg):
    return find_events(from_arrays(rate_hz, ecg=ecg), "beats").times_s


def labelled_ejections(folder, person):
    """A PEPbench recording's samples by name, and the times of its labelled Q and B points."""
    samples = {
        name: pd.read_csv(folder / f"vp_{person:03}_{name}_data.csv.gz").iloc[:, -1].to_numpy()
        for name in ("ecg", "icg")
    }
    rows = [
        pd.read_csv(
            folder / f"VP_{person:03}_reference_labels_{name}.csv", index_col="heartbeat_id"
        ).query(f"label == '{label}'")["sample_relative"]
        for name, label in (("ECG", "Q-wave_onset"), ("ICG", "B-point"))
    ]
    return samples, *pd.concat(rows, axis=1, join="inner").to_numpy().T / ICG_RATE_HZ


def pep_errors_ms(found_q_s, found_pep_ms, q_s, b_s):
    """For each labelled beat; NaN where no Q was found within 150 ms of the label."""
    nearest = abs(found_q_s[:, None] - q_s).argmin(axis=0)
    errors_ms = found_pep_ms[nearest] - 1000 * (b_s - q_s)
    return np.where(abs(found_q_s[nearest] - q_s) < 0.15, errors_ms, np.nan)
