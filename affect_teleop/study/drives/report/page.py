"""One self-contained page about a drive."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from affect_teleop.pages.page import number, write_page
from affect_teleop.signals.sources.status import SourceStatus
from affect_teleop.study.drives.log import STEP_S, DriveLog
from affect_teleop.study.drives.report.charts import clock, path_chart, timeline_chart
from affect_teleop.study.drives.summary import BEHAVIORS, Summary
from affect_teleop.study.drives.timeline import GOOD_SUFFIX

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
