"""The options of the commands that read sensors, and those of `doctor`."""

import argparse
from dataclasses import replace
from pathlib import Path

from affect_teleop.cli.setting_options import add_setting_options, settings_from_options
from affect_teleop.sources.settings import SourceSettings

_SOURCE_OPTIONS = (
    "source",
    "sensor",
    "stream",
    "sensor_port",
    "sensor_baud",
    "sensor_host",
    "recording",
    "channels",
    "units",
    "rate",
    "reader",
    "reader_settings",
    "network",
)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `source_settings` reads, and `--namespace`."""
    group = parser.add_argument_group("where the signals come from")
    add_setting_options(group, SourceSettings(), _SOURCE_OPTIONS)
    group.add_argument("--namespace", default="", help="the ROS namespace of the source topics")


def source_settings(arguments: argparse.Namespace) -> SourceSettings:
    """The settings that the user gave. `source` stays empty if they named no source at all."""
    # The command's other options may share a name with a setting, and must not be taken for it.
    options = argparse.Namespace(**{name: getattr(arguments, name) for name in _SOURCE_OPTIONS})
    settings = settings_from_options(options, SourceSettings())
    if settings.sensor_host and not settings.sensor:
        return replace(settings, source="lsl")
    return settings


def add_doctor_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `affect-teleop doctor`."""
    parser.add_argument("--model", help="also say which of this model's features cannot be had")
    parser.add_argument(
        "--duration", type=float, default=15.0, metavar="S", help="how long to listen (default 15)"
    )
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="read the gamepad with this parameter file"
    )
    parser.add_argument(
        "--map-gamepad",
        action="store_true",
        help="ask for each control of a gamepad in turn, and print its mapping",
    )
    add_source_options(parser)
