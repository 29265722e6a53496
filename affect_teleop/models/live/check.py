"""Whether models and a source can work together, known before anything moves.

Replay that rests where `predict` does, and is refused only where that is.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from affect_teleop.errors import UserError, require
from affect_teleop.models.baseline import check_baseline, default_baseline
from affect_teleop.models.live.settings import ENGAGEMENT, STRESS, EngagementSettings
from affect_teleop.models.model import Model
from affect_teleop.models.model_file import load_model
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.sources.opening import check_live, given_baseline, load_tape
from affect_teleop.sources.replay import RecordingTape
from affect_teleop.sources.settings import LIVE_SOURCES, SourceSettings, in_launch_words, resolved


def open_replay(settings: SourceSettings, needed: Collection[str] | None = None) -> RecordingTape:
    """The launch checks the `needed` channels. The node then plays all that it can read."""
    options = replace(settings.read_options(), wanted=needed, optional=() if needed else CHANNELS)
    recording = read_recording(Path(settings.recording), options)
    return RecordingTape(recording, given_baseline(settings) or default_baseline(recording))


def load_models(settings: EngagementSettings) -> dict[str, Model]:
    """By role."""
    require(bool(settings.model), "name a model: a file, or the bundled starter or synthetic")
    models = {}
    for role, name in ((ENGAGEMENT, settings.model), (STRESS, settings.stress_model)):
        if name:
            models[role] = load_model(name)
            models[role].check_role(role)
    return models


def check(engagement: EngagementSettings, source: SourceSettings) -> None:
    """Raises UserError, worded for launch arguments."""
    try:
        _check(engagement, resolved(source))
    except UserError as error:
        raise UserError(in_launch_words(str(error))) from error


def _check(engagement: EngagementSettings, source: SourceSettings) -> None:
    models = load_models(engagement).values()
    if source.source in LIVE_SOURCES:
        check_live(source)
        span_s = given_baseline(source) or ((0.0, engagement.rest_s) if engagement.rest_s else None)
        recording = None
    else:
        engines = [model.predictor.inputs.open_engine() for model in models]
        needed = {channel for engine in engines for channel in engine.channels}
        tape = load_tape(source, partial(open_replay, needed=needed))
        for model in models:
            model.check_channels(tape.rates_hz, tape.label)
        span_s, recording = tape.baseline_s, tape.recording
    for model in models:
        if span_s and model.predictor.needs_baseline:
            check_baseline(span_s, recording, min(model.windows_s))
