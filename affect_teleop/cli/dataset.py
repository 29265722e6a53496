"""`dataset`: a public set of recordings, with its labels."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["noneeg"], help="PhysioNet's Non-EEG set, of 20 people")
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to put it")
    parser.add_argument("--people", type=int, nargs="+", metavar="N", help="only these, by number")
    parser.add_argument("--mirror", metavar="URL", help="a copy of the set's folder to use instead")


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.signals import noneeg

    print(noneeg.download(arguments.folder, arguments.people, arguments.mirror))
    print(noneeg.CREDIT, file=sys.stderr)
