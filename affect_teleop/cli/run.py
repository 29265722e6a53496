"""`affect-teleop run`."""

import argparse

from affect_teleop.graph.arguments import split_words


def run(arguments: argparse.Namespace) -> int:
    from affect_teleop.graph.supervisor import run_graph

    return run_graph(split_words(arguments.words))
