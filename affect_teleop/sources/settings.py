"""The physiology node's parameters.

Named sets of source parameters, one for each known sensor.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.readers.options import ReadOptions, parse_assignments
from affect_teleop.settings import flatten, updated

PLAYED_SOURCES = ("synthetic", "replay")
LIVE_SOURCES = ("lsl", "topics", "serial")
MAX_SPEED = 1000.0
_LAUNCH_ARGUMENTS = {
    "--channel": "channels",
    "--unit": "units",
    "--rate": "rate",
    "--stream": "stream",
    "--sensor-port": "sensor_port",
    "--sensor-host": "sensor_host",
    "--baseline": "baseline",
}


def require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    require(value in choices, f"{name} cannot be {value!r}: {suggest(value, choices)}")


@dataclass(frozen=True)
class SourceSettings:
    source: str = ""  # synthetic, replay, lsl, topics or serial; empty follows recording or sensor
    recording: str = ""  # the file or folder to replay
    speed: float = 1.0  # of replay and of the synthetic operator
    baseline: str = ""  # the resting stretch, A:B in seconds; empty: its own, or a guided one
    sensor: str = ""  # a preset in config/sensors, or the path of one
    stream: str = ""  # look only at streams with this name, type or source_id
    channels: tuple[str, ...] = ()  # NAME=SOURCE each: what feeds our channel
    units: tuple[str, ...] = ()  # NAME=UNIT each, where the source does not say or is wrong
    rate: float = 0.0  # in Hz, where the source does not say; 0 is not given
    synthetic_channels: str = "wearable"  # or laboratory
    seed: int = 0  # of the synthetic operator
    sensor_port: str = ""  # the serial sensor's device or pyserial URL
    sensor_baud: int = 115200
    sensor_host: str = ""  # another computer that sends LSL streams, or several with commas
    silence_s: float = 1.5  # a live channel that is overdue by this long is stale
    network: str = "local"  # lan lets LSL search the whole network, if no sensor_host is named
    state_dir: str = ""  # what must survive a restart of the node

    def __post_init__(self) -> None:
        if self.source:
            require_choice("source", self.source, (*PLAYED_SOURCES, *LIVE_SOURCES, "none"))
        require_choice("synthetic_channels", self.synthetic_channels, ("wearable", "laboratory"))
        require_choice("network", self.network, ("local", "lan"))
        require(0 < self.speed <= MAX_SPEED, f"speed must be above 0 and at most {MAX_SPEED:g}")
        require(self.rate >= 0, "rate must be above 0 Hz")
        require(self.seed >= 0, "seed must be 0 or more")
        require(self.sensor_baud > 0, "sensor_baud must be above 0")
        require(0.2 <= self.silence_s <= 10, "silence_s must be from 0.2 to 10")
        require(
            self.source != "replay" or bool(self.recording),
            "source replay has nothing to play: name a recording",
        )
        require(
            not self.recording or (self.source in ("", "replay") and not self.sensor),
            f"a recording and {self.sensor or self.source} cannot both be the source: drop one",
        )
        require(
            not self.sensor_host or (self.source in ("", "lsl") and not self.recording),
            f"sensor_host names a computer that sends LSL, but the source is "
            f"{self.source or 'a recording'}: drop one",
        )
        self.read_options()

    def read_options(self) -> ReadOptions:
        channels = parse_assignments(self.channels, "channels")
        return ReadOptions(channels, parse_assignments(self.units, "units"), self.rate or None)


def in_launch_words(message: str) -> str:
    """Remedies name a command's options; a launch has arguments for the same."""
    for option, argument in _LAUNCH_ARGUMENTS.items():
        message = message.replace(f"{option} ", f"{argument}:=")
    return message


PRESET_FOLDER = Path(__file__).parents[1] / "config" / "sensors"


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESET_FOLDER.glob("*.yaml"))


def resolved(settings: SourceSettings) -> SourceSettings:
    """With the preset's values wherever the user gave none, and `source` always named."""
    if settings.sensor:
        settings = _with_preset(settings)
    implied = "replay" if settings.recording else "lsl" if settings.sensor_host else "synthetic"
    return replace(settings, source=settings.source or implied)


def _with_preset(settings: SourceSettings) -> SourceSettings:
    preset = _read_preset(settings.sensor)
    require(
        settings.source in ("", preset.source),
        f"sensor {settings.sensor} is read with source {preset.source}, not {settings.source}",
    )
    defaults = flatten(SourceSettings())
    given = {name: value for name, value in flatten(settings).items() if value != defaults[name]}
    for name in ("channels", "units"):
        merged = getattr(preset.read_options(), name) | getattr(settings.read_options(), name)
        given[name] = [f"{channel}={text}" for channel, text in merged.items()]
    return updated(preset, given)


def _read_preset(sensor: str) -> SourceSettings:
    is_named = sensor.lower() in preset_names()
    path = PRESET_FOLDER / f"{sensor.lower()}.yaml" if is_named else Path(sensor).expanduser()
    require(path.is_file(), f"there is no sensor {sensor}: {suggest(sensor, preset_names())}")
    try:
        values = yaml.safe_load(path.read_bytes())
        require(isinstance(values, dict) and "source" in values, "it must at least name a source")
        return updated(SourceSettings(), {str(name): value for name, value in values.items()})
    except (yaml.YAMLError, UserError) as error:
        raise UserError(f"{path} is no sensor preset: {' '.join(str(error).split())}") from error
