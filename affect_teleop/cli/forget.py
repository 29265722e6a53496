"""`affect-teleop forget` erases what a study keeps of one person, and names what has to stay."""

import argparse
import sys
from functools import partial
from pathlib import Path

from affect_teleop.cli.study_options import DEFAULT_STUDY, EXIT_FILES_STAY
from affect_teleop.errors import require
from affect_teleop.forget.erasing import erase
from affect_teleop.forget.search import ReasonToStay, find_holdings
from affect_teleop.study.folder import StudyFolder

_EXIT_DECLINED = 1


def run(arguments: argparse.Namespace) -> int:
    """List, ask and erase. The exit status is 0 only if nothing of the person can remain."""
    person = arguments.person.strip()
    root = (arguments.study or DEFAULT_STUDY).expanduser()
    require(bool(person), "the ID is empty: give --person one, such as P01")
    require(root.is_dir() or not arguments.study, f"there is no folder {root}: check --study")
    study = StudyFolder(root.resolve())
    search = partial(find_holdings, study, person, owns_loose_baselines=not root.is_dir())
    found = search()
    require(
        bool(found.listing() or found.staying),
        f"there is nothing of {person} in {root}: unless they are erased already, "
        "check the ID, and name the folder with --study",
    )
    if not found.listing():
        print(f"Nothing in {root} is surely {person}'s alone, so nothing is erased.")
        _print_staying(found.staying, person)
        return EXIT_FILES_STAY

    print(f"This erases, for good, what is kept of {person}:")
    for line in found.listing():
        print(f"  {line}")
    _print_staying(found.staying, person)
    print(f"Copies outside {root} are not known here.", flush=True)
    if not (arguments.yes or _is_confirmed()):
        print("nothing was erased; --yes erases without asking", file=sys.stderr)
        return _EXIT_DECLINED

    staying = erase(study, search).staying
    not_named_yet = {path: reason for path, reason in staying.items() if path not in found.staying}
    _print_staying(not_named_yet, person)
    if staying:
        print(f"Data of {person} may remain: see to the files named above, and run this again.")
        return EXIT_FILES_STAY
    print(f"{person} is erased.")
    return 0


def _print_staying(staying: dict[Path, ReasonToStay], person: str) -> None:
    for reason in ReasonToStay:
        paths = [path for path in staying if staying[path] is reason]
        if paths:
            print(reason.value.format(person=person))
        for path in paths:
            print(f"  {path}")


def _is_confirmed() -> bool:
    try:
        return input("Erase it? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
