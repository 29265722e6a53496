"""The trials node's parameters, and the plan of trials that a YAML file gives."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from affect_teleop.errors import require
from affect_teleop.settings import updated
from affect_teleop.study.yaml_files import check_questions, read_yaml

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
        check_questions(self.questions)


@dataclass(frozen=True)
class TrialSettings(TrialRules):
    """The rules hold for every trial, but for what the plan says."""

    record: str = ""  # the drive's folder, which the launcher has made
    study: str = ""
    plan: str = ""  # a YAML file; without one, there are as many trials as are started
    first_trial: int = 0  # of the plan; 0 goes on where the person stopped


def load_plan(settings: TrialSettings) -> list[TrialRules]:
    """Empty if there is none."""
    if not settings.plan:
        require(not settings.first_trial, "first_trial counts in a plan: add plan:=FILE")
        return []
    path = Path(settings.plan)
    require(path.is_file(), f"there is no plan {path}: name a YAML file with a list of trials")
    usual = TrialRules(**{each.name: getattr(settings, each.name) for each in fields(TrialRules)})
    plan = read_yaml(path, "plan", lambda content: _parse(content, usual))
    require(0 <= settings.first_trial <= len(plan), f"first_trial must be from 1 to {len(plan)}")
    return plan


def outline(plan: Sequence[TrialRules]) -> list[dict[str, Any]]:
    """What makes two plans the same, wherever their files lie and however long their trials."""
    return [{"condition": rules.condition, "adapt": rules.adapt} for rules in plan]


def _parse(content: Any, usual: TrialRules) -> list[TrialRules]:
    content = content if isinstance(content, dict) else {"trials": content}
    entries = content.pop("trials", None)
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
