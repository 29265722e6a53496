"""Calibration protocols, read from YAML.

The order of a sitting's epochs, in which time says nothing about the state aimed at.
"""

import random
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from affect_teleop.errors import require, suggest
from affect_teleop.settings import updated
from affect_teleop.study.games.conditions import CONDITIONS
from affect_teleop.study.yaml_files import check_questions, read_yaml
from affect_teleop.ui.questions import QUESTIONS

TARGET = "engagement"
_BUNDLED = Path(str(files("affect_teleop") / "config" / "protocols"))
_MAX_EPOCHS = 200
_ANSWER_S = 3.5  # what a question takes, for the estimate of a sitting's length


@dataclass(frozen=True)
class PlannedEpoch:
    condition: str
    duration_s: float


@dataclass(frozen=True)
class _Entry:
    condition: str = ""
    duration_s: float = 180.0
    count: int = 1


@dataclass(frozen=True)
class _Header:
    baseline_s: float = 180.0
    questions: tuple[str, ...] = tuple(QUESTIONS)
    seed: int = 0


@dataclass(frozen=True)
class Protocol:
    baseline_s: float
    questions: tuple[str, ...]
    seed: int
    sittings: list[list[PlannedEpoch]]  # taken in turn, day by day


def minutes(baseline_s: float, epochs: list[PlannedEpoch], question_count: int) -> int:
    """About how long these take, with their ratings."""
    epochs_s = sum(epoch.duration_s + question_count * _ANSWER_S for epoch in epochs)
    return max(1, round((baseline_s + epochs_s) / 60))


def load_protocol(name_or_path: str) -> Protocol:
    bundled = {path.stem: path for path in _BUNDLED.glob("*.yaml")}
    path = bundled.get(name_or_path, Path(name_or_path).expanduser())
    require(
        path.is_file(),
        f"there is no protocol {name_or_path}: name a YAML file, or {' or '.join(sorted(bundled))}",
    )
    return read_yaml(path, "protocol", _parse)


def _parse(content: Any) -> Protocol:
    require(isinstance(content, dict), "it must hold settings, as the bundled default.yaml does")
    sittings = content.pop("sittings", None)
    header = updated(_Header(), {str(name): value for name, value in content.items()})
    require(30 <= header.baseline_s <= 3600, "baseline_s must be from 30 to 3600")
    check_questions(header.questions)
    require(TARGET in header.questions, f"questions must include {TARGET}, which the model learns")
    require(isinstance(sittings, list) and bool(sittings), "sittings must be a list of epochs")
    if all(isinstance(entry, dict) for entry in sittings):
        sittings = [sittings]
    questions = tuple(dict.fromkeys(header.questions))
    return Protocol(header.baseline_s, questions, header.seed, [_epochs(each) for each in sittings])


def _epochs(entries: Any) -> list[PlannedEpoch]:
    require(isinstance(entries, list) and bool(entries), "each sitting must be a list of epochs")
    epochs: list[PlannedEpoch] = []
    for values in entries:
        require(isinstance(values, dict), "each epoch needs a condition and a duration_s")
        entry = updated(_Entry(), {str(name): value for name, value in values.items()})
        name = entry.condition.lower()
        require(name in CONDITIONS, f"{name!r} is no condition: {suggest(name, CONDITIONS)}")
        require(10 <= entry.duration_s <= 3600, f"duration_s of {name} must be from 10 to 3600")
        require(
            1 <= entry.count <= _MAX_EPOCHS - len(epochs),
            f"count of {name} must be 1 or more, with at most {_MAX_EPOCHS} epochs in a sitting",
        )
        epochs += [PlannedEpoch(name, entry.duration_s)] * entry.count
    return epochs


def schedule(protocol: Protocol, place: int, day: int) -> list[PlannedEpoch]:
    """For the person who came `place`-th to the study (from 0), on their `day` (from 1).

    The second half mirrors the aims of the first, so each aim's mean position is the middle, and
    a steady drift of the sensors cancels. The first half is a row of a Williams square, so over
    successive people each aim comes equally often at each position.
    """
    row, sitting = divmod(place + day - 1, len(protocol.sittings))
    epochs = list(protocol.sittings[sitting])
    random.Random(f"{protocol.seed} {place} {day}").shuffle(epochs)
    by_aim: dict[str, list[PlannedEpoch]] = {}
    for epoch in epochs:
        by_aim.setdefault(CONDITIONS[epoch.condition].aim, []).append(epoch)

    paired = sorted(aim for aim, each in by_aim.items() for _ in range(len(each) // 2))
    random.Random(protocol.seed).shuffle(paired)
    half = _williams_row(paired, row)
    middle = _williams_row(sorted(aim for aim, each in by_aim.items() if len(each) % 2), row)
    return [by_aim[aim].pop() for aim in (*half, *middle, *reversed(half))]


def _williams_row(aims: list[str], row: int) -> list[str]:
    """Positions 0, 1, -1, 2, -2 and so on, shifted by the row."""
    steps = ((n + 1) // 2 if n % 2 else -(n // 2) for n in range(len(aims)))
    return [aims[(row + step) % len(aims)] for step in steps]
