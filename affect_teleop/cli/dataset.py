"""`dataset`: a public set of recordings, with its labels."""

import argparse
import sys


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.readers import noneeg

    print(noneeg.download(arguments.folder, arguments.people, arguments.mirror))
    print(noneeg.CREDIT, file=sys.stderr)
