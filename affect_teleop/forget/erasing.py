"""Erases a person's holdings, in an order that can be killed at any point and then repeated.

Whatever shows that a file is the person's is erased after that file: a drive's manifest after its
bag, a link after its target, the rows of the labels after their recordings, and the study's own
lists last.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from affect_teleop.bag.folder import MANIFEST, DriveFolder
from affect_teleop.errors import UserError
from affect_teleop.forget.evidence import mentions
from affect_teleop.forget.search import Holdings, holds_data_of, note_path, rows_of, save_note
from affect_teleop.signals.labels import FIXED_COLUMNS
from affect_teleop.storage import finished_path
from affect_teleop.study.folder import StudyFolder, claimed_recordings, id_key
from affect_teleop.study.labelling import EditableTable
from affect_teleop.study.outputs import read_outputs, write_outputs
from affect_teleop.ui.questions import QUESTIONS

_MOST_ROUNDS = 5


def erase(study: StudyFolder, search: Callable[[], Holdings]) -> Holdings:
    """Search and erase until a search finds nothing more to erase, and give that last search.

    The repeats catch what other commands wrote meanwhile. Nothing is erased while the person is
    being calibrated or recorded: that raises a `UserError`.
    """
    for _ in range(_MOST_ROUNDS):
        holdings = search()
        with ExitStack() as claims:
            _claim_recordings_and_drives(study, holdings, claims)
            if holdings.to_remember:
                save_note(study, holdings)
            if not (holdings.shown or holdings.rows):
                _erase_bookkeeping(study, holdings)
                return holdings
            _erase_files(study, holdings)
            _remove_empty_folders(study, holdings)
            _erase_rows(study, holdings)
    raise UserError(f"their files keep appearing in {study.root}: end what writes them, and repeat")


def _claim_recordings_and_drives(study: StudyFolder, holdings: Holdings, claims: ExitStack) -> None:
    for folder in study.root.glob("recordings/*"):
        if folder.is_dir() and id_key(folder.name) == holdings.person:
            claims.enter_context(claimed_recordings(folder))
    for path in holdings.files:
        drive = DriveFolder(path.parent)
        if path.name == MANIFEST and drive.is_drive:
            claims.enter_context(drive.claim())
            drive.check_not_in_use()


def _erase_files(study: StudyFolder, holdings: Holdings) -> None:
    # Ordinary files go first, then the drives' manifests, and then links.
    for path in sorted(holdings.files, key=lambda path: (path.is_symlink(), path.name == MANIFEST)):
        is_draft = finished_path(path) != path
        if is_draft and study.root.is_dir():
            with study.locked():  # a draft of the labels may be in use
                path.unlink(missing_ok=True)
        else:
            path.unlink(missing_ok=True)


def _remove_empty_folders(study: StudyFolder, holdings: Holdings) -> None:
    """Remove their own folders, and others such as exports/P07 that have their ID in the name."""
    folders = {path for path in holdings.shown if path.is_dir()}
    folders |= {inner for folder in folders for inner in folder.rglob("*")}
    for folder in {parent for path in holdings.files for parent in path.parents}:
        is_in_study = study.root in folder.parents
        if is_in_study and mentions(str(folder.relative_to(study.root)), holdings.person):
            folders.add(folder)
    for folder in sorted(folders, reverse=True):  # inner ones first
        with suppress(OSError):  # it is not empty; if that is new, the next search finds it
            folder.rmdir()


def _erase_rows(study: StudyFolder, holdings: Holdings) -> None:
    if not study.root.is_dir():
        return
    # The lock is taken even without rows, to wait for an output that is being put in its place.
    with study.locked():
        for path in holdings.rows:
            table = EditableTable.read(path)
            table.remove(rows_of(table, holdings.person))
            if _is_only_our_header(table) and not path.is_symlink():
                path.unlink()
            else:
                table.save(path)


def _is_only_our_header(table: EditableTable) -> bool:
    has_only_our_columns = set(table.names) <= {*FIXED_COLUMNS, *QUESTIONS}
    return has_only_our_columns and len(table.text.splitlines()) == 1


def _erase_bookkeeping(study: StudyFolder, holdings: Holdings) -> None:
    if study.outputs in holdings.bookkeeping:
        with study.locked():
            others = [e for e in read_outputs(study) if not holds_data_of(e, holdings.person)]
            write_outputs(study, others)
    note = note_path(study, holdings.person)
    if note in holdings.bookkeeping:
        note.unlink()
        with suppress(OSError):  # the folder holds notes on other people
            note.parent.rmdir()
