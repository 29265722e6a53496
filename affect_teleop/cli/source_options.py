"""The options of every command that reads sensors."""

import argparse
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from affect_teleop.cli.recording_options import add_recording_options
from affect_teleop.errors import import_extra
from affect_teleop.graph.plan import network_environment
from affect_teleop.sources.settings import LIVE_SOURCES, PLAYED_SOURCES, SourceSettings

if TYPE_CHECKING:
    from affect_teleop.sources.live import Transport
    from affect_teleop.sources.source import Source


def add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where the signals come from")
    add = group.add_argument
    add("--source", choices=(*LIVE_SOURCES, *PLAYED_SOURCES), default="")
    add("--sensor", default="", help="a preset in config/sensors, or the path of one")
    add("--stream", default="", help="only streams with this name, type or source_id")
    add("--sensor-port", default="", metavar="DEVICE", help="of a serial sensor")
    add("--sensor-baud", type=int, default=SourceSettings.sensor_baud, metavar="BAUD")
    add("--sensor-host", default="", metavar="HOST", help="another computer that sends LSL")
    add("--recording", default="", metavar="PATH", help="play this instead of reading sensors")
    add("--namespace", default="", help="the ROS namespace of the source topics")
    add("--network", choices=("local", "lan"), default="local", help="lan looks beyond this host")
    add_recording_options(parser)


def source_settings(arguments: argparse.Namespace) -> SourceSettings:
    names_only_a_host = arguments.sensor_host and not (arguments.sensor or arguments.recording)
    return SourceSettings(
        source=arguments.source or ("lsl" if names_only_a_host else ""),
        sensor=arguments.sensor,
        stream=arguments.stream,
        sensor_port=arguments.sensor_port,
        sensor_baud=arguments.sensor_baud,
        sensor_host=arguments.sensor_host,
        recording=arguments.recording,
        network=arguments.network,
        channels=tuple(arguments.channel),
        units=tuple(arguments.unit),
        rate=arguments.rate or 0.0,
    )


def open_command_source(settings: SourceSettings, namespace: str = "") -> "Source":
    """As `open_source`, but it also serves topics, and insists that a named device is there."""
    from affect_teleop.sources.opening import check_live, open_source
    from affect_teleop.sources.settings import resolved

    if resolved(settings).source in LIVE_SOURCES:
        check_live(resolved(settings))
    return open_source(settings, open_topics=partial(_open_topics, namespace=namespace))


def _open_topics(settings: SourceSettings, namespace: str) -> "Transport":
    os.environ |= network_environment(settings.network)
    import_extra("rclpy", extra="ros", purpose="The source topics")
    from affect_teleop.nodes.topic_feed import CommandFeed

    return CommandFeed(settings, namespace)


def add_doctor_arguments(parser: argparse.ArgumentParser) -> None:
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
