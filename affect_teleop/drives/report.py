"""Writes the report of a drive: one HTML page with its figures, charts and events.

The page's text and layout are in the template drive.html, beside this file.
"""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, MultipleLocator

from affect_teleop import palette
from affect_teleop.drives.log import STEP_S, DriveLog
from affect_teleop.drives.tables import BEHAVIORS, GOOD_SUFFIX, JUMP_M, DriveTables
from affect_teleop.levels import INDEX_SCALE, LEVELS
from affect_teleop.pages.page import chart, number, shortened, write_page
from affect_teleop.palette import as_hex
from affect_teleop.status import SourceStatus, WorldStatus

_INK = as_hex(palette.INK)
_GREY = as_hex(palette.MUTED)
_PALE = as_hex(palette.RULE)
_BLUE = as_hex(palette.BLUE)
_GREEN = as_hex(palette.GREEN)
_RED = as_hex(palette.RED)
_PURPLE = as_hex(palette.PURPLE)
_BEHAVIOR_COLOURS = {
    "follow": _BLUE,
    "announce": as_hex(palette.SKY),
    "slow": as_hex(palette.AMBER),
    "stop": _RED,
}
_MOVING_BEHAVIORS = [name for name in BEHAVIORS if name != "stop"]
_LEGEND_ABOVE: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
_MOST_POINTS = 2000  # of a line, which is more than the page has pixels
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
_NOTABLE_GAP_S = 3.0


def write_report(log: DriveLog, path: Path) -> None:
    """Write the page about this drive."""
    tables = DriveTables(log)
    events = tables.events
    source = log.last(SourceStatus)
    robot = log.manifest.arguments.get("robot", "none")
    write_page(
        path,
        Path(__file__).with_name("drive.html"),
        manifest=log.manifest,
        started=f"{datetime.fromisoformat(log.manifest.started):%d %B %Y, %H:%M}".lstrip("0"),
        robot={"sim": "simulator", "none": ""}.get(robot, robot),
        source=source.label if source else "",
        notices=_notices(tables),
        whole=tables.whole_drive(),
        trials=tables.trials(),
        behaviors=BEHAVIORS,
        has_shadow=_was_ever_not_adapting(tables),
        timeline=_timeline_chart(tables),
        path_chart=_path_chart(tables),
        ratings=_records(tables.ratings),
        quality=_quality_rows(tables),
        markers=_records(events[events["kind"] == "marker"]),
        events=_records(events),
        settings=json.dumps(log.manifest.settings, indent=2, ensure_ascii=False),
        clock=_minutes_and_seconds,
        percent=_percent,
    )


def _notices(tables: DriveTables) -> list[str]:
    """The sentences that a reader must see before trusting the figures."""
    log = tables.log
    notices = []
    source = log.last(SourceStatus)
    if source and source.synthetic:
        notices.append("The physiology is synthetic.")
    elif source and log.is_synthetic:
        notices.append("The physiology is a replay: it was not read from whoever drove.")
    if source and source.retakes:
        times = "once" if source.retakes == 1 else f"{source.retakes} times"
        notices.append(f"The baseline was taken again {times}; engagement was unknown meanwhile.")
    if log.estimates.values and (caveat := log.estimates.values[-1].get("caveat")):
        notices.append(f"The model: {caveat[0].lower()}{caveat[1:]}")
    if (gap_s := _gaps_s(tables.timeline)) > _NOTABLE_GAP_S:
        notices.append(f"The recording has gaps, {gap_s:.0f} s in all. No figure counts them.")
    return notices + [f"{note}." for note in log.notes]


def _gaps_s(timeline: pd.DataFrame) -> float:
    """The time without a recorded behaviour, between the first and the last that was recorded."""
    recorded = np.flatnonzero(timeline["behavior"].notna())
    if not len(recorded):
        return 0.0
    return float(recorded[-1] - recorded[0] + 1 - len(recorded)) * STEP_S


def _was_ever_not_adapting(tables: DriveTables) -> bool:
    return bool(tables.timeline["adapt"].isin([False]).any())


def _quality_rows(tables: DriveTables) -> list[list[str]]:
    """For each channel: its name, how much of it was good, and why the rest was not."""
    rows = []
    for name, is_good in tables.timeline.filter(like=GOOD_SUFFIX).items():
        channel = name.removesuffix(GOOD_SUFFIX)
        reasons = dict.fromkeys(status.faults.get(channel) for status in tables.log.quality.values)
        good_share = is_good.astype(float).mean()
        rows.append([channel, _percent(good_share), "; ".join(filter(None, reasons)) or "–"])
    return rows


def _minutes_and_seconds(time_s: float) -> str:
    minutes, seconds = divmod(round(max(time_s, 0)), 60)
    return f"{minutes}:{seconds:02d}"


def _percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{number(100 * share, 0)} %"


def _records(table: pd.DataFrame) -> Any:
    """The rows as dictionaries, with None in the empty cells."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


class _TimelinePanel(NamedTuple):
    draw: Callable[[Axes, DriveTables], None]
    height_in: float


def _timeline_chart(tables: DriveTables) -> Markup:
    """The charts over time, one above the other on a shared axis."""
    panels = [
        _TimelinePanel(_draw_engagement, 2.2),
        _TimelinePanel(_draw_behavior, 1.0),
        _TimelinePanel(_draw_speed, 1.2),
        _TimelinePanel(_draw_turning, 0.9),
    ]
    if channel_count := len(tables.timeline.filter(like=GOOD_SUFFIX).columns):
        panels.append(_TimelinePanel(_draw_quality, 0.2 * channel_count))
    heights_in = [panel.height_in for panel in panels]

    def draw(figure: Figure) -> None:
        column = figure.subplots(len(panels), sharex=True, height_ratios=heights_in)
        for panel, axes in zip(panels, column, strict=True):
            panel.draw(axes, tables)
            axes.grid(visible=False, axis="y")
        _label_time_axis(column[-1], max(tables.log.duration_s, 1.0))

    description = "Engagement, behaviour, asked and allowed speed, and signal quality over time"
    return chart(draw, description, height_in=sum(heights_in) + 0.45 * len(panels) + 0.4)


def _label_time_axis(axes: Axes, duration_s: float) -> None:
    step_s = next(step_s for step_s in _TICK_STEPS_S if duration_s / step_s <= 10)
    axes.xaxis.set_major_locator(MultipleLocator(step_s))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda time_s, _: _minutes_and_seconds(time_s)))
    axes.set(xlim=(0, duration_s), xlabel="Time since the start (min:s)")


def _draw_engagement(axes: Axes, tables: DriveTables) -> None:
    log = tables.log
    rows = _thinned(tables.timeline)
    lowest, highest = INDEX_SCALE
    _draw_levels(axes, log)
    axes.plot(rows["time_s"], rows["engagement"], color=_BLUE, label="estimate", zorder=3)
    if rows["stress"].notna().any():
        stress = lowest + (highest - lowest) * rows["stress"]
        axes.plot(rows["time_s"], stress, "--", color=_PURPLE, label="stress (0 to 1 as 1 to 9)")
    _draw_self_reports(axes, log)
    _draw_trial_brackets(axes, tables)
    axes.set(title="Engagement", ylim=(0.6, 10.8 if log.journal.trials else 9.4))
    axes.set_yticks([1, 3, 5, 7, 9])
    axes.legend(ncols=3, **_LEGEND_ABOVE)


def _draw_levels(axes: Axes, log: DriveLog) -> None:
    """Shade the medium level, and name the three levels on the right."""
    limits = log.level_limits
    axes.axhspan(limits.low_below, limits.high_from, color=_PALE, alpha=0.5, linewidth=0)
    edges = np.array([INDEX_SCALE[0], limits.low_below, limits.high_from, INDEX_SCALE[1]])
    names = axes.secondary_yaxis("right")
    names.set_ticks((edges[:-1] + edges[1:]) / 2, LEVELS)
    names.tick_params(length=0)
    names.spines["right"].set_visible(False)


def _draw_self_reports(axes: Axes, log: DriveLog) -> None:
    """Draw each rating of engagement as a dot, with a bar over the time that it rates."""
    rated = [prompt for prompt in log.journal.prompts if "engagement" in prompt.ratings]
    if not rated:
        return
    ratings = [prompt.ratings["engagement"] for prompt in rated]
    ends_s = np.array([log.time_s(prompt.asked) for prompt in rated])
    starts_s = ends_s - [prompt.covers_s for prompt in rated]
    axes.hlines(ratings, starts_s, ends_s, color=_GREEN, linewidth=3, alpha=0.6)
    axes.plot(ends_s, ratings, "o", color=_GREEN, label="self-report", zorder=4, clip_on=False)


def _draw_trial_brackets(axes: Axes, tables: DriveTables) -> None:
    log = tables.log
    for trial, (start_s, end_s) in zip(log.journal.trials, tables.trial_spans, strict=True):
        axes.plot([start_s, start_s, end_s, end_s], [9.5, 9.8, 9.8, 9.5], color=_GREY, linewidth=1)
        has_room = (end_s - start_s) / max(log.duration_s, 1.0) > 0.15
        name = f"Trial {trial.number} {shortened(trial.condition)}" if has_room else trial.number
        axes.text((start_s + end_s) / 2, 9.9, str(name), ha="center", va="bottom", clip_on=True)


def _draw_behavior(axes: Axes, tables: DriveTables) -> None:
    rows = tables.timeline
    lanes = {"robot": rows["behavior"]}
    if _was_ever_not_adapting(tables):
        lanes["if adapting"] = rows["shadow_behavior"].where(rows["behavior"].notna())
    colours: dict[Any, str] = dict(_BEHAVIOR_COLOURS)
    held = "held for a rating"
    if rows["is_held"].any():
        colours[held] = _GREY
    for lane, behaviors in enumerate(lanes.values()):
        _draw_lane(axes, lane, behaviors.mask(rows["is_held"], held), colours)

    names = list(lanes)
    for kind, symbol in (("speech", "|"), ("marker", "v")):
        times_s = tables.events["time_s"][tables.events["kind"] == kind]
        if len(times_s):
            axes.plot(times_s, [len(names)] * len(times_s), symbol, color=_INK, markersize=7)
            names.append(kind)
    _label_lanes(axes, "Behaviour", names, colours)


def _draw_speed(axes: Axes, tables: DriveTables) -> None:
    _draw_asked_and_allowed(axes, tables, "linear_mps", "Forward speed (m/s)")
    axes.legend(ncols=2, **_LEGEND_ABOVE)


def _draw_turning(axes: Axes, tables: DriveTables) -> None:
    _draw_asked_and_allowed(axes, tables, "angular_radps", "Turning (rad/s)")


def _draw_asked_and_allowed(axes: Axes, tables: DriveTables, quantity: str, title: str) -> None:
    rows = _thinned(tables.timeline)
    asked = rows[f"asked_{quantity}"]
    allowed = rows[f"allowed_{quantity}"]
    axes.fill_between(rows["time_s"], asked, color=_GREY, alpha=0.35, linewidth=0, label="asked")
    axes.plot(rows["time_s"], allowed, color=_BLUE, linewidth=1.2, label="allowed")
    axes.set_title(title)


def _draw_quality(axes: Axes, tables: DriveTables) -> None:
    columns = tables.timeline.filter(like=GOOD_SUFFIX)
    for lane, name in enumerate(columns):
        _draw_lane(axes, lane, columns[name], {True: _PALE, False: _RED})
    channels = [name.removesuffix(GOOD_SUFFIX) for name in columns]
    _label_lanes(axes, "Signal quality", channels, {"good": _PALE, "unusable": _RED})


def _draw_lane(axes: Axes, lane: int, values: pd.Series, colours: dict[Any, str]) -> None:
    """Draw a column of the timeline as a band, with a bar for each run of one value."""
    bars: dict[Any, list[tuple[float, float]]] = {value: [] for value in colours}
    start_row = 0
    for value, run in groupby(values.astype(object).where(values.notna(), None)):
        row_count = len(list(run))
        if value in bars:
            bars[value].append((start_row * STEP_S, row_count * STEP_S))
        start_row += row_count
    for value, colour in colours.items():
        axes.broken_barh(bars[value], (lane - 0.38, 0.76), color=colour, linewidth=0)


def _label_lanes(axes: Axes, title: str, names: list[str], legend: dict[str, str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set(title=title, ylim=(len(names) - 0.4, -0.6))  # the first lane is at the top
    patches = [Patch(color=colour, label=label) for label, colour in legend.items()]
    axes.legend(handles=patches, ncols=len(patches), handlelength=1.0, **_LEGEND_ABOVE)


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    stride = 1 + len(rows) // _MOST_POINTS
    return rows.iloc[::stride]


def _path_chart(tables: DriveTables) -> Markup | None:
    """The robot's path from above, or None if the robot gave no position."""
    rows = tables.timeline
    if rows["x_m"].isna().all():
        return None
    world = tables.log.last(WorldStatus)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        if world:
            _draw_room(axes, world)
        _draw_path(axes, rows)
        axes.set(xlabel="x (m)", ylabel="y (m)")
        axes.set_aspect("equal", adjustable="box" if world else "datalim")
        axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1))

    return chart(draw, "The robot's path, coloured by its behaviour", height_in=4.2)


def _draw_path(axes: Axes, rows: pd.DataFrame) -> None:
    # A line breaks at NaN, so the jump of a reset is not drawn as driving.
    is_driven_to = np.hypot(rows["x_m"].diff(), rows["y_m"].diff()) < JUMP_M
    positions = rows[["x_m", "y_m"]].where(is_driven_to)
    for name in _MOVING_BEHAVIORS:
        is_in_behavior = rows["behavior"] == name
        if is_in_behavior.any():
            # Each stretch gets one more point, to meet the stretch that follows it.
            part = positions.where(is_in_behavior | is_in_behavior.shift(fill_value=False))
            colour = _BEHAVIOR_COLOURS[name]
            axes.plot(part["x_m"], part["y_m"], color=colour, linewidth=2, label=name)
    was_moving = rows["behavior"].shift().isin(_MOVING_BEHAVIORS)
    stops = positions[(rows["behavior"] == "stop") & was_moving]
    axes.plot(stops["x_m"], stops["y_m"], "X", color=_RED, markersize=9, label="stop")
    start = rows[["x_m", "y_m"]].dropna().iloc[0]
    axes.plot(start["x_m"], start["y_m"], "o", color=_INK, markerfacecolor="white", label="start")


def _draw_room(axes: Axes, world: WorldStatus) -> None:
    for x1, y1, x2, y2 in world.walls:
        axes.plot([x1, x2], [y1, y2], color=_INK, linewidth=1.5)
    left, bottom, right, top = world.drop_zone
    zone = Rectangle(
        (left, bottom), right - left, top - bottom, color=_GREEN, alpha=0.2, label="drop zone"
    )
    axes.add_patch(zone)
    axes.plot(*np.transpose(world.cans), "s", color=_GREEN, markersize=5, label="cans at the end")
