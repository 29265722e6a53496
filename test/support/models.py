"""Recordings rearranged and models run, for the tests and benchmarks of the estimator."""

from dataclasses import replace

import numpy as np

from affect_teleop.models.estimator import Estimator
from affect_teleop.models.model_file import load_model, save_model
from affect_teleop.signals.recording import Signal


def estimates(model, recording, baseline_s):
    return list(Estimator(model, baseline_s).play(recording))


def starter_as(folder, target, alarm=None):
    """The path of a copy of the starter that claims another target, and perhaps another alarm."""
    model, path = load_model("starter"), folder / f"{target}.json"
    calibration = replace(model.predictor.calibration, alarm=alarm or model.alarm)
    predictor = replace(model.predictor, calibration=calibration)
    output = replace(model.output, name=target)
    save_model(replace(model, output=output, predictor=predictor), path)
    return str(path)


def values_between(estimated, start_s, end_s):
    return np.array([each.value for each in estimated if start_s < each.time_s <= end_s])


def spliced(recording, spans_s):
    """These whole-second stretches of the recording, end to end."""
    starts_s = np.cumsum([0, *(end_s - start_s for start_s, end_s in spans_s)])
    signals = {}
    for name, signal in recording.signals.items():
        pieces = [signal.between(*span_s) for span_s in spans_s]
        times_s = [
            piece[0] - span_s[0] + start_s
            for piece, span_s, start_s in zip(pieces, spans_s, starts_s, strict=False)
        ]
        values = np.concatenate([piece[1] for piece in pieces])
        signals[name] = Signal(values, signal.rate_hz, stamps_s=np.concatenate(times_s))
    return replace(recording, signals=signals)


def looped(labelled, epoch, duration_s=1800):
    """The recording up to its baseline's end, then this epoch again and again."""
    span_s = int(epoch.start_s), int(min(epoch.end_s, labelled.recording.duration_s))
    count = duration_s // (span_s[1] - span_s[0]) + 1
    return spliced(labelled.recording, [(0, int(labelled.baseline_s[1])), *[span_s] * count])


def changed(recording, channels, change):
    """`change(times_s, values)` gives these channels' new values."""
    signals = {
        name: replace(each, values=change(*each.between(-1e9, 1e9))) if name in channels else each
        for name, each in recording.signals.items()
    }
    return replace(recording, signals=signals)


def with_gap(recording, start_s, end_s):
    """Without any signal in this stretch."""

    def lose(times_s, values):
        return np.where((times_s >= start_s) & (times_s < end_s), np.nan, values)

    return changed(recording, recording.signals, lose)
