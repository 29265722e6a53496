"""The options of `run` and `demo`."""

import argparse
import math
import textwrap

from affect_teleop.graph.arguments import ARGUMENTS, describe


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="name:=value", help="a launch argument")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    entries = (
        textwrap.fill(f"  {name:<20}{describe(name)}", width=96, subsequent_indent=" " * 22)
        for name in ARGUMENTS
    )
    parser.epilog = "\n".join(["launch arguments:", *entries])


def add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--headless", action="store_true", help="no window: only print the story")
    parser.add_argument(
        "--duration", type=float, default=math.inf, metavar="S", help="end after this many seconds"
    )
    parser.add_argument("words", nargs="*", metavar="name:=value", help="as for `run`")
