"""Each person's baseline of today, kept on disk so that they need rest only once a day.

A pseudonym names a person only within one study, so a study keeps its people's baselines in its own
folder. Those of people outside any study are kept in the user's state folder.
"""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from urllib.parse import quote, unquote

from affect_teleop.errors import require
from affect_teleop.json_data import from_json
from affect_teleop.settings import spell
from affect_teleop.signals.labels import person_key
from affect_teleop.storage import finished_path, user_state_home, write_private

FORMAT = "affect_teleop baseline"
VERSION = 1
# The quoted pseudonym, then a digest of the setup. Quoting leaves no @, slash or wildcard.
_FILE_NAME = re.compile(r"([^@]+)@[0-9a-f]{12}\.json")

# For each model's role, the resting value of each feature, or None where it had too little signal.
RestingValues = dict[str, dict[str, float | None]]


@dataclass(frozen=True)
class _BaselineFile:
    states: RestingValues
    person: str
    day: str


def baseline_folder(study: Path | None = None) -> Path:
    """Where the baselines of a study's people are kept, or those of people outside any study."""
    if study:
        return study / "baselines"
    return user_state_home() / "baselines"


def stored_baselines(person: str) -> list[Path]:
    """The files and drafts outside any study that hold a baseline under this pseudonym."""
    owners = {path: baseline_owner(path) for path in sorted(baseline_folder().glob("*"))}
    key = person_key(person)
    return [path for path, owner in owners.items() if owner and person_key(owner) == key]


def baseline_owner(path: Path) -> str:
    """The pseudonym in the name of a stored baseline or its draft. It is empty for other files."""
    name = _FILE_NAME.fullmatch(finished_path(path).name)
    return unquote(name[1]) if name else ""


class DailyBaseline:
    """One person's baseline of today. Without a pseudonym, nothing is stored or found.

    `setup` describes the sensors and features, since the resting values of others do not compare.
    `study` is the study's folder, or empty.
    """

    def __init__(self, person: str, study: str, setup: str) -> None:
        self._person = person
        digest = hashlib.sha256(setup.encode()).hexdigest()[:12]
        folder = baseline_folder(Path(study) if study else None)
        self._path = folder / f"{quote(person, safe='')}@{digest}.json"

    def load(self) -> RestingValues | None:
        """The resting values, or None if they are missing, damaged or of another day."""
        if not self._person:
            return None
        try:
            data = json.loads(self._path.read_bytes())
            require(
                data["version"] <= VERSION,
                f"{self._path} has format version {data['version']}, newer than the {VERSION} that "
                "this release reads: update affect_teleop, or give "
                f"{spell('reuse_baseline', 'false')}",
            )
            stored = from_json(_BaselineFile, data)
        except (OSError, ValueError, TypeError, KeyError):
            return None  # the baseline can be taken again
        is_theirs_of_today = stored.person == self._person and stored.day == str(date.today())
        return stored.states if is_theirs_of_today else None

    def save(self, values: RestingValues) -> None:
        """Store the values. On a full disk the drive goes on, and a later one takes its own."""
        if self._person:
            stored = asdict(_BaselineFile(values, self._person, str(date.today())))
            with suppress(OSError):
                write_private(
                    self._path, json.dumps({"format": FORMAT, "version": VERSION} | stored)
                )

    def discard(self) -> None:
        """Remove the stored values, so that no later run uses them."""
        if self._person:
            with suppress(OSError):
                self._path.unlink()
