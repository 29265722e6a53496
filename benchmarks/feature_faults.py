"""How often a broken sensor still gives a number, and how often a real one gives none.

    python benchmarks/feature_faults.py DATA

A synthetic sensor is good for 100 s and then fails. Each cell is the percentage of 10 s windows
that still give a number, from 2 to 12 minutes after that. "Dead" is zero. The other faults lie
around the usual level, with the size that SENSORS gives. Pops are decaying steps, one in 2 s. The
hum is at 59.97 Hz, which slow channels fold down to a swell of half a minute. Pink noise passes on
EMG because a resting muscle's spectrum falls in the same way.

The second part gives the share of real 10 s windows that are rejected, by reason. The quality
checks were tuned on these data sets, which DATA must hold.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.synthetic import synthetic_recording

GOOD_S, SETTLING_S, DURATION_S = 100, 120, 820
SENSORS = {  # a feature of it, its rate, and the size of the faults in its unit
    "ecg": ("ecg_ibi_mean_ms", 500, 1),
    "icg": ("icg_ibi_mean_ms", 500, 1),
    "ppg": ("ppg_spectral_log_height", 64, 50),
    "pcg": ("pcg_d4_sd_au", 1000, 0.3),
    "emg_trapezius": ("emg_trapezius_mean_uv", 1000, 0.03),
    "resp": ("resp_log_depth", 32, 1),
    "eda": ("eda_log_mean", 4, 0.3),
    "hr": ("hr_mean_bpm", 1, 8),
    "temp": ("temp_mean_degc", 4, 0.5),
}
SETS = {  # the pattern of the recordings, and what they do not say
    "wearable_stress": ("*", {}),
    "noneeg": ("*", {}),
    "drivedb": ("*", {"channels": {"eda": "foot GSR"}}),
    "esports": ("*/*", {"units": {"eda": "ohm"}}),
}


def faults(good, rate_hz, size):
    """What the sensor sends under each fault, by the fault's name."""
    random, level = np.random.default_rng(0), np.median(good)
    white, times_s = random.normal(size=len(good)), np.arange(len(good)) / rate_hz
    spectrum = np.fft.rfft(white)
    pink = np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)).clip(8)), len(good))
    jolts = white * (random.random(len(good)) < 0.5 / rate_hz)
    added = {
        "Stuck": 0 * white,
        "Hum": np.sin(2 * np.pi * 59.97 * times_s) + 0.01 * white,
        "White": white,
        "Pink": pink / pink.std(),
        "Drift": 0.1 * white.cumsum() / rate_hz**0.5,
        "Pops": 2 * lfilter([1], [1, -np.exp(-2 / rate_hz)], jolts) + 0.01 * white,
    }
    spoilt = {name: level + size * values for name, values in added.items()}
    clipped = np.minimum(good, np.percentile(good, 90))
    return {"Dead": 0 * white, **spoilt, "Top tenth clipped": clipped}


def broken_sensors():
    for row, (channel, (feature, rate_hz, size)) in enumerate(SENSORS.items()):
        times_s = np.arange(DURATION_S * rate_hz) / rate_hz
        sensor = synthetic_recording(DURATION_S, seed=1, channels=[channel]).signals[channel]
        good, cells = np.interp(times_s, *sensor.between(0, DURATION_S)), {}
        for name, bad in faults(good, rate_hz, size).items():
            recording = from_arrays(rate_hz, **{channel: np.where(times_s < GOOD_S, good, bad)})
            table = compute_features(recording, [10], 1, [feature]).since(GOOD_S + SETTLING_S)
            cells[name] = f"{100 * np.isfinite(table.values).mean():.0f}"
        if not row:
            print(f"| Channel, size | {' | '.join(cells)} |\n{'|---' * (1 + len(cells))}|")
        print(f"| `{channel}`, {size} | {' | '.join(cells.values())} |")


def real_sensors(data):
    for name, (pattern, options) in SETS.items():
        reasons = {channel: Counter() for channel in ("eda", "hr", "ppg", "resp")}
        for path in sorted((data / "affect" / name / "recordings").glob(pattern)):
            recording = read_recording(path, ReadOptions(wanted=list(reasons), **options))
            for channel, signal in recording.signals.items():
                table = compute_features(recording, [10], 2, [SENSORS[channel][0]])
                worn = (table.times_s > signal.start_s + 10) & (table.times_s < signal.end_s)
                reasons[channel].update(table.reason(row, 0, 0) for row in np.flatnonzero(worn))
        for channel, counts in reasons.items():
            shares = [
                f"{why or 'good'} {n / counts.total():.1%}" for why, n in counts.most_common()
            ]
            if shares:
                print(f"{name}, {channel}: {'; '.join(shares)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real recordings")
    folder = parser.parse_args().data
    broken_sensors()
    real_sensors(folder)
