"""The options of every command that reads recordings."""

import argparse
import sys
from collections.abc import Collection, Iterable

from affect_teleop.signals.read_options import ReadOptions, parse_assignments


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the file does not say")
    group.add_argument(
        "--channel",
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help="where a channel is: a label or #number as inspect lists them, or none",
    )
    group.add_argument(
        "--unit",
        action="append",
        default=[],
        metavar="NAME=UNIT",
        help="the unit of a channel's values, such as eda=kohm",
    )
    group.add_argument("--rate", type=float, metavar="HZ", help="samples per second")


def read_options(
    arguments: argparse.Namespace, wanted: Collection[str] | None = None
) -> ReadOptions:
    return ReadOptions(
        channels=parse_assignments(arguments.channel, "--channel"),
        units=parse_assignments(arguments.unit, "--unit"),
        rate_hz=arguments.rate,
        wanted=wanted,
    )


def print_notes(notes: Iterable[str]) -> None:
    """Say what was lost or assumed in reading."""
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
