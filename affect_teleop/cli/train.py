"""`affect-teleop train`: fit a model to labelled recordings."""

import argparse
import sys

from affect_teleop.cli.training_options import (
    labels_paths,
    training_data,
    training_options,
)


def run(arguments: argparse.Namespace) -> None:
    from affect_teleop.models.model_file import check_replaceable, save_model
    from affect_teleop.models.training.fit import fit_model
    from affect_teleop.study.outputs import Origin

    options = training_options(arguments)
    check_replaceable(arguments.output)
    origin = Origin(labels=labels_paths(arguments))
    model = fit_model(training_data(arguments), options)
    with origin.writing(arguments.output) as draft:
        save_model(model, draft)
    print(f"wrote {arguments.output}: {model.summary}", file=sys.stderr)
    if arguments.rules:
        print(model.predictor.rules())
