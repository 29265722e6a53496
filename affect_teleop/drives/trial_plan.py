"""The rules of a trial, the parameters of the trials node, and plans of trials from YAML files.

The launcher imports this module, so it must not import numpy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from affect_teleop.errors import require
from affect_teleop.settings import Settings, setting, spell, updated
from affect_teleop.study.protocol import read_yaml
from affect_teleop.ui.questions import QUESTIONS

_MAX_TRIALS = 200


@dataclass(frozen=True)
class TrialRules(Settings):
    """How one trial runs. These are also the names that a plan may use."""

    condition: str = setting(
        "", "the condition's name, kept with the drive and its ratings", is_launch_argument=True
    )
    adapt: bool = setting(
        True, "false estimates and records, but does not act on it", is_launch_argument=True
    )
    limit_s: float = setting(
        300.0,
        "how long a trial lasts, not counting the pauses for ratings; 0 is no limit",
        bounds=(0, math.inf),
    )
    questions: tuple[str, ...] = setting(
        ("engagement",), "what the operator is asked to rate", choices=QUESTIONS
    )
    rate_every_s: float = setting(
        0.0,
        "ask for ratings after this much driving; 0 asks only when the experimenter does",
        bounds=(0, math.inf),
    )
    rate_at_end: bool = setting(False, "ask for ratings when a trial ends")
    # Three minutes is the length of Rani and Sarkar's rated epochs.
    window_s: float = setting(
        180.0, "a rating labels at most this long before its prompt", bounds=(10, math.inf)
    )

    def check(self) -> None:
        require(
            self.condition.strip().lower() != "baseline",
            "labels keep the condition baseline for rest: name it otherwise, such as control",
        )
        require(bool(self.questions), "questions must name at least one, such as engagement")


@dataclass(frozen=True)
class TrialSettings(TrialRules):
    """The parameters of the trials node. Its rules hold wherever a plan gives no others."""

    record: str = setting(
        "", "a new folder to record the drive in", metavar="DIR", is_launch_argument=True
    )
    study: str = setting(
        "",
        "a study's folder: drive on this person's model, and record there",
        metavar="DIR",
        is_launch_argument=True,
    )
    plan: str = setting(
        "",
        "a YAML file of trials, like config/plans/example.yaml",
        metavar="FILE",
        is_launch_argument=True,
    )
    first_trial: int = setting(
        0,
        "the plan's trial to begin with; 0 is the next one due",
        bounds=(0, _MAX_TRIALS),
        is_launch_argument=True,
    )


def load_plan(settings: TrialSettings) -> list[TrialRules]:
    """The rules of each planned trial, or an empty list if the settings name no plan.

    A trial's own entries outrank those at the top of the file, and those outrank the settings.
    """
    if not settings.plan:
        remedy = spell("plan", "FILE", style="launch")
        require(not settings.first_trial, f"first_trial counts in a plan: add {remedy}")
        return []
    path = Path(settings.plan)
    require(path.is_file(), f"there is no plan {path}: name a YAML file with a list of trials")
    usual = TrialRules(**{each.name: getattr(settings, each.name) for each in fields(TrialRules)})
    plan = read_yaml(path, "plan", lambda content: _parse_plan(content, usual))
    require(settings.first_trial <= len(plan), f"first_trial must be from 1 to {len(plan)}")
    return plan


def outline(plan: Sequence[TrialRules]) -> list[dict[str, Any]]:
    """The part of a plan by which a later drive recognises it: each condition, and `adapt`."""
    return [{"condition": rules.condition, "adapt": rules.adapt} for rules in plan]


def _parse_plan(content: Any, usual: TrialRules) -> list[TrialRules]:
    if not isinstance(content, dict):
        content = {"trials": content}
    entries = content.pop("trials", None)
    require(
        isinstance(entries, list) and 1 <= len(entries) <= _MAX_TRIALS,
        f"trials must be a list of 1 to {_MAX_TRIALS}, each like {{condition: A, adapt: true}}",
    )
    shared = _with_entries(usual, content)
    return [_with_entries(shared, entry) for entry in entries]


def _with_entries(rules: TrialRules, entries: Any) -> TrialRules:
    require(isinstance(entries, dict), f"write each trial like {{condition: {entries!s:.40}}}")
    values = {str(name): value for name, value in entries.items()}
    if type(values.get("condition")) is int:  # YAML reads `condition: 2` as a number
        values["condition"] = str(values["condition"])
    rules = updated(rules, values)
    return replace(rules, questions=tuple(dict.fromkeys(rules.questions)))
