"""What a sensor that comes off, shifts or breaks does to the estimates, as Markdown tables.

    python benchmarks/estimator_sensors.py DATA [TABLE ...] [--model FILE]

DATA holds affect/ and signals/wrist_pulse. A model file takes the place of the bundled starter.
"""

import argparse
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from estimator import SCALES
from feature_faults import SENSORS, faults

from affect_teleop.models.model_file import load_model
from affect_teleop.models.scoring import Scorer
from affect_teleop.models.training.fit import fit_model
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.readers.options import ReadOptions
from affect_teleop.signals.labels import read_labels
from affect_teleop.signals.synthetic import LAB_CHANNELS
from affect_teleop.signals.synthetic.study import write_synthetic_study

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from support.models import changed
from support.wear import COVERED, all_is_well, rested_s, resting, taken_off, with_gain

DURATION_S = 600
SETS = {  # the folder, a rated column, and what the recordings do not say
    "wearable_stress": ("affect", "demand", {}),
    "stress_predict": ("affect", "demand", {}),
    "cogwear": ("affect", "demand", {}),
    "wrist_pulse": ("signals", "demand", {}),
    "noneeg": ("affect", "demand", {}),
    "drivedb": ("affect", "demand", {"channels": {"eda": "foot GSR"}}),
    "esports": ("affect", "mental_load", {"units": {"eda": "ohm"}}),
    "mouse_stress": (
        "affect",
        "demand",
        {"channels": {"eda": "dryness"}, "units": {"eda": "kohm"}},
    ),
}


@cache
def load(folder, name):
    parent, target, options = SETS[name]
    labels = read_labels(folder / parent / name)
    return load_training_data(
        labels, target, scale=SCALES.get(target), read_options=ReadOptions(**options)
    )


@cache
def for_strangers(folder, name, method):
    """Each sitting, with a model that was trained on the other half of the people."""
    data, pairs = load(folder, name), []
    for strangers in (data.sittings[0::2], data.sittings[1::2]):
        held_out = [epoch for sitting in strangers for epoch in sitting.epochs]
        model = fit_model(data.without(held_out), TrainingOptions(method))
        pairs += [(sitting, model) for sitting in strangers]
    return pairs


def mean_share(pairs, spoil):
    """`spoil(sitting)` gives a recording, and the time from which its estimates count."""
    shares = []
    for sitting, model in pairs:
        recording, from_s = spoil(sitting)
        shares.append(all_is_well(model, recording, sitting.baseline_s, from_s))
    return f"{100 * np.mean(shares):.1f} %"


def at_rest(sitting):
    return resting(sitting, DURATION_S), rested_s(sitting)


def gained(channel, gain, sitting):
    recording, from_s = at_rest(sitting)
    return with_gain(recording, channel, gain, from_s), from_s


def broken(channel, fault, sitting):
    recording, from_s = at_rest(sitting)
    signal = recording.signals.get(channel)
    if signal is None:
        return recording, from_s
    good = signal.between(from_s, np.inf)[1]
    bad = faults(good, signal.rate_hz, SENSORS[channel][2])[fault]
    return changed(recording, [channel], lambda t, v: np.append(v[t < from_s], bad)), from_s


def wear(folder, starter):
    """Estimates that are high or medium, over ten minutes, in the people of wearable_stress."""
    sittings = load(folder, "wearable_stress").sittings
    (covered,) = (each.recording for each in sittings if each.person == COVERED)

    def off(is_in_task, sitting):
        tasks = [e for e in sitting.epochs if e.ratings["demand"] and e.end_s - e.start_s > 60]
        at_s = int(tasks[0].end_s) - 10 if is_in_task else rested_s(sitting)
        offset_s = 100 + 100 * sittings.index(sitting)
        return taken_off(sitting.recording, at_s, DURATION_S, covered, offset_s), at_s

    cases = {
        "taken off after the baseline": partial(off, False),
        "taken off during a task": partial(off, True),
        "at rest": at_rest,
        "at rest, pulse wave halved": partial(gained, "ppg", 0.5),
        "at rest, pulse wave doubled": partial(gained, "ppg", 2),
        "at rest, skin conductance halved": partial(gained, "eda", 0.5),
        "at rest, skin conductance doubled": partial(gained, "eda", 2),
    }
    columns = {"`starter`": [(each, starter) for each in sittings]}
    for method in ("forest", "tree", "svm"):
        columns[f"`{method}`"] = for_strangers(folder, "wearable_stress", method)
    yield "The band is", *columns
    for title, spoil in cases.items():
        yield title, *(mean_share(pairs, spoil) for pairs in columns.values())


def known(folder, starter):
    """The share of the labelled time in which the starter gives an estimate."""
    yield "Set", "Recordings", "Known", "Unknown as not worn"
    inputs = starter.predictor.inputs
    for name in SETS:
        sittings, reasons = load(folder, name).sittings, []
        for sitting in sittings:
            scorer = Scorer(starter.predictor, None)
            scorer.restore(sitting.baseline(inputs))
            said = scorer.read(sitting.table(inputs)).reasons
            for epoch in sitting.epochs:
                reasons += [
                    said[row] for row in sitting.rows_in(inputs, epoch.start_s, epoch.end_s)
                ]
        shares = np.mean([(not reason, "not worn" in reason) for reason in reasons], axis=0)
        yield name, len(sittings), *(f"{100 * share:.1f} %" for share in shares)


def broken_sensors(folder, starter):
    """Estimates that are high or medium in resting strangers, with one sensor broken."""
    kinds = ("Hum", "White", "Pink", "Drift", "Pops", "Top tenth clipped")
    yield "Channel", "People", "Method", "Sound", *kinds
    wrists = {m: for_strangers(folder, "wearable_stress", m)[::2] for m in ("forest", "tree")}
    drivers, laboratory = for_strangers(folder, "drivedb", "forest"), synthetic_strangers()
    for channel, people, method, pairs in (
        ("eda", "wearable_stress", "forest", wrists["forest"]),
        ("hr", "wearable_stress", "forest", wrists["forest"]),
        ("ppg", "wearable_stress", "forest", wrists["forest"]),
        ("temp", "wearable_stress", "tree", wrists["tree"]),
        ("resp", "drivedb", "forest", drivers),
        ("emg_trapezius", "synthetic", "forest", laboratory),
    ):
        spoils = [at_rest, *(partial(broken, channel, kind) for kind in kinds)]
        yield f"`{channel}`", people, f"`{method}`", *(mean_share(pairs, each) for each in spoils)


def synthetic_strangers():
    """No real set has raw EMG."""
    with tempfile.TemporaryDirectory() as scratch:
        labels = write_synthetic_study(Path(scratch), people=6, seed=1, channels=LAB_CHANNELS)
        data = load_training_data(read_labels(labels), "engagement")
    strangers = data.sittings[:2]
    held_out = [epoch for sitting in strangers for epoch in sitting.epochs]
    model = fit_model(data.without(held_out), TrainingOptions())
    return [(sitting, model) for sitting in strangers]


TABLES = {table.__name__: table for table in (wear, known, broken_sensors)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--model", default="starter")
    arguments = parser.parse_args()
    for table in [TABLES[name] for name in arguments.tables or TABLES]:
        rows = table(arguments.folder, load_model(arguments.model))
        header = next(rows)
        print(f"\n{table.__doc__}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for row in rows:
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
