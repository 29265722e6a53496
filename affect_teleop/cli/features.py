"""`affect-teleop features`: a row of features for each window of a recording."""

import argparse
import sys
from collections import defaultdict
from typing import TYPE_CHECKING

from affect_teleop.cli.feature_options import PUBLISHED_WINDOW_S, feature_settings
from affect_teleop.cli.recording_options import print_notes, read_options
from affect_teleop.errors import require
from affect_teleop.features.catalog import EVENT_KINDS, FEATURES, features_of

if TYPE_CHECKING:
    from affect_teleop.features.table import FeatureTable

_NAMED_AT_MOST = 3


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.features.api import play
    from affect_teleop.features.detections import Watcher
    from affect_teleop.features.engine import FeatureEngine
    from affect_teleop.features.table import joined
    from affect_teleop.models.baseline import check_baseline, resting_values
    from affect_teleop.models.learner import MeanInputs
    from affect_teleop.readers.read import read_recording
    from affect_teleop.signals.csv_text import csv_text
    from affect_teleop.signals.recording import parse_span

    settings = feature_settings(arguments)
    baseline_s, span_s = (
        parse_span(text) if text else None for text in (arguments.baseline, arguments.plot_span)
    )
    recording = read_recording(arguments.recording, read_options(arguments))
    names = features_of(recording.signals)
    require(
        bool(names),
        f"{recording.name} has no channel that gives features: name one with --channel NAME=LABEL",
    )
    window_s = arguments.window
    if window_s is None:
        window_s = max(1, min(PUBLISHED_WINDOW_S, int(recording.end_s)))
    if baseline_s:
        check_baseline(baseline_s, recording, window_s)
    engine = FeatureEngine([window_s], arguments.step, names, settings)
    watcher = Watcher(engine)
    table = joined(list(play(recording, engine))).since(window_s)
    require(
        len(table.times_s) > 0,
        f"no window of {window_s:g} s ends on a step of {arguments.step:g} s within "
        f"{recording.name}, which lasts {recording.end_s:g} s: shorten --window or --step",
    )
    if arguments.plot:
        from affect_teleop.features.plot import write_plot

        gates = dict.fromkeys(gate for name in names for gate in FEATURES[name].gates)
        channels = list(dict.fromkeys(gate.split()[0] for gate in gates))
        kinds = [kind for kind, about in EVENT_KINDS.items() if about.feature in names]
        marks = {kind: watcher.detections(kind).times_s for kind in kinds}
        write_plot(arguments.plot, recording, channels, marks, watcher.rejections(gates), span_s)

    values = table.values
    if baseline_s:
        inputs = MeanInputs(tuple(names), (window_s,))
        values = values - resting_values(table.times_s, values, inputs, baseline_s)
    rows = zip(table.times_s.round(6).tolist(), values[:, 0], strict=True)
    sys.stdout.write(csv_text(["time_s", *names], ([end_s, *row.tolist()] for end_s, row in rows)))
    print_notes([*recording.notes, *_why_missing(table)])


def _why_missing(table: "FeatureTable") -> list[str]:
    """A line for each reason that is the commonest of some features."""
    by_reason = defaultdict(list)
    for place, name in enumerate(table.features):
        reason, share = table.commonest_reason(0, place)
        if reason:
            by_reason[reason].append((name, share))
    lines = []
    for reason, affected in by_reason.items():
        names = ", ".join(name for name, _ in affected[:_NAMED_AT_MOST])
        if len(affected) > _NAMED_AT_MOST:
            names += f" and {len(affected) - _NAMED_AT_MOST} more"
        share = sum(share for _, share in affected) / len(affected)
        lines.append(f"{names}: empty in {max(share, 0.01):.0%} of rows ({reason})")
    return lines
