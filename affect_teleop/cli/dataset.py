"""`dataset`: downloads a public set of recordings, and writes its labels."""

import argparse
import sys

from affect_teleop.readers import noneeg


def run(arguments: argparse.Namespace) -> None:
    """Print the path of the labels, and the credit that the set's licence asks for."""
    print(noneeg.download(arguments.folder, arguments.people, arguments.mirror))
    print(noneeg.CREDIT, file=sys.stderr)
