"""`affect-teleop demo`."""

import argparse

from affect_teleop.errors import require
from affect_teleop.graph.arguments import DEMO_ARGUMENTS, split_words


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
