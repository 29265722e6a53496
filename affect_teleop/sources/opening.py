"""Opens the source that the settings name."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from affect_teleop.errors import UserError, require
from affect_teleop.readers.read import read_recording
from affect_teleop.settings import spell
from affect_teleop.signals.channels import CHANNELS, check_channel_name
from affect_teleop.signals.recording import Recording, Span, parse_span
from affect_teleop.signals.unit_choice import named_unit
from affect_teleop.sources.live import LiveSource, Transport
from affect_teleop.sources.lsl import LslTransport, load_pylsl
from affect_teleop.sources.replay import ReplaySource, SyntheticSource
from affect_teleop.sources.serial_lines import SerialTransport, open_port
from affect_teleop.sources.settings import LIVE_SOURCES, SourceSettings, resolved
from affect_teleop.sources.source import Source, Stopwatch


def open_source(
    settings: SourceSettings,
    *,
    default_baseline_s: Span | None = None,
    needed_channels: Collection[str] | None = None,
    open_topics: Callable[[SourceSettings], Transport] | None = None,
) -> Source:
    """Open the source. A live one does not insist on its device, but waits for it.

    Parameters
    ----------
    settings
        They may name a preset.
    default_baseline_s
        The baseline of a replay, if neither the settings nor the recording give one.
    needed_channels
        The only channels of a recording to read, which must then be readable. Without this, all
        are read, and one that cannot be read is left out with a note.
    open_topics
        Makes the transport of the source `topics`, which needs a ROS node.
    """
    settings = resolved(settings)
    require(settings.source != "none", "source none has no signals: name another source")
    baseline_s = parse_span(settings.baseline) if settings.baseline else None
    stopwatch = Stopwatch(settings.state_dir)
    if settings.source == "synthetic":
        sensors = settings.synthetic_channels
        return SyntheticSource(settings.seed, sensors, baseline_s, settings.speed, stopwatch)
    if settings.source == "replay":
        recording = _read_recording(settings, needed_channels)
        baseline_s = baseline_s or recording.baseline_s or default_baseline_s
        return ReplaySource(recording, baseline_s, settings.speed, stopwatch)
    _check_live_settings(settings)
    transport: Transport
    if settings.source == "lsl":
        transport = LslTransport(settings)
    elif settings.source == "serial":
        transport = SerialTransport(settings)
    elif open_topics:
        transport = open_topics(settings)
    else:
        raise UserError("source topics needs a ROS node to listen with")
    return LiveSource(transport, baseline_s, settings.silence_s, stopwatch)


def _read_recording(settings: SourceSettings, needed: Collection[str] | None) -> Recording:
    optional = () if needed else tuple(CHANNELS)
    options = replace(settings.read_options(), wanted=needed, optional=optional)
    return read_recording(Path(settings.recording), options)


def check_live_source(settings: SourceSettings) -> None:
    """Refuse a live source whose settings are wrong, or whose library or device is missing.

    This is for the start of a run. A node that is restarted while the device is unplugged waits.
    """
    settings = resolved(settings)
    if settings.source in LIVE_SOURCES:
        _check_live_settings(settings)
    if settings.source == "lsl":
        load_pylsl(settings.network, settings.sensor_host)
    elif settings.source == "serial":
        open_port(settings).close()


def _check_live_settings(settings: SourceSettings) -> None:
    require(
        settings.source != "serial" or bool(settings.sensor_port),
        f"name the sensor's device, as in {spell('sensor_port', '/dev/ttyACM0')}",
    )
    require(settings.speed == 1, f"source {settings.source} sets its own pace: drop speed")
    options = settings.read_options()
    for channel in (*options.selectors, *options.given_units):
        check_channel_name(channel)
    for channel, unit in options.given_units.items():
        named_unit(channel, unit)
