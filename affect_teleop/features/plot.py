"""Draws signals with the events that were found in them and the stretches that were rejected."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affect_teleop import palette
from affect_teleop.features.catalog import EVENT_KINDS, FEATURES
from affect_teleop.features.detections import Rejection
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.recording import Floats, Recording, Span
from affect_teleop.storage import write_private

_SHADES = (palette.AMBER, palette.PURPLE, palette.GREEN, palette.MUTED, palette.SKY, palette.RED)
_HATCHES = (None, "//", "..")  # these tell reasons apart once the shades have run out
_COLUMNS = 3000  # this is more than the picture has pixels


def write_plot(
    path: Path,
    recording: Recording,
    channels: Sequence[str],
    events_s: Mapping[str, Floats],
    rejections: Sequence[Rejection],
    span_s: Span | None = None,
) -> None:
    """Write a picture with a panel for each channel. The file's ending chooses the format.

    `events_s` holds the times of the events by kind. Without `span_s`, all of the time is drawn.
    """
    figure = Figure(figsize=(14, 1 + 2 * len(channels)), layout="constrained")
    title = f"{recording.name} (synthetic)" if recording.is_synthetic else recording.name
    figure.suptitle(title, parse_math=False)
    panels = figure.subplots(len(channels), sharex=True, squeeze=False)[:, 0]
    from_s, until_s = span_s or (0.0, max(recording.signals[name].end_s for name in channels))
    reasons = list(dict.fromkeys(each.reason for each in rejections))
    visible = [each for each in rejections if each.until_s > from_s and each.from_s < until_s]
    for channel, axes in zip(channels, panels, strict=True):
        times_s, values = recording.signals[channel].between(from_s, until_s)
        axes.plot(*_outline(times_s, values), color=palette.as_hex(palette.BLUE), linewidth=0.6)
        unit = CHANNELS[channel].unit
        axes.set_ylabel(f"{channel} ({unit})" if unit else channel)
        for kind, all_s in events_s.items():
            if FEATURES[EVENT_KINDS[kind].feature].channels[0] == channel and len(times_s):
                shown_s = all_s[(from_s <= all_s) & (all_s < until_s)]
                _mark(axes, kind, shown_s, np.interp(shown_s, times_s, values))
        _shade(axes, [each for each in visible if each.channel == channel], reasons)
        handles, _ = axes.get_legend_handles_labels()
        if handles:
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncol=4, frameon=False)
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


def _mark(axes: Axes, kind: str, times_s: Floats, heights: Floats) -> None:
    label = f"{len(times_s)} {kind}"
    axes.plot(times_s, heights, ".", color=palette.as_hex(palette.RED), markersize=5, label=label)


def _shade(axes: Axes, rejections: Sequence[Rejection], reasons: Sequence[str]) -> None:
    """Shade the rejected stretches. A reason has the same look in every panel."""
    for place, reason in enumerate(reasons):
        spans = [
            (each.from_s, each.until_s - each.from_s)
            for each in rejections
            if each.reason == reason
        ]
        if spans:
            hatch, shade = divmod(place, len(_SHADES))
            axes.broken_barh(
                spans,
                (0, 1),
                transform=axes.get_xaxis_transform(),
                facecolor=palette.as_hex(_SHADES[shade]),
                hatch=_HATCHES[hatch % len(_HATCHES)],
                alpha=0.3,
                label=reason,
            )
