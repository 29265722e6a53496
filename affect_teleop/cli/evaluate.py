"""`affect-teleop evaluate`: score a method on people, days or epochs that it never saw."""

import argparse
import json
import sys

from affect_teleop.cli.recording_options import print_notes
from affect_teleop.cli.training_options import (
    labels_paths,
    training_data,
    training_options,
)
from affect_teleop.errors import require


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.models.evaluation import summary
    from affect_teleop.models.evaluation.evaluate import evaluate_data
    from affect_teleop.study.outputs import Origin

    options = training_options(arguments)
    require(arguments.jobs is None or arguments.jobs >= 1, "--jobs must be 1 or more")
    if page := arguments.report:
        require(
            not page.exists() or (page.is_file() and page.suffix.lower() in (".html", ".htm")),
            f"{page} exists and is no HTML file: give --report a name such as report.html",
        )
    tested = [arguments.test] if arguments.test else []
    origin = Origin(labels=[*labels_paths(arguments), *tested])
    data = training_data(arguments)
    held_out = arguments.protocol or training_data(_for_test_set(arguments), "--test-scale")
    evaluation = evaluate_data(
        data,
        held_out,
        options,
        offline=arguments.offline,
        jobs=arguments.jobs,
        shows_progress=sys.stderr.isatty(),
    )
    print_notes(evaluation.notes)
    if arguments.json:
        print(json.dumps(summary.as_json(evaluation), indent=2))
    else:
        print(summary.as_text(evaluation))
    if page:
        from affect_teleop.models.evaluation.report import write_report

        with origin.writing(page) as draft:
            write_report(evaluation, draft)
        print(f"wrote {page}", file=sys.stderr)


def _for_test_set(arguments: argparse.Namespace) -> argparse.Namespace:
    changes = {
        "labels": arguments.test,
        "pool": [],
        "scale": arguments.test_scale,
        "channel": arguments.test_channel or arguments.channel,
        "unit": arguments.test_unit or arguments.unit,
    }
    return argparse.Namespace(**vars(arguments) | changes)
