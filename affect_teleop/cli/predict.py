"""`affect-teleop predict`: the estimates that a live run would give over a recording."""

import argparse
import sys
from collections import Counter

from affect_teleop.cli.recording_options import print_notes, read_options
from affect_teleop.cli.training_options import EXPLAINING_COLUMNS

_COLUMNS = ("time_s", "value", "index", "level", "confidence")


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.models.baseline import check_baseline, default_baseline
    from affect_teleop.models.estimator import Estimator
    from affect_teleop.models.model_file import load_model
    from affect_teleop.readers.read import read_recording
    from affect_teleop.signals.csv_text import csv_text
    from affect_teleop.signals.recording import parse_span

    span_s = parse_span(arguments.baseline) if arguments.baseline else None
    model = load_model(arguments.model)
    wanted = model.predictor.inputs.open_engine().channels  # with those that only judge quality
    recording = read_recording(arguments.recording, read_options(arguments, wanted))
    model.check_channels(recording.signals, recording.name)
    notes = [*recording.notes, *filter(None, [model.caveat])]
    if lacking := [name for name in model.channels if name not in recording.signals]:
        notes.append(f"estimating without {', '.join(lacking)}, which the model also uses")
    if span_s is None:
        span_s = default_baseline(recording)
        if model.predictor.needs_baseline and recording.baseline_s is None:
            notes.append(f"taking the first {span_s[1]:g} s as rest; --baseline A:B names another")
    elif model.predictor.needs_baseline:
        check_baseline(span_s, recording, min(model.windows_s))

    estimates = list(Estimator(model, span_s).play(recording))
    columns = _COLUMNS + (EXPLAINING_COLUMNS if arguments.explain else ())
    rows = (
        vars(each) | {"time_s": round(each.time_s), "drivers": " ".join(each.drivers)}
        for each in estimates
    )
    sys.stdout.write(csv_text(columns, ([row[name] for name in columns] for row in rows)))
    reasons = Counter(each.reason for each in estimates if each.level == "unknown")
    print_notes(notes + [f"unknown for {count} s: {why}" for why, count in reasons.most_common(5)])
