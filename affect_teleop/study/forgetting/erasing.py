"""Erasing in an order that can be killed at any point and repeated.

Whatever shows that a file is the person's goes after that file: a drive's manifest after its bag,
a link after its target, rows of the labels after their recordings, and the study's notes last.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from affect_teleop.bag.folder import MANIFEST, DriveFolder
from affect_teleop.errors import UserError
from affect_teleop.signals.labels import FIXED_COLUMNS
from affect_teleop.storage import finished_path
from affect_teleop.study.folder import StudyFolder, id_key
from affect_teleop.study.forgetting.contents import mentions
from affect_teleop.study.forgetting.holdings import Holdings, is_in, note_path, rows_of, save_note
from affect_teleop.study.labelling import Sheet
from affect_teleop.study.outputs import read_outputs, write_outputs
from affect_teleop.ui.questions import QUESTIONS

_MOST_ROUNDS = 5


def erase(study: StudyFolder, search: Callable[[], Holdings]) -> Holdings:
    """Erase until a new search finds nothing to erase, and give what that search left.

    It is refused as a whole while the person is being calibrated or recorded.
    """
    for _ in range(_MOST_ROUNDS):
        holdings = search()
        with ExitStack() as claims:
            _claim(study, holdings, claims)
            if holdings.noted:
                save_note(study, holdings)
            if not (holdings.listed or holdings.rows):
                _erase_records(study, holdings)
                return holdings
            _erase_files(study, holdings)
            _erase_rows(study, holdings)
    raise UserError(f"their files keep appearing in {study.root}: end what writes them, and repeat")


def _claim(study: StudyFolder, holdings: Holdings, claims: ExitStack) -> None:
    for folder in study.root.glob("recordings/*"):
        if folder.is_dir() and id_key(folder.name) == holdings.person:
            claims.enter_context(study.claimed_folder(folder))
    for drive in (DriveFolder(path.parent) for path in holdings.files if path.name == MANIFEST):
        if drive.is_drive:
            claims.enter_context(drive.claim())
            drive.check_not_in_use()


def _erase_files(study: StudyFolder, holdings: Holdings) -> None:
    for path in sorted(holdings.files, key=lambda path: (path.is_symlink(), path.name == MANIFEST)):
        if finished_path(path) == path or not study.root.is_dir():
            path.unlink(missing_ok=True)
        else:
            with study.locked():  # a draft of the labels may be in use
                path.unlink(missing_ok=True)
    for folder in (path for path in holdings.listed if path.is_dir()):
        for inner in (*sorted(folder.rglob("*"), reverse=True), folder):
            with suppress(OSError):  # something new is in it, which the next search finds
                inner.rmdir()
    above = {each for path in holdings.files for each in path.parents if study.root in each.parents}
    for folder in sorted(above, reverse=True):
        if mentions(str(folder.relative_to(study.root)), holdings.person):
            with suppress(OSError):  # such as exports/P07, unless it holds something else
                folder.rmdir()


def _erase_rows(study: StudyFolder, holdings: Holdings) -> None:
    """Taking the lock also waits for an output that is just being put in its place."""
    if not study.root.is_dir():
        return
    with study.locked():
        for path in holdings.rows:
            sheet = Sheet.read(path)
            sheet.remove(rows_of(sheet, holdings.person))
            if _is_only_our_header(sheet) and not path.is_symlink():
                path.unlink()
            else:
                sheet.save(path)


def _is_only_our_header(sheet: Sheet) -> bool:
    is_ours = set(sheet.names) <= {*FIXED_COLUMNS, *QUESTIONS}
    return is_ours and len(sheet.text.splitlines()) == 1


def _erase_records(study: StudyFolder, holdings: Holdings) -> None:
    if study.outputs in holdings.records:
        with study.locked():
            outputs = read_outputs(study)
            write_outputs(study, [each for each in outputs if not is_in(each, holdings.person)])
    note = note_path(study, holdings.person)
    if note in holdings.records:
        note.unlink()
        with suppress(OSError):  # it holds notes on other people
            note.parent.rmdir()
