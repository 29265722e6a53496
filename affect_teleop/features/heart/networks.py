"""The small networks that judge candidate beats. scripts/beat_training makes their weights."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from affect_teleop.signals.recording import Floats

BUNDLED = Path(__file__).with_suffix(".json")


@dataclass(frozen=True)
class Network:
    layers: tuple[tuple[Floats, Floats], ...]  # weights and biases, with rectifiers between

    def judge(self, rows: Floats) -> tuple[Floats, Floats]:
        """For each row, the log odds of a beat, and the last hidden layer that they came from."""
        for weights, biases in self.layers[:-1]:
            rows = np.maximum(rows @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return (rows @ weights + biases)[:, 0], rows


@cache
def load_networks(path: Path) -> tuple[Network, ...]:
    return tuple(
        Network(tuple((np.array(weights), np.array(biases)) for weights, biases in layers))
        for layers in json.loads(path.read_text())["networks"]
    )
