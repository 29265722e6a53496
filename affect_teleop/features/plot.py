"""Draws signals with the events that were found in them and the stretches that were rejected."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affect_teleop.features.catalog import EVENT_KINDS, FEATURES
from affect_teleop.features.detections import Rejection
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats, Recording
from affect_teleop.storage import write_private

_SHADES = ("orange", "purple", "green", "grey", "cyan", "brown", "olive", "pink")
_COLUMNS = 3000  # more than the picture has pixels


def write_plot(
    path: Path,
    recording: Recording,
    channels: Sequence[str],
    events_s: Mapping[str, Floats],
    rejections: Sequence[Rejection],
    span_s: tuple[float, float] | None = None,
) -> None:
    """Write a picture with a panel for each channel. The file's ending chooses the format."""
    figure = Figure(figsize=(14, 1 + 2 * len(channels)), layout="constrained")
    figure.suptitle(recording.name + " (synthetic)" * recording.is_synthetic, parse_math=False)
    panels = figure.subplots(len(channels), sharex=True, squeeze=False)[:, 0]
    from_s, until_s = span_s or (0.0, max(recording.signals[name].end_s for name in channels))
    reasons = list(dict.fromkeys(each.reason for each in rejections))
    for channel, axes in zip(channels, panels, strict=True):
        times_s, values = recording.signals[channel].between(from_s, until_s)
        axes.plot(*_outline(times_s, values), color="tab:blue", linewidth=0.6)
        unit = CHANNELS[channel].unit
        axes.set_ylabel(f"{channel} ({unit})" if unit else channel)
        for kind, marks_s in events_s.items():
            if FEATURES[EVENT_KINDS[kind].feature].channels[0] == channel and len(times_s):
                shown_s = marks_s[(from_s <= marks_s) & (marks_s < until_s)]
                heights = np.interp(shown_s, times_s, values)
                label = f"{len(shown_s)} {kind}"
                axes.plot(shown_s, heights, ".", color="tab:red", markersize=5, label=label)
        own = [each for each in rejections if each.channel == channel]
        _shade(axes, [r for r in own if r.until_s > from_s and r.from_s < until_s], reasons)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncol=6, frameon=False)
    panels[-1].set(xlabel="time (s)", xlim=(from_s, max(until_s, from_s + 1)))
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower())
    write_private(path, picture.getvalue())


def _outline(times_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The extremes of each column of the picture, which look the same as millions of samples."""
    if len(values) <= 4 * _COLUMNS:
        return times_s, values
    starts = np.arange(0, len(values), len(values) // _COLUMNS)
    extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return times_s[starts].repeat(2), np.column_stack(extremes).ravel()


def _shade(axes: Axes, rejections: Sequence[Rejection], reasons: Sequence[str]) -> None:
    for place, reason in enumerate(reasons):
        spans = [(r.from_s, r.until_s - r.from_s) for r in rejections if r.reason == reason]
        if spans:
            axes.broken_barh(
                spans,
                (0, 1),
                transform=axes.get_xaxis_transform(),
                facecolor=_SHADES[place % len(_SHADES)],
                alpha=0.3,
                label=reason,
            )
