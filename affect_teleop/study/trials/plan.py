"""The trials node's parameters, and the plan of trials that a YAML file gives."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from affect_teleop.errors import UserError
from affect_teleop.settings import require, suggest, updated
from affect_teleop.signals.manifest import VERSION
from affect_teleop.ui.questions import QUESTIONS

_MAX_TRIALS = 200


@dataclass(frozen=True)
class TrialRules:
    condition: str = ""
    adapt: bool = True
    limit_s: float = 300.0  # of driving, which a prompt pauses; 0 is no limit
    questions: tuple[str, ...] = ("engagement",)
    rate_every_s: float = 0.0  # of driving; 0 is never
    rate_at_end: bool = False
    window_s: float = 180.0  # a rating labels at most this long before its prompt; Rani & Sarkar

    def __post_init__(self) -> None:
        require(self.limit_s >= 0, "limit_s must be 0, for no limit, or more")
        require(self.rate_every_s >= 0, "rate_every_s must be 0, for never, or more")
        require(self.window_s >= 10, "window_s must be 10 or more")
        require(
            self.condition.strip().lower() != "baseline",
            "labels keep the condition baseline for rest: name it otherwise, such as control",
        )
        require(bool(self.questions), "questions must name at least one, such as engagement")
        for name in self.questions:
            require(name in QUESTIONS, f"{name} is no question: {suggest(name, QUESTIONS)}")


@dataclass(frozen=True)
class TrialSettings(TrialRules):
    """The rules hold for every trial, but for what the plan says."""

    record: str = ""  # the drive's folder, which the launcher has made
    study: str = ""
    plan: str = ""  # a YAML file; without one, there are as many trials as are started


def load_plan(settings: TrialSettings) -> list[TrialRules]:
    """Empty if there is none."""
    if not settings.plan:
        return []
    path = Path(settings.plan)
    require(path.is_file(), f"there is no plan {path}: name a YAML file with a list of trials")
    usual = TrialRules(**{key: getattr(settings, key) for key in TrialRules.__dataclass_fields__})
    try:
        return _parse(yaml.safe_load(path.read_bytes()), usual)
    except (yaml.YAMLError, RecursionError, UserError) as error:
        raise UserError(f"the plan {path}: {' '.join(str(error).split())}") from None


def _parse(content: Any, usual: TrialRules) -> list[TrialRules]:
    content = content if isinstance(content, dict) else {"trials": content}
    version, entries = content.pop("version", VERSION), content.pop("trials", None)
    require(version == VERSION, f"it is of version {version}, and this release reads {VERSION}")
    require(
        isinstance(entries, list) and 1 <= len(entries) <= _MAX_TRIALS,
        f"trials must be a list of 1 to {_MAX_TRIALS}, each like {{condition: A, adapt: true}}",
    )
    shared = _changed(usual, content)
    return [_changed(shared, entry) for entry in entries]


def _changed(rules: TrialRules, values: Any) -> TrialRules:
    require(isinstance(values, dict), f"write each trial like {{condition: {values!s:.40}}}")
    if type(values.get("condition")) is int:
        values = values | {"condition": str(values["condition"])}
    rules = updated(rules, {str(name): value for name, value in values.items()})
    return replace(rules, questions=tuple(dict.fromkeys(rules.questions)))
