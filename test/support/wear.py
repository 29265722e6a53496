"""Real people whose sensors come off, shift or break, for the tests and the benchmarks."""

from dataclasses import replace

import numpy as np

from affect_teleop.signals.recording import Signal
from support.models import changed, estimates, looped, spliced

COVERED = "f07"  # the person of wearable_stress whose pulse sensor was covered


def rested_s(sitting):
    return int(sitting.baseline_s[1])


def resting(sitting, duration_s):
    """The recording up to its baseline's end, then that baseline again and again."""
    (baseline,) = (epoch for epoch in sitting.epochs if epoch.condition == "baseline")
    rest = looped(sitting, baseline, duration_s)
    return spliced(rest, [(0, rested_s(sitting) + duration_s)])


def with_gain(recording, channel, gain, from_s):
    return changed(recording, [channel], lambda t, v: np.where(t < from_s, v, gain * v))


def taken_off(recording, at_s, duration_s, covered, offset_s):
    """From this time the skin reads 0, and all else is what a band sent that saw no pulse."""
    signals = {}
    for name, signal in recording.signals.items():
        worn_s, worn = signal.between(0, at_s)
        unworn_s, unworn = covered.signals[name].between(offset_s, offset_s + duration_s)
        signals[name] = Signal(
            np.append(worn, 0 * unworn if name == "eda" else unworn),
            signal.rate_hz,
            stamps_s=np.append(worn_s, unworn_s - offset_s + at_s),
        )
    return replace(recording, signals=signals)


def share_of(levels, model, recording, baseline_s, from_s):
    """Of the estimates after this time."""
    later = [each for each in estimates(model, recording, baseline_s) if each.time_s > from_s]
    return np.mean([each.level in levels for each in later])


def all_is_well(model, recording, baseline_s, from_s):
    """The share of estimates that allow full speed."""
    return share_of(("high", "medium"), model, recording, baseline_s, from_s)
