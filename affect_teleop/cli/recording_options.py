"""The options of every command that reads recordings."""

import argparse
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from affect_teleop.readers.options import ReadOptions, parse_assignments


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
        channels=parse_assignments(arguments.channel, "channels"),
        units=parse_assignments(arguments.unit, "units"),
        rate=arguments.rate,
        wanted=wanted,
    )


def print_notes(notes: Iterable[str]) -> None:
    """Say what was lost or assumed in reading."""
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def add_inspect_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a file, zip or folder")
    parser.add_argument("--json", action="store_true", help="write JSON instead of a table")
    add_recording_options(parser)


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["noneeg"], help="PhysioNet's Non-EEG set, of 20 people")
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to put it")
    parser.add_argument("--people", type=int, nargs="+", metavar="N", help="only these, by number")
    parser.add_argument("--mirror", metavar="URL", help="a copy of the set's folder to use instead")
