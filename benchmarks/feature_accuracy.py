"""Compares the features with independent truth, and with NeuroKit2, PyWavelets and SciPy.

    python benchmarks/feature_accuracy.py DATA

DATA is the folder of real recordings. The peers are in `benchmarks/requirements.txt`. Each function
below describes its own comparison.
"""

import argparse
import sys
import warnings
from pathlib import Path

import neurokit2 as nk
import numpy as np
import pywt
from scipy import io, signal

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.features.detections import find_events
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.synthetic import SyntheticOperator

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from support.features import eda_responses, last_row, noise, seconds


def matched(found_s, true_s, tolerance_s):
    """How many true events have a detection near them."""
    distances_s = np.abs(np.subtract.outer(true_s, found_s))
    return int(np.sum(distances_s.min(axis=1, initial=np.inf) <= tolerance_s))


def our_events(kind, rate_hz, **channels):
    return find_events(from_arrays(rate_hz, **channels), kind).times_s


def synthetic_responses():
    """Skin conductance responses, which no recording at hand has labels for.

    Flat noise is three minutes of 5 µS with white noise of 0.002 µS, and should give none. The 200
    responses are 0.1 µS high and rise in 1 to 3 s. One is found if a peak is reported within 1 s of
    its own. In noise of 0.015 µS only 72 % are found at 4 Hz, since the detector asks for six SDs.
    """
    for rate_hz in (4, 100, 1000):
        flats = [5 + noise(180 * rate_hz, 0.002, seed) for seed in range(10)]
        ours = [len(our_events("responses", rate_hz, eda=eda)) for eda in flats]
        theirs = [len(nk.eda_process(eda, sampling_rate=rate_hz)[1]["SCR_Peaks"]) for eda in flats]
        print(f"flat noise, {rate_hz} Hz: ours {max(ours)} at most, NeuroKit2 {np.median(theirs)}")
        for sd_us in (0.002, 0.005, 0.01):
            hits = false = total = 0
            for seed, rise_s in enumerate(np.linspace(1, 3, 10)):
                times_s = seconds(300, rate_hz)
                onsets_s = np.arange(5, 285, 14) + np.random.default_rng(seed).uniform(0, 4, 20)
                eda = 5 + eda_responses(times_s, onsets_s, 0.1, rise_s)
                found_s = our_events("responses", rate_hz, eda=eda + noise(len(eda), sd_us, seed))
                right = matched(found_s, onsets_s + rise_s, 1.0)
                hits, false, total = hits + right, false + len(found_s) - right, total + 20
            print(f"  0.1 µS in noise of {sd_us} µS: {hits} of {total} found, {false} false")


def blinks():
    """Blinks in 50 synthetic minutes. They have not been tried on a real face."""
    hits = false = total = 0
    for seed in range(5):
        operator = SyntheticOperator(seed, channels=["emg_corrugator"])
        found_s = find_events(operator.record(600), "blinks").times_s
        true_s = [blink.peak_s for blink in operator.truth.blinks if blink.peak_s < 599.5]
        right = matched(found_s, true_s, 0.05)
        hits, false, total = hits + right, false + sum(found_s < 599.5) - right, total + len(true_s)
    print(f"synthetic blinks: {hits} of {total} found, {false} false")


def laboratory_pulses(data):
    """Pulses and breaths against NeuroKit2, in 2 minutes with motion and 5 minutes of rest."""
    medical = np.loadtxt(data / "signals/ecg_ppg/medical.txt.bz2")
    resting = np.loadtxt(
        data / "signals/ecg_ppg/bio_resting_5min_100hz.csv.gz", delimiter=",", skiprows=1
    )
    for rate_hz, ppg, resp in ((2048, *medical[:, 2:].T), (100, *resting[:, 1:].T)):
        cleaned = nk.ppg_clean(ppg, sampling_rate=rate_hz)
        theirs_s = nk.ppg_findpeaks(cleaned, sampling_rate=rate_hz)["PPG_Peaks"] / rate_hz
        ours_s = our_events("pulses", rate_hz, ppg=ppg)
        flipped_s = our_events("pulses", rate_hz, ppg=-ppg)
        row = last_row(rate_hz, len(ppg) // rate_hz, ppg=ppg, resp=resp)
        troughs = nk.rsp_process(resp, sampling_rate=rate_hz)[1]["RSP_Troughs"]
        print(
            f"pulses at {rate_hz} Hz: ours {len(ours_s)}, NeuroKit2 {len(theirs_s)}, "
            f"{matched(ours_s, theirs_s, 0.05)} within 50 ms, "
            f"{matched(flipped_s, ours_s, 0.001)} the same upside down; mean interval "
            f"{row['ppg_ibi_mean_ms']:.1f} and {1000 * np.diff(theirs_s).mean():.1f} ms; breaths "
            f"{row['resp_rate_per_min']:.1f} and {60 * rate_hz / np.median(np.diff(troughs)):.1f}"
        )


def wrists(data):
    """Heart rate in windows of 30 s, from the Empatica E4 recordings of 23 people.

    They are by Hongn et al. (PhysioNet, doi:10.13026/he0v-tf17), and the pulse rules were tuned on
    them. The reference is the device's own intervals, which exist only in its calmer stretches, so
    the errors say nothing about a wrist in motion.
    """
    columns = []
    for path in sorted((data / "affect/wearable_stress/recordings").glob("*.zip")):
        recording = read_recording(path)
        table = compute_features(recording, [30], 10)
        worn = (table.times_s >= 30) & (table.times_s <= recording.signals["eda"].end_s)
        if path.stem != "f07":  # its pulse sensor was covered
            columns.append(table.values[worn, 0])
    values = dict(zip(table.features, np.concatenate(columns).T, strict=True))
    for name in ("eda_log_mean", "ppg_spectral_rate_bpm", "ppg_ibi_mean_ms", "rr_ibi_mean_ms"):
        print(f"wrist windows with {name}: {np.isfinite(values[name]).mean():.0%}")
    device_bpm = 60_000 / values["rr_ibi_mean_ms"]
    for name, rates_bpm in (
        ("spectrum", values["ppg_spectral_rate_bpm"]),
        ("pulses", 60_000 / values["ppg_ibi_mean_ms"]),
    ):
        errors = np.nanpercentile(np.abs(rates_bpm - device_bpm), [50, 90]).round(1)
        print(f"heart rate from the {name}, off the device's intervals by (median, 90 %) {errors}")
    ratio = np.nanmedian(values["ppg_rmssd_ms"] / values["rr_rmssd_ms"])
    print(f"RMSSD over the device's: {ratio:.2f}")


def pcg(data):
    """Our streaming wavelet details against the decimated transform of whole recordings."""
    examples = io.loadmat(data / "signals/pcg/example_data.mat", simplify_cells=True)
    errors = []
    for sound in examples["example_data"]["example_audio_data"]:
        if (length_s := len(sound) // 1000) >= 10:
            row = last_row(1000, length_s, pcg=sound[: 1000 * length_s])
            details = pywt.wavedec(sound[: 1000 * length_s], "db4", level=5)[1:4]
            for level, detail in zip((5, 4, 3), details, strict=True):
                errors.append(row[f"pcg_d{level}_mean_au"] / np.abs(detail).mean() - 1)
                errors.append(row[f"pcg_d{level}_sd_au"] / detail.std(ddof=1) - 1)
    median, worst = np.percentile(np.abs(errors), [50, 100])
    print(f"heart sound, {len(errors)} values off PyWavelets by {median:.1%}, at worst {worst:.1%}")


def emg(data):
    """Two real recordings against SciPy. Neither is known to be of a facial muscle."""
    for name in ("emg.txt.gz", "emg_1.txt.gz"):
        counts = np.loadtxt(data / "signals/emg" / name)
        emg_mv = counts[: len(counts) // 1000 * 1000] / 1000  # as if a count were a microvolt
        row = last_row(1000, len(emg_mv) // 1000, emg_trapezius=emg_mv)
        sections = signal.butter(4, (20, 450), "bandpass", fs=1000, output="sos")
        passed = signal.sosfilt(sections, emg_mv - emg_mv[0])
        hz, density = signal.periodogram(passed, 1000)
        expected = {
            "mean_uv": 1000 * np.abs(passed).mean(),
            "mean_freq_hz": hz @ density / density.sum(),
            "median_freq_hz": hz[np.searchsorted(density.cumsum(), density.sum() / 2)],
        }
        for feature, value in expected.items():
            ours = row[f"emg_trapezius_{feature}"]
            print(f"{name} {feature}: ours {ours:.1f}, SciPy without a notch {value:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real recordings")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    synthetic_responses()
    blinks()
    for compare in (laboratory_pulses, wrists, pcg, emg):
        compare(folder)
