"""Train the bundled `starter` model on two public sets of wrist signals."""

import argparse
from dataclasses import replace
from pathlib import Path

from affect_teleop.models.bundled import BUNDLED
from affect_teleop.models.model import Model
from affect_teleop.models.model_file import save_model
from affect_teleop.models.training.fit import train
from affect_teleop.signals.labels import read_labels

LICENCE = "PhysioNet, Open Data Commons Attribution 1.0"
CREDITS = {
    "wearable_stress": "Hongn, Bosch, Prado, Ferrández and Bonomini, Wearable Device Dataset from "
    f"Induced Stress and Structured Exercise Sessions, doi:10.13026/he0v-tf17 ({LICENCE})",
    "noneeg": "Birjandtalab, Cogan, Baran Pouyan and Nourani, Non-EEG Dataset for Assessment of "
    f"Neurological Status, doi:10.13026/C26Q2Z ({LICENCE})",
}


def make(folder: Path) -> Model:
    """Train on the two sets in this folder, and credit them in the model."""
    first, *others = (read_labels(folder / name) for name in CREDITS)
    model = train(first, "demand", pool=others)
    return replace(model, trained_on=replace(model.trained_on, sources=tuple(CREDITS.values())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help=f"the folder that holds {' and '.join(CREDITS)}")
    save_model(make(parser.parse_args().sets), BUNDLED["starter"])
    BUNDLED["starter"].chmod(0o644)


if __name__ == "__main__":
    main()
