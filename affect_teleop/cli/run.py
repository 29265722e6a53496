"""`affect-teleop run`: starts the node graph."""

import argparse

from affect_teleop.graph.arguments import split_words
from affect_teleop.graph.supervisor import run_graph


def run(arguments: argparse.Namespace) -> int:
    return run_graph(split_words(arguments.words))
