"""Named sets of source parameters, one for each known sensor."""

from dataclasses import replace
from pathlib import Path

import yaml

from affect_teleop.errors import UserError
from affect_teleop.settings import flatten, require, suggest, updated
from affect_teleop.signals.sources.settings import SourceSettings

PRESET_FOLDER = Path(__file__).parents[2] / "config" / "sensors"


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
