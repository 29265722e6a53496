"""The options that `train` and `evaluate` share."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from affect_teleop.cli.recording_options import add_recording_options, print_notes, read_options
from affect_teleop.errors import UserError
from affect_teleop.models.methods import METHODS, can_spare
from affect_teleop.models.training.options import DIRECTIONS, TrainingOptions

if TYPE_CHECKING:
    from affect_teleop.models.training.data import TrainingData

_STARTER = "starter"

EXPLAINING_COLUMNS = ("probability", "drivers", "reason")


def add_training_options(parser: argparse.ArgumentParser) -> None:
    defaults = TrainingOptions()
    parser.add_argument("labels", type=Path, metavar="LABELS", help="a labels.csv, or its folder")
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the rating to learn")
    parser.add_argument(
        "--method",
        default=defaults.method,
        metavar="M",
        help="; ".join(f"{name}: {method.summary}" for name, method in METHODS.items())
        + " (default: %(default)s)",
    )
    parser.add_argument("--person", metavar="ID", help="whom the model is for (default: anybody)")
    parser.add_argument(
        "--pool",
        action="append",
        default=[],
        metavar="LABELS",
        help=f"other people's labels to learn from too, or {_STARTER} for the bundled model",
    )
    parser.add_argument(
        "--no-starter",
        action="store_true",
        help="do not build on the bundled model when only one person is rated",
    )
    parser.add_argument(
        "--higher-is",
        choices=DIRECTIONS,
        help="which way the target points; all but engagement and demand need it to drive",
    )
    parser.add_argument(
        "--scale",
        type=parse_scale,
        metavar="LOW:HIGH",
        help="the ends of the rating scale, unless the column's heading states them",
    )
    parser.add_argument(
        "--pool-scale",
        type=parse_scale,
        metavar="LOW:HIGH",
        help="the same, for the labels of --pool",
    )
    parser.add_argument(
        "--cadence",
        type=int,
        default=defaults.cadence_s,
        metavar="S",
        help="seconds between fresh estimates; Rani and Sarkar use 30 (default: %(default)s)",
    )
    parser.add_argument(
        "--missed-alarm-cost",
        type=float,
        default=defaults.missed_alarm_cost,
        metavar="RATIO",
        help="for forest: the false alarms that one missed alarm is worth (default: %(default)s)",
    )
    parser.add_argument(
        "--prior",
        type=float,
        metavar="SHARE",
        help="for svm-ccp: the person's share of the upper class (default: as rated, or 0.5)",
    )
    parser.add_argument(
        "--prior-day", type=int, metavar="DAY", help="for svm-ccp: take that share from this day"
    )
    add_recording_options(parser)


def training_options(arguments: argparse.Namespace) -> TrainingOptions:
    wants_starter = _STARTER in arguments.pool
    if wants_starter and arguments.no_starter:
        raise UserError(f"--pool {_STARTER} and --no-starter contradict each other: drop one")
    return TrainingOptions(
        method=arguments.method,
        person=arguments.person,
        cadence_s=arguments.cadence,
        missed_alarm_cost=arguments.missed_alarm_cost,
        starter=False if arguments.no_starter else wants_starter or None,
        prior=arguments.prior,
        prior_day=arguments.prior_day,
    )


def labels_paths(arguments: argparse.Namespace) -> list[Path]:
    """The labels, and then those of each pool."""
    return [arguments.labels, *(Path(path) for path in arguments.pool if path != _STARTER)]


def training_data(arguments: argparse.Namespace, scale_option: str = "--scale") -> TrainingData:
    from affect_teleop.models.training.loading import load_training_data
    from affect_teleop.signals.channels import CHANNELS
    from affect_teleop.signals.labels import read_labels

    spared = [name for name in CHANNELS if can_spare(arguments.method, name)]
    data = load_training_data(
        read_labels(arguments.labels),
        arguments.target,
        pool=[read_labels(path) for path in labels_paths(arguments)[1:]],
        higher_is=arguments.higher_is,
        scale=arguments.scale,
        pool_scale=arguments.pool_scale,
        scale_option=scale_option,
        read_options=replace(read_options(arguments), optional=spared),
    )
    print_notes(data.notes)
    return data


def parse_scale(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"write it like 0:10, not {text}") from error
    if not low < high:
        raise argparse.ArgumentTypeError(f"give the lower end first, like 0:10, not {text}")
    return low, high


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the JSON file to write"
    )
    parser.add_argument("--rules", action="store_true", help="also print the model as rules")


def add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file, or starter or synthetic")
    parser.add_argument("recording", type=Path, metavar="RECORDING")
    parser.add_argument(
        "--baseline",
        metavar="A:B",
        help="the resting stretch in seconds (default: the recording's own, else its opening)",
    )
    parser.add_argument(
        "--explain", action="store_true", help=f"add the columns {', '.join(EXPLAINING_COLUMNS)}"
    )
    add_recording_options(parser)
