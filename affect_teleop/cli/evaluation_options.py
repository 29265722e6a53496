"""The options of the evaluation commands."""

import argparse
from pathlib import Path

from affect_teleop.cli.training_options import (
    add_training_options,
    parse_scale,
)
from affect_teleop.models.evaluation.protocols import PROTOCOLS


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser)
    held_out = parser.add_mutually_exclusive_group(required=True)
    held_out.add_argument(
        "--protocol", type=str.lower, choices=PROTOCOLS, help="what to leave out, one at a time"
    )
    held_out.add_argument(
        "--test",
        type=Path,
        metavar="LABELS",
        help="train on all of LABELS, and score these instead",
    )
    for option, form in (("channel", "NAME=SOURCE"), ("unit", "NAME=UNIT")):
        parser.add_argument(
            f"--test-{option}",
            action="append",
            metavar=form,
            help=f"replaces every --{option} for the recordings of --test",
        )
    parser.add_argument(
        "--test-scale",
        type=parse_scale,
        metavar="LOW:HIGH",
        help="the ends of the scale of --test, unless its column's heading states them",
    )
    parser.add_argument(
        "--offline",
        action="store_true",
        help="for the svm methods: whole epochs and hindsight, as published (default: as live)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write an HTML page")
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="folds fitted at once (default: one for each core)"
    )
