"""One row of figures for each trial of a drive."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from affect_teleop.study.drives import tables
from affect_teleop.study.drives.log import STEP_S, DriveLog
from affect_teleop.study.drives.timeline import GOOD_SUFFIX, timeline, trial_spans
from affect_teleop.ui.questions import QUESTIONS

BEHAVIORS = ("follow", "announce", "slow", "stop")
JUMP_M = 0.3  # in one step of the timeline: a reset of the world or of odometry, not driving


@dataclass(frozen=True)
class Summary:
    log: DriveLog

    @cached_property
    def timeline(self) -> pd.DataFrame:
        return timeline(self.log)

    @cached_property
    def ratings(self) -> pd.DataFrame:
        return tables.ratings(self.log, self.timeline)

    @cached_property
    def events(self) -> pd.DataFrame:
        return tables.events(self.log)

    def whole(self) -> dict[str, Any]:
        """The drive as if it were one trial."""
        settings = set(self.timeline["adapt"].dropna())
        head = {
            "trial": None,
            "condition": self.log.manifest.condition,
            "adapt": settings.pop() if len(settings) == 1 else None,
            "ended_by": "the drive's end",
        }
        return self._row(head, 0.0, self.log.duration_s, self.ratings)

    def trials(self) -> list[dict[str, Any]]:
        rows = []
        for trial, span_s in zip(self.log.journal.trials, trial_spans(self.log), strict=True):
            head = {
                "trial": trial.number,
                "condition": trial.condition,
                "adapt": trial.adapt,
                "ended_by": trial.ended_by or "the drive's end",
            }
            ratings = self.ratings[self.ratings["trial"].isin([trial.number])]
            rows.append(self._row(head, *span_s, ratings))
        return rows

    def _row(
        self, head: dict[str, Any], start_s: float, end_s: float, ratings: pd.DataFrame
    ) -> dict[str, Any]:
        manifest, events = self.log.manifest, self.events
        is_marker = (events["kind"] == "marker") & events["time_s"].between(start_s, end_s)
        outcomes = ratings["outcome"].dropna()
        means = ratings.astype({"rating": float}).groupby("question")["rating"].mean()
        return {
            "person": manifest.person,
            "day": manifest.day,
            "drive": self.log.name,
            "synthetic": manifest.synthetic,
            **head,
            "start_s": round(start_s, 1),
            "duration_s": round(max(end_s - start_s, 0.0), 1),
            **_figures(self.timeline[self.timeline["time_s"].between(start_s, end_s)]),
            **{f"rated_{name}": round(means.get(name, np.nan), 2) for name in QUESTIONS},
            "compared_ratings": len(outcomes),
            "missed_alarms": int((outcomes == tables.MISSED_ALARM).sum()),
            "false_alarms": int((outcomes == tables.FALSE_ALARM).sum()),
            "markers": "; ".join(events["text"][is_marker]),
        }


def _figures(rows: pd.DataFrame) -> dict[str, Any]:
    """Times and shares leave out what was not recorded, and the pauses for ratings."""
    driven = rows[~rows["is_held"].astype(bool) & rows["behavior"].notna()]
    is_stopped = rows["behavior"].dropna() == "stop"
    steps_m = np.hypot(rows["x_m"].diff(), rows["y_m"].diff())
    good = driven.filter(like=GOOD_SUFFIX).astype(float)
    return {
        "driving_s": _seconds(len(driven)),
        **{f"{name}_s": _seconds((driven["behavior"] == name).sum()) for name in BEHAVIORS},
        **{
            f"shadow_{name}_s": _seconds((driven["shadow_behavior"] == name).sum())
            for name in BEHAVIORS
        },
        "stops": int((is_stopped.astype(int).diff() > 0).sum()),
        "distance_m": round(steps_m[steps_m < JUMP_M].sum(min_count=1), 2),
        "cans_delivered": _gain(rows["cans_delivered"]),
        "collisions": _gain(rows["collisions"]),
        "mean_engagement": round(driven["engagement"].mean(), 2),
        "estimated_share": round(driven["engagement"].notna().mean(), 3),
        "good_signal_share": round(good.mean().mean(), 3),
    }


def _seconds(row_count: int) -> float:
    return round(row_count * STEP_S, 1)


def _gain(counts: pd.Series) -> int | None:
    """Rises only, since a reset of the world sets its counts to zero."""
    known = counts.dropna()
    return int(known.diff().clip(lower=0).sum()) if len(known) else None
