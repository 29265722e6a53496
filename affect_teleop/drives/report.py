"""One self-contained page about a drive.

The charts of a drive's report. Those over time share one axis, so that they line up.
"""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, MultipleLocator

from affect_teleop.drives.log import STEP_S, DriveLog
from affect_teleop.drives.tables import BEHAVIORS, GOOD_SUFFIX, JUMP_M, Summary, trial_spans
from affect_teleop.pages.charts import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    chart,
    shortened,
)
from affect_teleop.pages.page import number, write_page
from affect_teleop.status import SourceStatus, WorldStatus

_COLOURS = dict(zip(BEHAVIORS, (BLUE, SKY, ORANGE, VERMILION), strict=True))
_QUALITY_COLOURS = {True: FAINT, False: VERMILION}
_POINTS = 2000  # more than the page has pixels
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
_LEGEND: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.0}


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(max(time_s, 0)), 60)
    return f"{minutes}:{seconds:02d}"


def timeline_chart(summary: Summary) -> Markup:
    panels: list[tuple[Callable[[Axes, Summary], None], float]] = [
        (_draw_engagement, 2.2),
        (_draw_behavior, 1.0),
        (_draw_speed, 1.2),
        (_draw_turning, 0.9),
    ]
    if channel_count := len(summary.timeline.filter(like=GOOD_SUFFIX).columns):
        panels.append((_draw_quality, 0.2 * channel_count))
    heights_in = [height_in for _, height_in in panels]

    def draw(figure: Figure) -> None:
        column = figure.subplots(len(panels), sharex=True, height_ratios=heights_in)
        for (draw_panel, _), axes in zip(panels, column, strict=True):
            draw_panel(axes, summary)
            axes.grid(visible=False, axis="y")
        duration_s = max(summary.log.duration_s, 1.0)
        step_s = next(step_s for step_s in _TICK_STEPS_S if duration_s / step_s <= 10)
        axes.xaxis.set_major_locator(MultipleLocator(step_s))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda time_s, _: clock(time_s)))
        axes.set(xlim=(0, duration_s), xlabel="Time since the start (min:s)")

    description = "Engagement, behaviour, asked and allowed speed, and signal quality over time"
    return chart(draw, description, height_in=sum(heights_in) + 0.45 * len(panels) + 0.4)


def _draw_engagement(axes: Axes, summary: Summary) -> None:
    log, rows = summary.log, _thinned(summary.timeline)
    low, high = log.level_cuts
    axes.axhspan(low, high, color=FAINT, alpha=0.5, linewidth=0)
    levels = axes.secondary_yaxis("right")
    levels.set_ticks([(1 + low) / 2, (low + high) / 2, (high + 9) / 2], ["low", "medium", "high"])
    levels.tick_params(length=0)
    levels.spines["right"].set_visible(False)
    axes.plot(rows["time_s"], rows["engagement"], color=BLUE, label="estimate", zorder=3)
    if rows["stress"].notna().any():
        stress = 1 + 8 * rows["stress"]
        axes.plot(rows["time_s"], stress, "--", color=PURPLE, label="stress (0 to 1 as 1 to 9)")
    rated = [prompt for prompt in log.journal.prompts if "engagement" in prompt.ratings]
    if rated:
        ends_s = np.array([log.time_s(prompt.asked) for prompt in rated])
        values = [prompt.ratings["engagement"] for prompt in rated]
        starts_s = ends_s - [prompt.covers_s for prompt in rated]
        axes.hlines(values, starts_s, ends_s, color=GREEN, linewidth=3, alpha=0.6)
        axes.plot(ends_s, values, "o", color=GREEN, label="self-report", zorder=4, clip_on=False)
    for trial, (start_s, end_s) in zip(log.journal.trials, trial_spans(log), strict=True):
        axes.plot([start_s, start_s, end_s, end_s], [9.5, 9.8, 9.8, 9.5], color=GREY, linewidth=1)
        has_room = (end_s - start_s) / max(log.duration_s, 1.0) > 0.15
        name = f"Trial {trial.number} {shortened(trial.condition)}" if has_room else trial.number
        axes.text((start_s + end_s) / 2, 9.9, str(name), ha="center", va="bottom", clip_on=True)
    axes.set(title="Engagement", ylim=(0.6, 10.8 if log.journal.trials else 9.4))
    axes.set_yticks([1, 3, 5, 7, 9])
    axes.legend(ncols=3, **_LEGEND)


def _draw_behavior(axes: Axes, summary: Summary) -> None:
    rows, events = summary.timeline, summary.events
    lanes = {"robot": rows["behavior"]}
    if (rows["adapt"].isin([False])).any():
        lanes["if adapting"] = rows["shadow_behavior"].where(rows["behavior"].notna())
    for place, behaviors in enumerate(lanes.values()):
        _draw_runs(axes, place, behaviors.mask(rows["is_held"], "held"), _COLOURS | {"held": GREY})
    names = list(lanes)
    for kind, symbol in (("speech", "|"), ("marker", "v")):
        if len(times_s := events["time_s"][events["kind"] == kind]):
            axes.plot(times_s, [len(names)] * len(times_s), symbol, color=INK, markersize=7)
            names.append(kind)
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Behaviour", ylim=(len(names) - 0.4, -0.6))
    _patch_legend(axes, _COLOURS | ({"held for a rating": GREY} if rows["is_held"].any() else {}))


def _draw_speed(axes: Axes, summary: Summary) -> None:
    _draw_asked_and_allowed(axes, summary, "linear_mps", "Forward speed (m/s)")
    axes.legend(ncols=2, **_LEGEND)


def _draw_turning(axes: Axes, summary: Summary) -> None:
    _draw_asked_and_allowed(axes, summary, "angular_radps", "Turning (rad/s)")


def _draw_asked_and_allowed(axes: Axes, summary: Summary, name: str, title: str) -> None:
    rows = _thinned(summary.timeline)
    asked, allowed = rows[f"asked_{name}"], rows[f"allowed_{name}"]
    axes.fill_between(rows["time_s"], asked, color=GREY, alpha=0.35, linewidth=0, label="asked")
    axes.plot(rows["time_s"], allowed, color=BLUE, linewidth=1.2, label="allowed")
    axes.set_title(title)


def _draw_quality(axes: Axes, summary: Summary) -> None:
    good = summary.timeline.filter(like=GOOD_SUFFIX)
    for place, name in enumerate(good):
        _draw_runs(axes, place, good[name], _QUALITY_COLOURS)
    axes.set_yticks(range(len(good.columns)), [name.removesuffix(GOOD_SUFFIX) for name in good])
    axes.set(title="Signal quality", ylim=(len(good.columns) - 0.4, -0.6))
    _patch_legend(axes, {"good": _QUALITY_COLOURS[True], "fault": _QUALITY_COLOURS[False]})


def path_chart(summary: Summary) -> Markup | None:
    """None where the robot gave no position."""
    rows, world = summary.timeline, summary.log.last(WorldStatus)
    if rows["x_m"].isna().all():
        return None
    is_joined = np.hypot(rows["x_m"].diff(), rows["y_m"].diff()) < JUMP_M
    places = rows[["x_m", "y_m"]].where(is_joined)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        if world:
            _draw_room(axes, world)
        for name in BEHAVIORS[:-1]:
            is_so = rows["behavior"] == name
            if is_so.any():
                part = places.where(is_so | is_so.shift(fill_value=False))
                axes.plot(part["x_m"], part["y_m"], color=_COLOURS[name], linewidth=2, label=name)
        stops = places[(rows["behavior"] == "stop") & rows["behavior"].shift().isin(BEHAVIORS[:-1])]
        axes.plot(stops["x_m"], stops["y_m"], "X", color=VERMILION, markersize=9, label="stop")
        start = rows[["x_m", "y_m"]].dropna().iloc[0]
        axes.plot(*start, "o", color=INK, markerfacecolor="white", label="start")
        axes.set(xlabel="x (m)", ylabel="y (m)")
        axes.set_aspect("equal", adjustable="box" if world else "datalim")
        axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1))

    return chart(draw, "The robot's path, coloured by its behaviour", height_in=4.2)


def _draw_room(axes: Axes, world: WorldStatus) -> None:
    for x1, y1, x2, y2 in world.walls:
        axes.plot([x1, x2], [y1, y2], color=INK, linewidth=1.5)
    left, bottom, right, top = world.drop_zone
    size = right - left, top - bottom
    axes.add_patch(Rectangle((left, bottom), *size, color=GREEN, alpha=0.2, label="drop zone"))
    axes.plot(*np.transpose(world.cans), "s", color=GREEN, markersize=5, label="cans at the end")


def _draw_runs(axes: Axes, place: int, values: pd.Series, colours: dict[Any, str]) -> None:
    spans: dict[Any, list[tuple[float, float]]] = {value: [] for value in colours}
    start = 0
    for value, run in groupby(values.astype(object).where(values.notna(), None)):
        length = len(list(run))
        spans.get(value, []).append((start * STEP_S, length * STEP_S))
        start += length
    for value, colour in colours.items():
        axes.broken_barh(spans[value], (place - 0.38, 0.76), color=colour, linewidth=0)


def _patch_legend(axes: Axes, colours: dict[str, str]) -> None:
    patches = [Patch(color=colour, label=name) for name, colour in colours.items()]
    axes.legend(handles=patches, ncols=len(patches), handlelength=1.0, **_LEGEND)


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[:: 1 + len(rows) // _POINTS]


_NOTABLE_GAP_S = 3.0


def write_report(log: DriveLog, path: Path) -> None:
    summary = Summary(log)
    whole, events = summary.whole(), summary.events
    write_page(
        path,
        Path(__file__).with_name("drive.html"),
        manifest=log.manifest,
        started=f"{datetime.fromisoformat(log.manifest.started):%d %B %Y, %H:%M}".lstrip("0"),
        source=source.label if (source := log.last(SourceStatus)) else "",
        notices=_notices(summary),
        whole=whole,
        trials=summary.trials(),
        behaviors=BEHAVIORS,
        has_shadow=summary.timeline["adapt"].isin([False]).any(),
        timeline=timeline_chart(summary),
        path_chart=path_chart(summary),
        ratings=_records(summary.ratings),
        quality=_quality(summary),
        markers=_records(events[events["kind"] == "marker"]),
        events=_records(events),
        settings=json.dumps(log.manifest.settings, indent=2, ensure_ascii=False),
        clock=clock,
        percent=_percent,
    )


def _notices(summary: Summary) -> list[str]:
    log, notices = summary.log, []
    source = log.last(SourceStatus)
    if source and source.synthetic:
        notices.append("The physiology is synthetic.")
    elif source and log.manifest.synthetic:
        notices.append("The physiology is a replay: it was not read from whoever drove.")
    if caveat := "".join(values.get("caveat", "") for values in log.estimates.values[-1:]):
        notices.append(f"The model: {caveat[0].lower()}{caveat[1:]}")
    is_recorded = summary.timeline["behavior"].notna()
    is_inside = is_recorded.cummax() & is_recorded[::-1].cummax()
    gap_s = (is_inside & ~is_recorded).sum() * STEP_S
    if gap_s > _NOTABLE_GAP_S:
        notices.append(f"The recording has gaps, {gap_s:.0f} s in all. No figure counts them.")
    return notices + [f"{note}." for note in log.notes]


def _quality(summary: Summary) -> list[list[str]]:
    rows = []
    for name, is_good in summary.timeline.filter(like=GOOD_SUFFIX).items():
        channel = name.removesuffix(GOOD_SUFFIX)
        faults = dict.fromkeys(status.faults.get(channel) for status in summary.log.quality.values)
        share = is_good.astype(float).mean()
        rows.append([channel, _percent(share), "; ".join(filter(None, faults)) or "none"])
    return rows


def _percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{number(100 * share, 0)} %"


def _records(table: pd.DataFrame) -> Any:
    return table.astype(object).where(table.notna(), None).to_dict("records")
