"""A drive as one table, ten rows a second. A cell is empty where nothing recent was recorded."""

import math
from typing import Any

import numpy as np
import pandas as pd

from affect_teleop.settings import require
from affect_teleop.signals.recording import Floats
from affect_teleop.study.drives.log import STEP_S, DriveLog

GOOD_SUFFIX = "_good"
_LONGEST_H = 48
_STALE_S = 1.0  # of what is repeated many times a second
_ESTIMATE_STALE_S = 3.0
_ROW_OF_NOTHING = (math.nan,) * 3


def timeline(log: DriveLog) -> pd.DataFrame:
    require(
        log.duration_s <= _LONGEST_H * 3600,
        f"{log.name} spans over {_LONGEST_H} hours, the limit: was the clock set while it ran?",
    )
    times_s = np.arange(0, log.duration_s, STEP_S).round(1)
    behaviors = log.behavior.at(times_s, _STALE_S)
    worlds = log.progress.at(times_s, _STALE_S)
    poses = [world and world.pose for world in worlds] if log.progress.values else None
    columns: dict[str, Any] = {
        "time_s": times_s,
        "signal_s": log.signal_s(times_s),
        "trial": trial_numbers(log, times_s),
        "is_held": [bool(held) for held in log.topic("hold").at(times_s, _STALE_S)],
        "engagement": _numbers(log.topic("engagement").at(times_s, _ESTIMATE_STALE_S)),
        "stress": _numbers(log.topic("stress").at(times_s, _ESTIMATE_STALE_S)),
        "behavior": _field(behaviors, "behavior"),
        "shadow_behavior": log.topic("behavior/shadow").at(times_s),
        "adapt": _field(behaviors, "adapt"),
        "speed_share": _numbers(_field(behaviors, "speed_share")),
    }
    for prefix, role in (("asked", "operator/cmd_vel"), ("allowed", "cmd_vel")):
        names = (f"{prefix}_linear_mps", f"{prefix}_angular_radps")
        columns |= _split(log.topic(role).at(times_s, _STALE_S), names)
    columns |= _split(
        poses or log.topic("odom").at(times_s, _STALE_S), ("x_m", "y_m", "heading_rad")
    )
    for name in ("cans_delivered", "collisions"):
        columns[name] = pd.array(_field(worlds, name), dtype="Int64")
    return pd.DataFrame(columns | _quality(log, times_s))


def trial_spans(log: DriveLog) -> list[tuple[float, float]]:
    """A trial that was never ended lasts as long as the drive."""
    return [
        (log.time_s(trial.started), log.time_s(trial.ended) if trial.ended else log.duration_s)
        for trial in log.journal.trials
    ]


def trial_numbers(log: DriveLog, times_s: Floats) -> Any:
    numbers = pd.array([None] * len(times_s), dtype="Int64")
    for trial, (start_s, end_s) in zip(log.journal.trials, trial_spans(log), strict=True):
        numbers[(times_s >= start_s) & (times_s <= end_s)] = trial.number
    return numbers


def _quality(log: DriveLog, times_s: Floats) -> dict[str, Any]:
    faults = _field(log.quality.at(times_s, _ESTIMATE_STALE_S), "faults")
    channels = sorted({channel for status in log.quality.values for channel in status.faults})
    return {
        channel + GOOD_SUFFIX: pd.array(
            [not each[channel] if each and channel in each else None for each in faults],
            dtype="boolean",
        )
        for channel in channels
    }


def _field(statuses: list[Any], name: str) -> list[Any]:
    return [getattr(status, name, None) for status in statuses]


def _numbers(values: list[Any]) -> Floats:
    return np.array(values, dtype=np.float64).round(4)


def _split(rows: list[Any], names: tuple[str, ...]) -> dict[str, Floats]:
    return {
        name: _numbers([(row or _ROW_OF_NOTHING)[place] for row in rows])
        for place, name in enumerate(names)
    }
