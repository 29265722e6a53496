"""The models that come with the package. `scripts/make_<name>_model.py` trains each of them."""

from pathlib import Path

BUNDLED = {name: Path(__file__).with_name(f"{name}.json") for name in ("starter", "synthetic")}
