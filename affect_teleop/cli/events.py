"""`affect-teleop events`: a row for each beat, pulse, skin response, blink or ejection."""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace

from affect_teleop.cli.feature_options import feature_settings
from affect_teleop.cli.recording_options import print_notes, read_options
from affect_teleop.features.catalog import EVENT_KINDS, FEATURES


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.features.detections import find_events
    from affect_teleop.readers.read import read_recording
    from affect_teleop.signals.csv_text import csv_text
    from affect_teleop.signals.recording import parse_span

    kind, settings = arguments.kind, feature_settings(arguments)
    span_s = parse_span(arguments.plot_span) if arguments.plot_span else None
    channels, helpers = FEATURES[EVENT_KINDS[kind].feature].channels, EVENT_KINDS[kind].helped_by
    options = replace(read_options(arguments, channels + helpers), optional=helpers)
    recording = read_recording(arguments.recording, options)
    found = find_events(recording, kind, settings)
    if arguments.plot:
        from affect_teleop.features.plot import write_plot

        marks = {kind: found.times_s}
        write_plot(arguments.plot, recording, channels, marks, found.rejections, span_s)

    columns = {"time_s": found.times_s} | found.columns
    rows = zip(*(values.round(6).tolist() for values in columns.values()), strict=True)
    sys.stdout.write(csv_text(list(columns), rows))
    rejected_s: dict[str, float] = defaultdict(float)
    for each in found.rejections:
        rejected_s[f"{each.channel}: {each.reason}"] += each.until_s - each.from_s
    notes = [f"rejected for {seconds:.0f} s: {why}" for why, seconds in rejected_s.items()]
    print_notes([*recording.notes, *notes])
