"""CPU time to train on a labels file, and of one live estimate with and without its features."""

import argparse
import time
from pathlib import Path

import numpy as np

from affect_teleop.models.estimator import Estimator
from affect_teleop.models.loading import load_training_data
from affect_teleop.models.training import fit_model
from affect_teleop.models.training_options import TrainingOptions
from affect_teleop.signals.labels import read_labels

SECONDS = 500


def median_ms(step, arguments):
    durations_s = []
    for argument in arguments:
        start_s = time.thread_time()
        step(argument)
        durations_s.append(time.thread_time() - start_s)
    return 1000 * np.median(durations_s)


def measure(labels, target, method):
    start_s = time.process_time()
    data = load_training_data(read_labels(labels), target)
    model = fit_model(data, TrainingOptions(method))
    training_s = time.process_time() - start_s

    sitting, inputs = data.sittings[0], model.predictor.inputs
    tracker, baseline = model.predictor.start(), sitting.baseline(inputs)
    rows = sitting.table(inputs).values[sitting.runs(inputs)[1]][:SECONDS, None]
    model_ms = median_ms(lambda row: tracker.read(row, baseline), rows)

    estimator = Estimator(model, sitting.baseline_s)

    def live_second(end_s):
        for name in model.channels:
            estimator.push(name, *sitting.recording.signals[name].between(end_s - 1, end_s))
        estimator.advance(end_s)

    rested_s = int(sitting.baseline_s[1])
    median_ms(live_second, range(1, rested_s))
    live_ms = median_ms(live_second, range(rested_s, rested_s + SECONDS))
    print(
        f"{method}: training {training_s:.1f} s, an estimate {model_ms:.2f} ms, "
        f"with its features {live_ms:.2f} ms"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--target", default="demand")
    arguments = parser.parse_args()
    for name in ("forest", "tree"):
        measure(arguments.labels, arguments.target, name)
