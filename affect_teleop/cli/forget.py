"""`affect-teleop forget`."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from affect_teleop.cli.study_options import FILES_STAY, USUAL_STUDY
from affect_teleop.errors import require

if TYPE_CHECKING:
    from affect_teleop.study.forgetting.holdings import Reason

_DECLINED = 1  # an exit status


def run(arguments: argparse.Namespace) -> int:
    from affect_teleop.study.folder import StudyFolder
    from affect_teleop.study.forgetting.erasing import erase
    from affect_teleop.study.forgetting.search import find_holdings

    person, root = arguments.person.strip(), (arguments.study or USUAL_STUDY).expanduser()
    require(bool(person), "the ID is empty: give --person one, such as P01")
    require(root.is_dir() or not arguments.study, f"there is no folder {root}: check --study")
    study = StudyFolder(root.resolve())
    # A baseline that names no study may be that of another study's person with the same ID.
    search = partial(find_holdings, study, person, owns_loose_baselines=not root.is_dir())
    found = search()
    require(
        bool(found.listing() or found.left),
        f"there is nothing of {person} in {root}: unless they are erased already, "
        "check the ID, and name the folder with --study",
    )
    if not found.listing():
        print(f"Nothing in {root} is surely {person}'s alone, so nothing is erased.")
        _print_left(found.left, person)
        return FILES_STAY

    print(f"This erases, for good, what is kept of {person}:")
    print(*(f"  {line}" for line in found.listing()), sep="\n")
    _print_left(found.left, person)
    print(f"Copies outside {root} are not known here.", flush=True)
    if not (arguments.yes or _is_confirmed()):
        print("nothing was erased; --yes erases without asking", file=sys.stderr)
        return _DECLINED
    left = erase(study, search).left
    _print_left({path: reason for path, reason in left.items() if path not in found.left}, person)
    if left:
        print(f"Data of {person} may remain: see to the files named above, and run this again.")
        return FILES_STAY
    print(f"{person} is erased.")
    return 0


def _print_left(left: dict[Path, Reason], person: str) -> None:
    from affect_teleop.study.forgetting.holdings import Reason

    for reason in Reason:
        if paths := [path for path, why in left.items() if why is reason]:
            print(reason.value.format(person=person), *(f"  {path}" for path in paths), sep="\n")


def _is_confirmed() -> bool:
    try:
        return input("Erase it? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
