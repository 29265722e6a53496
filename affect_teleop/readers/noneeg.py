"""PhysioNet's Non-EEG set: skin, temperature and heart rate through rests and tasks."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from affect_teleop.errors import UserError, error_context, import_extra
from affect_teleop.readers.files import library_errors
from affect_teleop.signals.labels import LABELS_FILE, Epoch, write_labels
from affect_teleop.storage import make_private_folder, write_private

URL = "https://physionet.org/files/noneeg/1.0.0"
PEOPLE = range(1, 21)
CREDIT = (
    "Non-EEG Dataset for Assessment of Neurological Status (PhysioNet, doi:10.13026/C26Q2Z), "
    "recorded and annotated by J. Birjandtalab, D. Cogan, M. Baran Pouyan and M. Nourani. "
    "Licence: Open Data Commons Attribution 1.0."
)
_FILES = ("AccTempEDA.hea", "AccTempEDA.dat", "AccTempEDA.atr", "SpO2HR.hea", "SpO2HR.dat")
# The set's annotation, our condition, and its demand. Exercise is neither rest nor a mental task.
_STAGES = (
    ("Relax", "baseline", 0),
    ("PhysicalStress", "exercise", None),
    ("Relax", "rest", 0),
    ("EmotionalStress", "anticipation", 1),
    ("CognitiveStress", "cognitive", 1),
    ("Relax", "rest", 0),
    ("EmotionalStress", "emotional", 1),
    ("Relax", "rest", 0),
)


def download(folder: Path, people: Sequence[int] | None = None, url: str | None = None) -> Path:
    """Fetch the people that the folder lacks, and give the path of its labels."""
    wfdb = import_extra("wfdb", extra="formats", purpose="downloading a PhysioNet set")
    if unknown := set(people or ()) - set(PEOPLE):
        raise UserError(f"there is no person {min(unknown)}: they are numbered 1 to {PEOPLE[-1]}")
    labels_path, credit_path = folder / LABELS_FILE, folder / "SOURCE.md"
    if labels_path.exists() and not (credit_path.exists() and CREDIT in credit_path.read_text()):
        raise UserError(f"{labels_path} belongs to other data: name an empty folder")
    write_private(credit_path, f"{CREDIT}\n")
    for number in tqdm(people or PEOPLE, desc="downloading", unit=" people", leave=False, delay=1):
        if not _home(folder, number).exists():
            _fetch(wfdb, (url or URL).rstrip("/"), number, _home(folder, number))
    present = [number for number in PEOPLE if _home(folder, number).exists()]
    write_labels(labels_path, [e for n in present for e in _epochs(wfdb, n, _home(folder, n))])
    return labels_path


def _home(folder: Path, number: int) -> Path:
    return folder / "recordings" / f"s{number:02}"


def _fetch(wfdb: Any, url: str, number: int, home: Path) -> None:
    """A person's folder appears whole or not at all, so a broken run can simply be repeated."""
    draft = Path(tempfile.mkdtemp(dir=make_private_folder(home.parent), prefix="."))
    try:
        for name in (f"Subject{number}_{ending}" for ending in _FILES):
            (draft / name).touch(mode=0o600)
            try:
                # Unlike dl_files, this does not ask PhysioNet for whichever version is newest.
                wfdb.io.download.dl_full_file(f"{url}/{name}", str(draft / name))
            except OSError as error:
                raise UserError(
                    f"{url}/{name} cannot be downloaded ({error}): check the connection and run "
                    "the command again, which keeps the people it already has"
                ) from error
        _epochs(wfdb, number, draft)
        draft.rename(home)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _epochs(wfdb: Any, number: int, home: Path) -> list[Epoch]:
    """Each stage runs to the next annotation, and the last to the end of the record."""
    stem = home.absolute() / f"Subject{number}_AccTempEDA"
    with error_context(stem.name), library_errors("a WFDB record"):
        header, marks = wfdb.rdheader(str(stem)), wfdb.rdann(str(stem), "atr")
        if list(marks.aux_note) != [annotation for annotation, _, _ in _STAGES]:
            raise UserError("its stages are not those of the set: leave it out with --people")
    edges_s = [round(int(sample) / header.fs, 2) for sample in (*marks.sample, header.sig_len)]
    return [
        Epoch(home.name, 1, home, edges_s[i], edges_s[i + 1], name, _rated(demand))
        for i, (_, name, demand) in enumerate(_STAGES)
    ]


def _rated(demand: int | None) -> dict[str, float]:
    return {} if demand is None else {"demand": demand}
