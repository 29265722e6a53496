"""From settings to a source. Each kind is imported only when it is used, to keep launch quick."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.settings import require
from affect_teleop.signals.channels import check_channel_name, to_our_unit
from affect_teleop.signals.recording import Recording, parse_span
from affect_teleop.signals.sources.live import Feed, LiveSource
from affect_teleop.signals.sources.playback import Playback
from affect_teleop.signals.sources.presets import resolved
from affect_teleop.signals.sources.settings import LIVE_SOURCES, SourceSettings
from affect_teleop.signals.sources.source import Source, Span
from affect_teleop.signals.sources.stopwatch import Stopwatch
from affect_teleop.signals.sources.tapes import RecordingTape, SyntheticTape, Tape

MakeTape = Callable[[Recording, Span | None], Tape]
OpenFeed = Callable[[SourceSettings], Feed]


def open_source(
    settings: SourceSettings,
    *,
    make_tape: MakeTape = RecordingTape,
    open_topics: OpenFeed | None = None,
) -> Source:
    """`make_tape` may choose a recording's baseline and end; `open_topics` brings in ROS."""
    settings = resolved(settings)
    stopwatch = Stopwatch(settings.state_dir)
    if settings.source not in LIVE_SOURCES:
        return Playback(load_tape(settings, make_tape), settings.speed, stopwatch)
    _check_options(settings)
    feed: Feed
    if settings.source == "lsl":
        from affect_teleop.signals.sources.lsl import LslFeed

        feed = LslFeed(settings)
    elif settings.source == "serial":
        from affect_teleop.signals.sources.serial_lines import SerialFeed

        feed = SerialFeed(settings)
    elif open_topics:
        feed = open_topics(settings)
    else:
        raise UserError("source topics needs a ROS node to listen with")
    return LiveSource(feed, given_baseline(settings), settings.silence_s, stopwatch)


def check_source(settings: SourceSettings) -> tuple[str, ...] | None:
    """The source's channels, or None where only a live run can tell."""
    settings = resolved(settings)
    if settings.source not in LIVE_SOURCES:
        return tuple(load_tape(settings).rates_hz)
    check_live(settings)
    return None


def given_baseline(settings: SourceSettings) -> Span | None:
    return parse_span(settings.baseline) if settings.baseline else None


def load_tape(settings: SourceSettings, make_tape: MakeTape = RecordingTape) -> Tape:
    require(settings.source != "none", "source none has no signals: name another source")
    baseline_s = given_baseline(settings)
    if settings.source == "synthetic":
        return SyntheticTape(settings.seed, settings.synthetic_channels, baseline_s)
    from affect_teleop.signals.reading import read_recording

    recording = read_recording(Path(settings.recording), settings.read_options())
    return make_tape(recording, baseline_s)


def _check_options(settings: SourceSettings) -> None:
    require(
        settings.source != "serial" or bool(settings.sensor_port),
        "name the sensor's device, as in --sensor-port /dev/ttyACM0",
    )
    require(settings.speed == 1, f"source {settings.source} sets its own pace: drop speed")
    given_baseline(settings)
    options = settings.read_options()
    for channel in (*options.channels, *options.units):
        check_channel_name(channel)
    for channel, unit in options.units.items():
        to_our_unit(channel, np.empty(0), unit)


def check_live(settings: SourceSettings) -> None:
    """A node does not insist on the device: restarted while that is unplugged, it waits for it."""
    _check_options(settings)
    if settings.source == "lsl":
        from affect_teleop.signals.sources.lsl_library import load_pylsl

        load_pylsl(settings.network)
    elif settings.source == "serial":
        from affect_teleop.signals.sources.serial_lines import open_port

        open_port(settings).close()
