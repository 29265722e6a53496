"""Replay that rests where `predict` does, and is refused only where that is."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from affect_teleop.models.baseline import default_baseline
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.reading import read_recording
from affect_teleop.signals.sources.opening import given_baseline
from affect_teleop.signals.sources.settings import SourceSettings
from affect_teleop.signals.sources.tapes import RecordingTape


def open_replay(settings: SourceSettings, needed: Collection[str] | None = None) -> RecordingTape:
    """The launch checks the `needed` channels. The node then plays all that it can read."""
    options = replace(settings.read_options(), wanted=needed, optional=() if needed else CHANNELS)
    recording = read_recording(Path(settings.recording), options)
    return RecordingTape(recording, given_baseline(settings) or default_baseline(recording))
