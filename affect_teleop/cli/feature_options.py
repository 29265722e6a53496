"""The options that `events` and `features` share."""

import argparse
from pathlib import Path

from affect_teleop.cli.recording_options import add_recording_options
from affect_teleop.errors import UserError
from affect_teleop.features.catalog import EVENT_KINDS
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.settings import updated

_PICTURES = (".png", ".svg", ".pdf")

PUBLISHED_WINDOW_S = 180  # as long as one of Rani and Sarkar's rated epochs


def add_feature_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING")
    parser.add_argument(
        "--plot",
        type=_picture_path,
        metavar="FILE",
        help="draw the signals with detections and rejected stretches (.png, .svg or .pdf)",
    )
    parser.add_argument("--plot-span", metavar="A:B", help="draw only these seconds")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a limit, such as mains_hz=50 or eda_range_us=0.02,60",
    )
    add_recording_options(parser)


def _picture_path(text: str) -> Path:
    if Path(text).suffix.lower() not in _PICTURES:
        raise argparse.ArgumentTypeError(f"{text} must end in {', '.join(_PICTURES)}")
    return Path(text)


def feature_settings(arguments: argparse.Namespace) -> FeatureSettings:
    changes = {}
    for assignment in arguments.set:
        name, _, text = assignment.partition("=")
        if not text:
            raise UserError(f"--set {assignment} is incomplete: write NAME=VALUE")
        items = [_number_or_text(item) for item in text.split(",")]
        changes[name.strip()] = items if len(items) > 1 else items[0]
    return updated(FeatureSettings(), changes)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def add_events_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kind", required=True, choices=EVENT_KINDS)
    add_feature_options(parser)


def add_features_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--window",
        type=float,
        metavar="S",
        help=f"seconds in a window (default: {PUBLISHED_WINDOW_S}, or all of a shorter recording)",
    )
    parser.add_argument(
        "--step", type=float, default=1.0, metavar="S", help="seconds between rows (default: 1)"
    )
    parser.add_argument(
        "--baseline", metavar="A:B", help="subtract each feature's mean over this resting stretch"
    )
    add_feature_options(parser)
