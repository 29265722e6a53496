"""Train the bundled `synthetic` model, which the demo uses, on people other than the demo's."""

import tempfile
from pathlib import Path

from affect_teleop.models.bundled import BUNDLED
from affect_teleop.models.model import Model
from affect_teleop.models.model_file import save_model
from affect_teleop.models.training.fit import train
from affect_teleop.signals.labels import read_labels
from affect_teleop.signals.synthetic.study import write_synthetic_study

FIRST_SEED = 100  # the demo's operator has seed 0


def make() -> Model:
    """Write a synthetic study, and train on it."""
    with tempfile.TemporaryDirectory() as scratch:
        # Short epochs teach the model to react within seconds.
        labels = write_synthetic_study(
            Path(scratch) / "synthetic people", people=16, seed=FIRST_SEED, epochs=15, epoch_s=20
        )
        return train(read_labels(labels), "engagement")


def main() -> None:
    save_model(make(), BUNDLED["synthetic"])
    BUNDLED["synthetic"].chmod(0o644)


if __name__ == "__main__":
    main()
