"""Replay that rests and ends where `predict` does."""

from affect_teleop.models.baseline import Span, default_baseline
from affect_teleop.signals.recording import Recording
from affect_teleop.signals.sources.tapes import RecordingTape


def tape_as_predicted(recording: Recording, baseline_s: Span | None) -> RecordingTape:
    from affect_teleop.features.api import filled_s  # only replay should pay for importing SciPy

    return RecordingTape(recording, baseline_s or default_baseline(recording), filled_s(recording))
