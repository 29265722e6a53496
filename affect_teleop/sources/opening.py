"""From settings to a source. Each kind is imported only when it is used, to keep launch quick."""

from collections.abc import Callable
from pathlib import Path

from affect_teleop.errors import UserError, require
from affect_teleop.readers.scaling import named_unit
from affect_teleop.signals.channels import check_channel_name
from affect_teleop.signals.recording import Span, parse_span
from affect_teleop.sources.live import LiveSource, Transport
from affect_teleop.sources.replay import RecordingTape, ReplaySource, SyntheticTape, Tape
from affect_teleop.sources.settings import LIVE_SOURCES, SourceSettings, resolved
from affect_teleop.sources.source import Source, Stopwatch

OpenReplay = Callable[[SourceSettings], Tape]
OpenFeed = Callable[[SourceSettings], Transport]


def _recording_tape(settings: SourceSettings) -> Tape:
    from affect_teleop.readers.read import read_recording

    recording = read_recording(Path(settings.recording), settings.read_options())
    return RecordingTape(recording, given_baseline(settings))


def open_source(
    settings: SourceSettings,
    *,
    open_replay: OpenReplay = _recording_tape,
    open_topics: OpenFeed | None = None,
) -> Source:
    """`open_replay` may choose a recording's channels and baseline; `open_topics` brings in ROS."""
    settings = resolved(settings)
    stopwatch = Stopwatch(settings.state_dir)
    if settings.source not in LIVE_SOURCES:
        return ReplaySource(load_tape(settings, open_replay), settings.speed, stopwatch)
    _check_options(settings)
    feed: Transport
    if settings.source == "lsl":
        from affect_teleop.sources.lsl import LslTransport

        feed = LslTransport(settings)
    elif settings.source == "serial":
        from affect_teleop.sources.serial_lines import SerialTransport

        feed = SerialTransport(settings)
    elif open_topics:
        feed = open_topics(settings)
    else:
        raise UserError("source topics needs a ROS node to listen with")
    return LiveSource(feed, given_baseline(settings), settings.silence_s, stopwatch)


def given_baseline(settings: SourceSettings) -> Span | None:
    return parse_span(settings.baseline) if settings.baseline else None


def load_tape(settings: SourceSettings, open_replay: OpenReplay = _recording_tape) -> Tape:
    require(settings.source != "none", "source none has no signals: name another source")
    if settings.source == "synthetic":
        return SyntheticTape(settings.seed, settings.synthetic_channels, given_baseline(settings))
    return open_replay(settings)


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
        named_unit(channel, unit)


def check_live(settings: SourceSettings) -> None:
    """A node does not insist on the device: restarted while that is unplugged, it waits for it."""
    _check_options(settings)
    if settings.source == "lsl":
        from affect_teleop.sources.lsl import load_pylsl

        load_pylsl(settings.network, settings.sensor_host)
    elif settings.source == "serial":
        from affect_teleop.sources.serial_lines import open_port

        open_port(settings).close()
