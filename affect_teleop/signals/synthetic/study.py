"""Writes a study of synthetic people, in a folder that is laid out as calibration leaves one."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from affect_teleop.signals.labels import LABELS_FILE, STUDY_MANIFEST, Epoch, write_labels
from affect_teleop.signals.recording import RECORDING_MANIFEST, Floats
from affect_teleop.signals.synthetic import (
    BASELINE_S,
    REST_INDEX,
    WEARABLE_CHANNELS,
    SyntheticOperator,
)
from affect_teleop.storage import VERSION, write_private

_ENGAGEMENT_BY_CONDITION = {"dull": 2.0, "moderate": 5.0, "absorbing": 8.0}
_SETTLING_S = 6.0  # each condition starts this long before its rated epoch


def write_synthetic_study(
    folder: Path,
    people: int = 4,
    seed: int = 0,
    channels: Sequence[str] = WEARABLE_CHANNELS,
    *,
    days: int = 1,
    epochs: int = 6,
    epoch_s: float = 60.0,
    baseline_s: float = BASELINE_S[1],
) -> Path:
    """Write recordings and ratings, and give the path of `labels.csv`.

    Person `S01` is the synthetic operator of that seed, `S02` that of the next, and so on. Each
    day has a baseline, and then the conditions in a shuffled order, so the clock tells nothing.
    """
    random = np.random.default_rng(seed)
    starts_s = baseline_s + _SETTLING_S + np.arange(epochs) * (epoch_s + _SETTLING_S)
    rows: list[Epoch] = []
    for number, day in product(range(people), range(1, days + 1)):
        person = f"S{number + 1:02}"
        recording = folder / "recordings" / person / f"day{day}"
        conditions = random.permutation(np.resize(list(_ENGAGEMENT_BY_CONDITION), epochs)).tolist()
        indices = np.array([REST_INDEX, *(_ENGAGEMENT_BY_CONDITION[name] for name in conditions)])
        curve = partial(_step_curve, starts_s - _SETTLING_S, indices)
        operator = SyntheticOperator(seed + number, curve, channels)
        _write_recording(recording, operator.read(starts_s[-1] + epoch_s), baseline_s)

        rows.append(Epoch(person, day, recording, 0.0, baseline_s, "baseline"))
        for name, start_s in zip(conditions, starts_s.tolist(), strict=True):
            ratings = _ratings(_ENGAGEMENT_BY_CONDITION[name], random)
            rows.append(Epoch(person, day, recording, start_s, start_s + epoch_s, name, ratings))
    manifest = {"format": "affect_teleop study", "version": VERSION, "synthetic": True}
    write_private(folder / STUDY_MANIFEST, json.dumps(manifest))
    write_labels(folder / LABELS_FILE, rows)
    return folder / LABELS_FILE


def _step_curve(changes_s: Floats, indices: Floats, times_s: Floats) -> Floats:
    return indices[np.searchsorted(changes_s, times_s, side="right")]


def _ratings(engagement: float, random: np.random.Generator) -> dict[str, float]:
    """What a person would answer, in whole numbers from 1 to 9 and with some noise."""
    felt = {
        "engagement": engagement,
        "anxiety": 1 + 0.6 * engagement,
        "boredom": 10 - engagement,
        "frustration": 1.5 + 0.4 * engagement,
        "anger": 1 + 0.2 * engagement,
    }
    return {
        name: float(np.clip(round(random.normal(value, 0.4)), 1, 9)) for name, value in felt.items()
    }


def _write_recording(
    folder: Path, samples: dict[str, tuple[Floats, Floats]], baseline_s: float
) -> None:
    for channel, (times_s, values) in samples.items():
        lines = map("{:.10g},{:.6g}\n".format, times_s.tolist(), values.tolist())
        write_private(folder / f"{channel}.csv", f"time_s,{channel}\n{''.join(lines)}")
    manifest = {"version": VERSION, "synthetic": True, "baseline_s": [0.0, baseline_s]}
    write_private(folder / RECORDING_MANIFEST, json.dumps(manifest))
