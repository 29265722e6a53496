"""Models as versioned JSON. Loading runs no code from the file, and checks all of it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from affect_teleop.errors import UserError, require
from affect_teleop.models import methods
from affect_teleop.models.concordance import LEAST_SKILL
from affect_teleop.models.model import Model, Provenance
from affect_teleop.models.stored import expect, finite_array, text
from affect_teleop.models.target import Target
from affect_teleop.models.training.options import TrainingOptions
from affect_teleop.storage import write_private

FORMAT = "affect_teleop model"
VERSION = 1
BUNDLED = {
    name: Path(__file__).parent / "bundled" / f"{name}.json" for name in ("starter", "synthetic")
}
_LARGEST_MB = 100
_DAMAGE = (AttributeError, ArithmeticError, LookupError, TypeError, UserError, ValueError)


def save_model(model: Model, path: Path) -> None:
    parts = {
        "format": FORMAT,
        "version": VERSION,
        "method": model.method,
        "target": model.target,
        "scale": model.scale,
        "higher_is": model.higher_is,
        "caveat": model.caveat,
        "cadence_s": model.cadence_s,
        "channels": model.channels,
        "features": model.features,
        "windows_s": model.windows_s,
        "trained_on": asdict(model.trained_on),
    }
    lines = [f'"{name}": {json.dumps(part, ensure_ascii=False)}' for name, part in parts.items()]
    fitted = json.dumps(model.predictor.to_json(), separators=(",", ":"), allow_nan=False)
    write_private(path, "{\n" + ",\n".join([*lines, f'"fitted": {fitted}']) + "\n}\n")


def check_replaceable(path: Path) -> None:
    """A slip of the hand must not put a model in place of labels, a recording or a manifest."""
    require(not path.is_dir(), f"{path} is a folder: name a file in it")
    if path.is_file():
        with path.open("rb") as file:
            opening = file.read(100)
        is_damaged_model = path.suffix.lower() == ".json" and not opening.startswith(b"{")
        require(
            not opening or FORMAT.encode() in opening or is_damaged_model,
            f"{path} exists and is not a model: choose another name",
        )


def load_model(name_or_path: str | Path) -> Model:
    """A model file, or the bundled `starter` or `synthetic`."""
    path = BUNDLED.get(str(name_or_path)) or Path(name_or_path).expanduser()
    parts = _read(path)
    try:
        return _model(parts)
    except _DAMAGE as error:
        damage = f"{error} is missing" if isinstance(error, KeyError) else f"{error!s:.120}"
        raise UserError(f"{path} is damaged ({damage}): restore it, or train again") from error


def _read(path: Path) -> dict[str, Any]:
    require(
        path.is_file(),
        f"there is no model file {path}: make one with affect-teleop train, "
        f"or name the bundled {' or '.join(BUNDLED)}",
    )
    foreign = f"{path} is not a model file, or is cut off: make one with affect-teleop train"
    require(path.stat().st_size <= _LARGEST_MB * 1e6, f"{foreign} (it is over {_LARGEST_MB} MB)")
    try:
        parts = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(foreign) from error
    require(isinstance(parts, dict) and parts.get("format") == FORMAT, foreign)
    version = parts.get("version")
    require(
        not isinstance(version, int | float) or version <= VERSION,
        f"{path} has format version {version}, newer than the {VERSION} that this release reads: "
        "update affect_teleop",
    )
    return dict(parts)


def _migrate_calibration(calibration: dict[str, Any]) -> None:
    """Release 0.1.0 stored no alarm, and raised the curve's top to 0.9 to pass a limit of 0.8.

    Without skill only the top was raised, and it is lowered to its neighbour. With skill the whole
    curve was stretched by a factor that was not stored, so the curve and its limits both stay.
    """
    chances = calibration["probability"]["chances"]
    if chances[-1] == 0.9 and len(chances) > 1 and calibration["skill"] < LEAST_SKILL:
        chances[-1] = chances[-2]
    calibration["alarm"] = {"above": 0.8, "below": 0.7} if chances[-1] > 0.8 else None


def _model(parts: dict[str, Any]) -> Model:
    expect(parts["version"] == VERSION, "its version is unknown")
    if "alarm" not in parts["fitted"]["calibration"]:
        _migrate_calibration(parts["fitted"]["calibration"])
    options = TrainingOptions(text(parts["method"]), cadence_s=int(parts["cadence_s"]))
    low, high = finite_array(parts["scale"], 2).tolist()
    origin = parts["trained_on"]
    model = Model(
        Target(text(parts["target"]), (low, high), parts["higher_is"]),
        options.method,
        methods.load(options.method, parts["fitted"]),
        Provenance(
            tuple(map(text, origin["sources"])),
            int(origin["people"]),
            int(origin["epochs"]),
            origin["person"] and text(origin["person"]),
            bool(origin["is_synthetic"]),
        ),
        options.cadence_s,
    )
    stated = tuple(parts["features"]), tuple(parts["windows_s"])
    expect(stated == (model.features, model.windows_s), "its features are not the fitted ones")
    model.predictor.inputs.open_engine()
    return model
