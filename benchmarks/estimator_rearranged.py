"""Recordings spliced so that the clock misleads, scored by models that never saw their person."""

from dataclasses import replace

from affect_teleop.models.evaluation.evaluate import Runner, score_folds
from affect_teleop.models.evaluation.folds import Fold
from affect_teleop.models.training.data import LabelledRecording
from affect_teleop.models.training.options import TrainingOptions
from support.models import looped, spliced

_LOOP_S = 1800
_GROUPS = 5


def reversed_stages(sitting):
    """The baseline, then the other rated stages from last to first."""
    now_s = int(sitting.baseline_s[1])
    spans_s, epochs = [(0, now_s)], []
    for epoch in reversed(_stages(sitting)):
        start_s, end_s = int(epoch.start_s), int(epoch.end_s)
        spans_s.append((start_s, end_s))
        epochs.append(replace(epoch, start_s=now_s, end_s=now_s + end_s - start_s))
        now_s = epochs[-1].end_s
    if epochs:
        yield _sitting(sitting, spliced(sitting.recording, spans_s), epochs)


def looped_stages(sitting):
    """The baseline, then again and again: itself, the longest later rest, or a task."""
    stages = _stages(sitting)
    hardest = max(epoch.ratings["demand"] for epoch in stages)
    tasks = [epoch for epoch in stages if epoch.ratings["demand"] == hardest]
    kinds = {
        "baseline": [epoch for epoch in sitting.epochs if epoch.condition == "baseline"],
        "later rest": [epoch for epoch in stages if epoch.ratings["demand"] == 0],
        "first task": [epoch for epoch in tasks if epoch.end_s - epoch.start_s >= 60][:1],
        "longest task": tasks,
    }
    start_s = int(sitting.baseline_s[1]) + 1
    for day, (kind, epochs) in enumerate(kinds.items(), start=1):
        if longest := max(epochs, key=lambda each: each.end_s - each.start_s, default=None):
            span_s = {"start_s": start_s, "end_s": start_s + _LOOP_S}
            epoch = replace(longest, day=day, condition=kind, **span_s)
            yield _sitting(sitting, looped(sitting, longest, _LOOP_S + 1), [epoch])


def shuffled(data, random):
    """Each person's ratings dealt anew among their epochs."""
    ratings = data.ratings.copy()
    for person in data.people:
        ratings[data.persons == person] = random.permutation(ratings[data.persons == person])
    pairs = zip(data.epochs, ratings, strict=True)
    return replace(data, epochs=tuple(replace(e, ratings={data.target.name: r}) for e, r in pairs))


def score_rearranged(data, rearrange):
    """The default method, trained on the true recordings of the other groups of people."""
    sittings = tuple(each for sitting in data.sittings for each in rearrange(sitting))
    epochs = tuple(epoch for sitting in sittings for epoch in sitting.epochs)
    testing = replace(data, sittings=sittings, epochs=epochs)
    folds = []
    for group in range(_GROUPS):
        people = data.people[group::_GROUPS]
        training = data.without(epoch for epoch in data.epochs if epoch.person in people)
        folds.append(Fold(None, training, testing, tuple(e for e in epochs if e.person in people)))
    return score_folds("person", data, folds, Runner(TrainingOptions()))


def _stages(sitting):
    return [e for e in sitting.epochs if "demand" in e.ratings and e.condition != "baseline"]


def _sitting(original, recording, epochs):
    return LabelledRecording(original.person, epochs[0].day, recording, epochs, original.baseline_s)
