"""The physiology node's settings, and the presets that fill them in for known sensors."""

from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.readers.options import ReadOptions
from affect_teleop.settings import Settings, flatten, setting, updated
from affect_teleop.signals.selection import parse_assignments

PLAYED_SOURCES = ("synthetic", "replay")
LIVE_SOURCES = ("lsl", "topics", "serial")
PRESET_FOLDER = Path(__file__).parents[1] / "config" / "sensors"


@dataclass(frozen=True)
class SourceSettings(Settings):
    """Which source to read, and what it does not say about itself."""

    source: str = setting(
        "",
        "where physiology comes from; unless given, it follows from recording, sensor or "
        "sensor_host, and is otherwise synthetic",
        choices=(*PLAYED_SOURCES, *LIVE_SOURCES, "none"),
        unset="",
        is_launch_argument=True,
    )
    recording: str = setting(
        "", "a file or folder to replay", metavar="PATH", is_launch_argument=True
    )
    speed: float = setting(
        1.0,
        "how fast a replay or the synthetic operator runs, as a multiple of real time",
        bounds=(0.001, 1000.0),
        is_launch_argument=True,
    )
    baseline: str = setting(
        "",
        "the resting stretch, as A:B in seconds; unless given, a recording's own or a guided one",
        is_launch_argument=True,
    )
    sensor: str = setting(
        "",
        "a preset from config/sensors, or the path of one",
        metavar="NAME",
        is_launch_argument=True,
    )
    stream: str = setting(
        "", "look only at streams with this name, type or source_id", is_launch_argument=True
    )
    channels: tuple[str, ...] = setting(
        (),
        "the column that feeds one of our channels, as eda=GSR, ecg=2 or temp=none",
        metavar="NAME=SOURCE",
        is_launch_argument=True,
    )
    units: tuple[str, ...] = setting(
        (),
        "a channel's unit, where the source gives none or a wrong one, as eda=kohm",
        metavar="NAME=UNIT",
        is_launch_argument=True,
    )
    rate: float = setting(
        0.0,
        "the sampling rate in Hz, where the source does not give it",
        bounds=(0.0, 1e6),
        metavar="HZ",
        is_launch_argument=True,
    )
    reader: str = setting(
        "", "the reader to use, where none or several recognise the recording", metavar="NAME"
    )
    reader_settings: tuple[str, ...] = setting(
        (), "a setting of the recording's reader", metavar="READER.NAME=VALUE"
    )
    synthetic_channels: str = setting(
        "wearable",
        "the synthetic operator's sensors: a wristband's, or nine channels at 1000 Hz",
        choices=("wearable", "laboratory"),
        is_launch_argument=True,
    )
    seed: int = setting(0, "which synthetic operator", bounds=(0, float("inf")))
    sensor_port: str = setting(
        "", "the serial sensor's device or pyserial URL", metavar="DEVICE", is_launch_argument=True
    )
    sensor_baud: int = setting(
        115200,
        "the serial sensor's baud rate",
        bounds=(1, 100_000_000),
        metavar="BAUD",
        is_launch_argument=True,
    )
    sensor_host: str = setting(
        "",
        "another computer that sends LSL streams, or several with commas",
        metavar="HOST",
        is_launch_argument=True,
    )
    silence_s: float = setting(
        1.5, "a live channel that is overdue by this long counts as silent", bounds=(0.2, 10.0)
    )
    network: str = setting(
        "local",
        "lan looks for senders on the whole network, unless sensor_host names them",
        choices=("local", "lan"),
        is_launch_argument=True,
    )
    state_dir: str = setting(
        "", "the folder for what must survive a restart of the node", is_set_by_launcher=True
    )

    def check(self) -> None:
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
        self.read_options()  # which refuses a malformed channel or unit

    def read_options(self) -> ReadOptions:
        """The settings that the readers of files share with live sources, in the readers' form."""
        return ReadOptions(
            channels=self.channels,
            units=self.units,
            rate=self.rate or None,
            reader=self.reader,
            reader_settings=self.reader_settings,
        )


def preset_names() -> list[str]:
    """The names of the presets that come with the package."""
    return sorted(path.stem for path in PRESET_FOLDER.glob("*.yaml"))


def resolved(settings: SourceSettings) -> SourceSettings:
    """The settings with `source` named, and the preset's values wherever the user gave none."""
    if settings.sensor:
        settings = _with_preset(settings)
    if settings.source:
        return settings
    if settings.recording:
        return replace(settings, source="replay")
    return replace(settings, source="lsl" if settings.sensor_host else "synthetic")


def _with_preset(settings: SourceSettings) -> SourceSettings:
    preset = _read_preset(settings.sensor)
    require(
        settings.source in ("", preset.source),
        f"sensor {settings.sensor} is read with source {preset.source}, not {settings.source}",
    )
    defaults = flatten(SourceSettings())
    given = {name: value for name, value in flatten(settings).items() if value != defaults[name]}
    # These two are merged by channel, so that changing one channel keeps the preset's others.
    for name in ("channels", "units"):
        merged = parse_assignments(getattr(preset, name), name)
        merged |= parse_assignments(getattr(settings, name), name)
        given[name] = [f"{channel}={text}" for channel, text in merged.items()]
    return updated(preset, given)


def _read_preset(sensor: str) -> SourceSettings:
    is_bundled = sensor.lower() in preset_names()
    path = PRESET_FOLDER / f"{sensor.lower()}.yaml" if is_bundled else Path(sensor).expanduser()
    require(path.is_file(), f"there is no sensor {sensor}: {suggest(sensor, preset_names())}")
    try:
        values = yaml.safe_load(path.read_bytes())
        require(isinstance(values, dict) and "source" in values, "it must at least name a source")
        return updated(SourceSettings(), {str(name): value for name, value in values.items()})
    except (yaml.YAMLError, UserError) as error:
        raise UserError(f"{path} is no sensor preset: {' '.join(str(error).split())}") from error
