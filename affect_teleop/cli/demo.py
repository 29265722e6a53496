"""`affect-teleop demo`: runs the graph on the simulator, with a synthetic operator."""

import argparse

from affect_teleop.errors import require
from affect_teleop.graph.arguments import DEMO_ARGUMENTS, split_words
from affect_teleop.graph.supervisor import run_graph


def run(arguments: argparse.Namespace) -> int:
    require(arguments.duration > 0, "--duration must be above 0 seconds")
    texts = split_words(arguments.words)
    for name in DEMO_ARGUMENTS:
        require(
            name not in texts, f"the demo has its own {name}: for another, use affect-teleop run"
        )
    if arguments.headless:
        texts["console"] = "false"
    return run_graph(texts | DEMO_ARGUMENTS, arguments.duration)
