"""Signals whose truth is known, and short ways to ask the feature engine about them."""

import numpy as np

from affect_teleop.features.api import compute_features, from_arrays
from affect_teleop.features.table import joined
from affect_teleop.signals.recording import Recording, Signal


def seconds(duration_s, rate_hz):
    return np.arange(round(duration_s * rate_hz)) / rate_hz


def noise(count, sd=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, sd, count)


def bumps(times_s, centres_s, width_s):
    return sum(np.exp(-0.5 * ((times_s - centre_s) / width_s) ** 2) for centre_s in centres_s)


def ppg_wave(times_s, period_s=0.8):
    """Height 1, a peak 0.25 s into each period, a slow fall and a dicrotic wave."""
    since_s = times_s % period_s - 0.25
    main = np.exp(-0.5 * (since_s / np.where(since_s < 0, 0.06, 0.09)) ** 2)
    return main + 0.3 * np.exp(-0.5 * ((since_s - 0.3) / 0.06) ** 2)


def eda_responses(times_s, onsets_s, height_us, rise_s=1.5):
    """Each peaks `rise_s` after its onset."""
    ages = [np.maximum(times_s - onset_s, 0) / rise_s for onset_s in onsets_s]
    rises = [np.where(age < 1, np.sin(age * np.pi / 2) ** 2, np.exp((1 - age) / 3)) for age in ages]
    return height_us * sum(rises)


def stamped(**channels):
    """A recording from (times, values) pairs."""
    signals = {name: Signal(values, None, stamps_s=t) for name, (t, values) in channels.items()}
    return Recording("stamped", signals)


class LastRow:
    """The features of a recording's last window, by name."""

    def __init__(self, recording, window_s, **options):
        self.table = compute_features(recording, [window_s], **options)

    def __getitem__(self, name):
        return self.table.column(name)[-1]

    def reason(self, name):
        return self.table.reason(-1, 0, self.table.features.index(name))


def last_row(rate_hz, window_s, **channels):
    return LastRow(from_arrays(rate_hz, **channels), window_s)


def streamed(engine, recording, duration_s):
    """The rows of a live run that pushes and advances once a second."""
    tables = [engine.advance(0)]
    for second in range(duration_s):
        for name, signal in recording.signals.items():
            engine.push(name, *signal.between(second, second + 1))
        tables.append(engine.advance(second + 1))
    return joined(tables)
