"""Where a new drive goes, and the model and day that a study has for its driver."""

from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path

from affect_teleop.bag.folder import MANIFEST, DriveFolder, DriveManifest
from affect_teleop.errors import require
from affect_teleop.storage import make_private_folder, read_manifest, write_private
from affect_teleop.study.folder import StudyFolder

TRIALS_TABLE = "trials.csv"


def drives_of(study: StudyFolder, person: str = "*") -> list[DriveFolder]:
    """By person, and then oldest first."""
    paths = sorted(study.root.glob(f"drives/{person}/*/{MANIFEST}"))
    return [DriveFolder(path.parent) for path in paths]


def model_of(study: StudyFolder, person: str) -> Path:
    path = study.model(person)
    others = ", ".join(sorted(each.stem for each in path.parent.glob("*.json"))) or "nobody"
    require(
        path.is_file(),
        f"{study.root} has no model of {person} (it has one of {others}): run affect-teleop "
        f"calibrate --person {person} --study {study.root}, or name one with model:=FILE",
    )
    return path


def day_of(study: StudyFolder, person: str, today: date) -> int:
    """What was recorded on one date shares a day, or leaving a day out would leave too little."""
    from affect_teleop.study.labelling import labelled_days

    dates = {}
    for sitting in map(read_manifest, study.recordings(person).glob("day-*.json")):
        dates[sitting["day"]] = date.fromtimestamp(sitting["started_unix_s"])
    for drive in drives_of(study, person):
        dates[drive.manifest.day] = datetime.fromisoformat(drive.manifest.started).date()
    labelled = labelled_days(study, person)
    todays = [day for day, when in dates.items() if when == today]
    return int(max(todays, default=max([0, *dates, *labelled]) + 1))


def place_in(study: StudyFolder, person: str, now: datetime) -> Path:
    return study.drives(person).absolute() / f"{now:%Y-%m-%d_%H-%M-%S}"


def check_unused(folder: Path) -> None:
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} already exists, and a drive overwrites nothing: record into a new folder",
    )


def create_drive(folder: Path, manifest: DriveManifest, models: Mapping[str, Path]) -> None:
    """`models` are copied in, by the name of their launch argument."""
    drive = DriveFolder(make_private_folder(folder))
    folder.chmod(0o700)
    drive.write_manifest(manifest)
    for role, path in models.items():
        write_private(drive.model(role), path.read_bytes())
