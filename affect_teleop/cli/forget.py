"""`affect-teleop forget`."""

import argparse
import sys
from pathlib import Path

from affect_teleop.settings import require

_USUAL_STUDY = Path("study")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--person", required=True, metavar="ID")
    parser.add_argument(
        "--study",
        type=Path,
        metavar="DIR",
        help=f"a study, or any folder of drives and models (default: {_USUAL_STUDY})",
    )
    parser.add_argument("--yes", action="store_true", help="erase without asking")


def run(arguments: argparse.Namespace) -> int:
    from affect_teleop.study.folder import StudyFolder
    from affect_teleop.study.forgetting import erase, find_holdings

    person, root = arguments.person, (arguments.study or _USUAL_STUDY).expanduser()
    require(root.is_dir() or not arguments.study, f"there is no folder {root}: check --study")
    study = StudyFolder(root)
    holdings = find_holdings(study, person)
    require(
        bool(holdings.listing()),
        f"there is nothing of {person} in {root}: check the ID, and name the folder with --study",
    )
    print(f"This erases, for good, what is kept of {person}:")
    print(*(f"  {line}" for line in holdings.listing()), sep="\n")
    for heading, paths in (
        ("These are not the study's alone, and stay; erase them yourself:", holdings.left),
        (
            f"These models stay, and may have learnt from {person}; train them again:",
            holdings.pupils,
        ),
    ):
        if paths:
            print(heading, *(f"  {path}" for path in paths), sep="\n")
    print(f"Copies outside {root}, and reports of evaluate, are not known here.")
    if not (arguments.yes or _is_confirmed()):
        print("nothing was erased; --yes erases without asking", file=sys.stderr)
        return 1
    erase(study, holdings)
    print(f"{person} is erased{', but for the files named above' if holdings.left else ''}.")
    return 0


def _is_confirmed() -> bool:
    try:
        return input("Erase it? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
