"""`affect-teleop demo`."""

import argparse
import math

from affect_teleop.graph.arguments import DEMO_ARGUMENTS, split_words
from affect_teleop.settings import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--headless", action="store_true", help="no window: only print the story")
    parser.add_argument(
        "--duration", type=float, default=math.inf, metavar="S", help="end after this many seconds"
    )
    parser.add_argument("words", nargs="*", metavar="name:=value", help="as for `run`")


def run(arguments: argparse.Namespace) -> int:
    from affect_teleop.graph.supervisor import run_graph

    require(arguments.duration > 0, "--duration must be above 0 seconds")
    texts = split_words(arguments.words)
    for name in DEMO_ARGUMENTS:
        require(
            name not in texts, f"the demo has its own {name}: for another, use affect-teleop run"
        )
    if arguments.headless:
        texts["console"] = "false"
    return run_graph(texts | DEMO_ARGUMENTS, arguments.duration)
