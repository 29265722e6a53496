"""`affect-teleop run`."""

import argparse
import textwrap

from affect_teleop.graph.arguments import ARGUMENTS, describe, split_words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="name:=value", help="a launch argument")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    entries = (
        textwrap.fill(f"  {name:<20}{describe(name)}", width=96, subsequent_indent=" " * 22)
        for name in ARGUMENTS
    )
    parser.epilog = "\n".join(["launch arguments:", *entries])


def run(arguments: argparse.Namespace) -> int:
    from affect_teleop.graph.supervisor import run_graph

    return run_graph(split_words(arguments.words))
