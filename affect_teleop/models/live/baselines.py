"""Baselines on disk: this launch's, for a restarted node, and each person's of today.

An ID names a person only within one study, so a study keeps its people's baselines itself.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from affect_teleop.errors import require
from affect_teleop.signals.labels import person_key
from affect_teleop.storage import finished_path, write_private

FORMAT = "affect_teleop baseline"
VERSION = 1
_FILE_NAME = re.compile(r"([^@]+)@[0-9a-f]{12}\.json")


@dataclass(frozen=True)
class Baseline:
    states: dict[str, dict[str, Any]]  # by the model's role
    span_s: list[float] | None = None  # on this launch's clock
    person: str = ""
    day: str = ""


def baseline_folder(study: Path | None = None) -> Path:
    if study:
        return study / "baselines"
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    return home / "affect_teleop" / "baselines"


def stored_baselines(person: str) -> list[Path]:
    """The files and drafts outside any study that hold a baseline under this ID."""
    owners = {path: baseline_owner(path) for path in sorted(baseline_folder().glob("*"))}
    key = person_key(person)
    return [path for path, owner in owners.items() if owner and person_key(owner) == key]


def baseline_owner(path: Path) -> str:
    """Empty if the name is not that of a stored baseline, or of its draft."""
    name = _FILE_NAME.fullmatch(finished_path(path).name)
    return unquote(name[1]) if name else ""


def _file_prefix(person: str) -> str:
    return f"{quote(person, safe='')}@"  # quoting leaves no @, slash or wildcard in the name


class BaselineStore:
    def __init__(self, state_dir: str, person: str, study: str = "") -> None:
        self._launch_file = Path(state_dir, "baseline.json") if state_dir else None
        self._person = person
        self._folder = baseline_folder(Path(study) if study else None)

    def of_this_launch(self) -> Baseline | None:
        return _read(self._launch_file) if self._launch_file else None

    def keep_for_this_launch(self, baseline: Baseline) -> None:
        if self._launch_file:
            _write(self._launch_file, baseline)

    def of_today(self, setup: str) -> Baseline | None:
        """`setup` names the sensors and features: resting values of others would not compare."""
        stored = _read(self._persons_file(setup)) if self._person else None
        is_theirs = stored and (stored.person, stored.day) == (self._person, str(date.today()))
        return stored if is_theirs else None

    def keep_for_today(self, setup: str, baseline: Baseline) -> None:
        if self._person:
            stored = Baseline(baseline.states, None, self._person, str(date.today()))
            _write(self._persons_file(setup), stored)

    def _persons_file(self, setup: str) -> Path:
        digest = hashlib.sha256(setup.encode()).hexdigest()[:12]
        return self._folder / f"{_file_prefix(self._person)}{digest}.json"


def _write(path: Path, baseline: Baseline) -> None:
    with suppress(OSError):  # on a full disk the drive goes on, and a later one takes its own
        write_private(path, json.dumps({"format": FORMAT, "version": VERSION} | asdict(baseline)))


def _read(path: Path) -> Baseline | None:
    """None for a missing or damaged file, since the baseline can be taken again."""
    try:
        parts = json.loads(path.read_bytes())
        require(
            parts["version"] <= VERSION,
            f"{path} has format version {parts['version']}, newer than the {VERSION} that this "
            "release reads: update affect_teleop, or set reuse_baseline to false",
        )
        states = {
            role: {name: float(value) for name, value in state.items() if value is not None}
            for role, state in parts["states"].items()
        }
        return Baseline(states, parts["span_s"], parts["person"], parts["day"])
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None
