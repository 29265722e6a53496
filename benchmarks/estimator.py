"""Every table of docs/estimator-results.md, as Markdown.

    python benchmarks/estimator.py AFFECT_FOLDER [TABLE ...]

The folder holds wearable_stress, noneeg, drivedb and esports, each with its labels.csv.
"""

import argparse
import sys
import time
from functools import cache
from itertools import permutations, product
from pathlib import Path

import numpy as np

from affect_teleop.models.estimator import Estimator
from affect_teleop.models.evaluation import summary
from affect_teleop.models.evaluation.evaluate import evaluate_data
from affect_teleop.models.evaluation.references import BASELINES
from affect_teleop.models.methods import METHODS
from affect_teleop.models.training.fit import fit_model
from affect_teleop.models.training.loading import load_training_data
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.readers.options import ReadOptions
from affect_teleop.signals.labels import read_labels

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from estimator_rearranged import looped_stages, reversed_stages, score_rearranged, shuffled

from support.models import estimates, spliced, with_gap

DEMAND_SETS = ("wearable_stress", "noneeg", "drivedb")
RATINGS = (("wearable_stress", "stress"), ("esports", "mental_load"))
SCALES = {"stress": (0, 10), "mental_load": (1, 5)}
READ_OPTIONS = {
    "drivedb": ReadOptions(channels={"eda": "foot GSR"}),
    "esports": ReadOptions(units={"eda": "ohm"}),
}
SVMS = [name for name in METHODS if name.startswith("svm")]


@cache
def load(folder, name, target="demand"):
    options = READ_OPTIONS.get(name, ReadOptions())
    return load_training_data(
        read_labels(folder / name), target, scale=SCALES.get(target), read_options=options
    )


@cache
def scored(folder, name, method="forest", target="demand", protocol="person", offline=False):
    data = load(folder, name, target)
    return evaluate_data(data, protocol, TrainingOptions(method), offline=offline)


def cell(evaluation, metric="balanced_accuracy", method=None):
    score = evaluation.scores[method or evaluation.method][metric]
    return f"{summary.figure_text(metric, score.value)} ({summary.interval_text(metric, score)})"


def baseline_rows(evaluations, metric):
    for name in BASELINES:
        yield summary.method_title(name), *(cell(each, metric, name) for each in evaluations)


def demand(folder):
    """Balanced accuracy on demand, leaving one person out."""
    yield "Method", *DEMAND_SETS
    for method in ("forest", "tree", "gini-tree"):
        evaluations = [scored(folder, name, method) for name in DEMAND_SETS]
        yield f"`{method}`", *map(cell, evaluations)
    yield from baseline_rows(evaluations, "balanced_accuracy")
    yield "windows scored", *(each.card.window_count for each in evaluations)


def alarms(folder):
    """The other metrics of forest on demand."""
    yield "Metric", *DEMAND_SETS
    for metric, (title, _) in summary.METRICS.items():
        if "accuracy" not in metric and metric != "mae":
            yield title, *(cell(scored(folder, name), metric) for name in DEMAND_SETS)


def transfer(folder):
    """Balanced accuracy when trained on one set and tested on another."""
    yield "Trained on", "Tested on", "`forest`", "`tree`", "clock from baseline"
    for trained, tested in permutations(DEMAND_SETS, 2):
        sets = load(folder, trained), load(folder, tested)
        forest, tree = (evaluate_data(*sets, TrainingOptions(each)) for each in ("forest", "tree"))
        yield trained, tested, cell(forest), cell(tree), cell(tree, method="clock_from_baseline")


def ratings(folder):
    """Mean absolute error of self-reports, leaving one epoch out."""
    yield "Method", *(f"{name}, `{target}`" for name, target in RATINGS)
    for method in ("forest", "tree", "gini-tree"):
        evaluations = [scored(folder, name, method, target, "epoch") for name, target in RATINGS]
        yield f"`{method}`", *(cell(each, "mae") for each in evaluations)
    yield from baseline_rows(evaluations, "mae")


def svms(folder):
    """Leaving one person out: balanced accuracy on demand, and the paper's accuracy on stress."""
    yield "Method", *DEMAND_SETS, "wearable_stress, `stress`"
    for offline, form in ((False, ""), (True, ", offline")):
        for method in SVMS:
            evaluations = [scored(folder, name, method, offline=offline) for name in DEMAND_SETS]
            stress = scored(folder, "wearable_stress", method, "stress", offline=offline)
            yield f"`{method}`{form}", *map(cell, evaluations), cell(stress, "two_class_accuracy")
        upper = stress.card.curves().uppers[-1] / stress.card.window_count
        majorities = (cell(each, method="majority") for each in evaluations)
        yield f"commoner class{form}", *majorities, f"{max(upper, 1 - upper):.3f}"


def order(folder):
    """Balanced accuracy when the test people's stages are spliced in reverse order."""
    evaluations = [score_rearranged(load(folder, name), reversed_stages) for name in DEMAND_SETS]
    yield "Method", *DEMAND_SETS
    for method in ("forest", "clock", "clock_from_baseline"):
        yield summary.method_title(method), *(cell(each, method=method) for each in evaluations)


def fading(folder):
    """With one stage looped for 30 minutes, the share of estimates that say the opposite."""
    yield "Set", "Looped", "Wrong", "In the last 10 min", "Unknown", "People over 15 %"
    for name in DEMAND_SETS:
        evaluation = score_rearranged(load(folder, name), looped_stages)
        for stage in ("baseline", "later rest", "first task", "longest task"):
            traces = [each for each in evaluation.card.traces if each.epoch.condition == stage]
            said = np.array([evaluation.truth.classes.of(each.values) for each in traces])
            is_wrong = said == 0 if "task" in stage else said > 0
            shares = is_wrong.mean(), is_wrong[:, -600:].mean(), (said < 0).mean()
            over = f"{(is_wrong.mean(axis=1) > 0.15).sum()} of {len(traces)}"
            yield name, stage, *(f"{100 * share:.0f} %" for share in shares), over


def causality(folder):
    """The first 1000 s of each recording of noneeg, alone and with 1000 s more."""
    data = load(folder, "noneeg")
    yield "Method", "Estimates compared", "Changed", "Reads motion"
    for method in ("forest", "tree", "svm-ccp-sts"):
        model = fit_model(data, TrainingOptions(method))
        pairs = []
        for sitting in data.sittings:
            cuts = [spliced(sitting.recording, [(0, end_s)]) for end_s in (1000, 2000)]
            short, long = (estimates(model, cut, sitting.baseline_s) for cut in cuts)
            pairs += zip(short, long, strict=False)
        changed = sum(repr(early) != repr(late) for early, late in pairs)
        yield f"`{method}`", len(pairs), changed, "yes" if "acc_x" in model.channels else "no"


def gaps(folder):
    """All signal lost at random times, against the unbroken run, over the next three minutes."""
    yield (
        "Gap",
        "Trials",
        "Over 2 points higher in the first 20 s",
        "At any time",
        "Seconds that are",
        "Seconds over 2 points lower",
        "Rest called medium or high: unbroken, after the gap",
    )
    random, trials = np.random.default_rng(0), {length_s: [] for length_s in (3, 10, 30, 60)}
    for name, half in product(("wearable_stress", "noneeg"), (0, 1)):
        data = load(folder, name)
        strangers = data.sittings[half::2]
        held_out = [epoch for sitting in strangers for epoch in sitting.epochs]
        model = fit_model(data.without(held_out), TrainingOptions())
        for sitting, length_s in product(strangers, trials):
            whole = indices(model, sitting.recording, sitting.baseline_s)
            is_rest = np.zeros(len(whole), dtype=bool)
            for epoch in sitting.epochs:
                is_rest[int(epoch.start_s) : int(epoch.end_s)] = epoch.ratings.get("demand") == 0
            for start_s in random.integers(int(sitting.baseline_s[1]) + 40, len(whole) - 260, 3):
                end_s = start_s + length_s
                recording = with_gap(spliced(sitting.recording, [(0, end_s + 180)]), start_s, end_s)
                broken = indices(model, recording, sitting.baseline_s)
                trials[length_s].append([each[end_s:][:178] for each in (whole, broken, is_rest)])
    for length_s, runs in trials.items():
        whole, broken, is_rest = np.array(runs).swapaxes(0, 1)
        is_over, is_under = broken - whole > 2, whole - broken > 2
        counts = is_over[:, :20].any(axis=1).sum(), is_over.any(axis=1).sum()
        shares = (f"{100 * each.mean():.1f} %" for each in (is_over, is_under))
        wrong = (f"{100 * np.mean(each[is_rest == 1] >= 3.5):.1f} %" for each in (whole, broken))
        yield f"{length_s} s", len(runs), *counts, *shares, ", ".join(wrong)


def indices(model, recording, baseline_s):
    return np.array([each.index for each in estimates(model, recording, baseline_s)])


def gate(folder):
    """How many models may drive: of those on the true ratings, and of 40 on shuffled ones."""
    methods, random = ("forest", "tree", "gini-tree", "svm"), np.random.default_rng(0)
    yield "Ratings", *(f"`{method}`" for method in methods)

    def row(title, sets):
        models = (
            [fit_model(each, TrainingOptions(m, starter=False)) for each in sets] for m in methods
        )
        return title, *(
            f"{sum(not m.knows_nothing for m in each)} of {len(sets)}" for each in models
        )

    yield row("true: the three sets' `demand`", [load(folder, name) for name in DEMAND_SETS])
    yield row("true: `stress`, `mental_load`", [load(folder, *each) for each in RATINGS])
    yield row("shuffled: noneeg", [shuffled(load(folder, "noneeg"), random) for _ in range(40)])
    esports = load(folder, *RATINGS[1])
    alone = [esports.only(person) for person in esports.people]
    yield row("true: one person of esports", alone)
    yield row("shuffled: one person of esports", [shuffled(each, random) for each in alone * 4])


def timed(work):
    """Its result, and the seconds it took of CPU and of the wall clock."""
    started = np.array([time.process_time(), time.perf_counter()])
    return work(), np.array([time.process_time(), time.perf_counter()]) - started


def speed(folder):
    """Reading the recordings and computing their features is included."""
    yield "Work", "CPU", "Wall clock"
    data, reading_s = timed(lambda: load.__wrapped__(folder, "wearable_stress"))
    model, fitting_s = timed(lambda: fit_model(data, TrainingOptions()))
    yield "Training `forest` on wearable_stress", *(f"{s:.1f} s" for s in reading_s + fitting_s)

    sitting, seconds = data.sittings[0], 1000
    estimator, from_s = Estimator(model, sitting.baseline_s), int(sitting.baseline_s[1]) + 1

    def step(start_s, end_s):
        for channel in set(model.channels) & set(sitting.recording.signals):
            estimator.push(channel, *sitting.recording.signals[channel].between(start_s, end_s))
        estimator.advance(end_s)

    step(0, from_s)
    _, live_s = timed(lambda: [step(at_s, at_s + 1) for at_s in range(from_s, from_s + seconds)])
    yield "One live estimate, from its samples", *(f"{1e3 * s / seconds:.2f} ms" for s in live_s)

    inputs, tracker = model.predictor.inputs, model.predictor.start()
    rows, rest = sitting.table(inputs).values[from_s:][:seconds, None], sitting.baseline(inputs)
    _, model_s = timed(lambda: [tracker.read(row, rest) for row in rows])
    yield "One live estimate, from its features", *(f"{1e3 * s / seconds:.2f} ms" for s in model_s)

    options = TrainingOptions("svm-ccp-sts")
    _, search_s = timed(
        lambda: evaluate_data(load.__wrapped__(folder, "noneeg"), "person", options)
    )
    yield "Nested search of `svm-ccp-sts` on noneeg", *(f"{s:.1f} s" for s in search_s)


TABLES = {
    table.__name__: table
    for table in (
        demand,
        alarms,
        transfer,
        ratings,
        svms,
        order,
        fading,
        causality,
        gaps,
        gate,
        speed,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    arguments = parser.parse_args()
    for table in [TABLES[name] for name in arguments.tables or TABLES]:
        rows = table(arguments.folder)
        header = next(rows)
        print(f"\n{table.__doc__}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for row in rows:
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
