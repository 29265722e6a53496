"""Downloads PhysioNet's Non-EEG set: skin, temperature and heart rate through rests and tasks.

Our published figures use the people 1 2 4 5 7 8 10 11 13 14 16 17 19 20. The download has been
tested only against a local server that held those.
"""

import shutil
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from affect_teleop.errors import UserError, error_context, import_extra
from affect_teleop.settings import spell
from affect_teleop.signals.files import library_errors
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


class _ProtocolStage(NamedTuple):
    annotation: str  # the set's own
    condition: str  # ours
    demand: int | None


_STAGES = (
    _ProtocolStage("Relax", "baseline", 0),
    _ProtocolStage("PhysicalStress", "exercise", None),  # it is neither rest nor a mental task
    _ProtocolStage("Relax", "rest", 0),
    _ProtocolStage("EmotionalStress", "anticipation", 1),
    _ProtocolStage("CognitiveStress", "cognitive", 1),
    _ProtocolStage("Relax", "rest", 0),
    _ProtocolStage("EmotionalStress", "emotional", 1),
    _ProtocolStage("Relax", "rest", 0),
)


def download(folder: Path, people: Sequence[int] | None = None, url: str | None = None) -> Path:
    """Fetch the people that the folder lacks, write all its labels, and give their path."""
    wfdb = import_extra("wfdb", extra="formats", purpose="downloading a PhysioNet set")
    if unknown := set(people or ()) - set(PEOPLE):
        raise UserError(f"there is no person {min(unknown)}: they are numbered 1 to {PEOPLE[-1]}")
    labels_path = folder / LABELS_FILE
    credit_path = folder / "SOURCE.md"
    is_this_set = credit_path.exists() and CREDIT in credit_path.read_text()
    if labels_path.exists() and not is_this_set:
        raise UserError(f"{labels_path} belongs to other data: name an empty folder")
    write_private(credit_path, f"{CREDIT}\n")

    recordings = {number: folder / "recordings" / f"s{number:02}" for number in PEOPLE}
    for number in tqdm(people or PEOPLE, desc="downloading", unit=" people", leave=False, delay=1):
        if not recordings[number].exists():
            _fetch(wfdb, (url or URL).rstrip("/"), number, recordings[number])
    epochs = []
    for number, recording in recordings.items():
        if recording.exists():
            epochs += _epochs(wfdb, number, recording)
    write_labels(labels_path, epochs)
    return labels_path


def _fetch(wfdb: Any, url: str, number: int, recording: Path) -> None:
    """Download one person. Their folder appears whole or not at all, so a run can be repeated."""
    draft = Path(tempfile.mkdtemp(dir=make_private_folder(recording.parent), prefix="."))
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
        _epochs(wfdb, number, draft)  # this refuses a damaged download
        draft.rename(recording)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _epochs(wfdb: Any, number: int, recording: Path) -> list[Epoch]:
    """One person's stages. Each runs to the next annotation, and the last to the record's end."""
    stem = recording.absolute() / f"Subject{number}_AccTempEDA"
    with error_context(stem.name), library_errors("a WFDB record"):
        header = wfdb.rdheader(str(stem))
        annotations = wfdb.rdann(str(stem), "atr")
        if list(annotations.aux_note) != [stage.annotation for stage in _STAGES]:
            raise UserError(
                f"its stages are not those of the set: leave it out with {spell('people')}"
            )
    edges = (*annotations.sample, header.sig_len)
    edges_s = [round(int(sample) / header.fs, 2) for sample in edges]
    epochs = []
    for stage, (start_s, end_s) in zip(_STAGES, pairwise(edges_s), strict=True):
        ratings: dict[str, float] = {} if stage.demand is None else {"demand": stage.demand}
        epochs.append(Epoch(recording.name, 1, recording, start_s, end_s, stage.condition, ratings))
    return epochs
