"""docs/features.md stays in step with the code."""

import re
from pathlib import Path

from affect_teleop.features.catalog import EVENT_KINDS, FEATURES
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.settings import flatten

PAGE = (Path(__file__).parents[2] / "docs" / "features.md").read_text(encoding="utf-8")
ROWS = [
    [cell.strip() for cell in line.split("|")[1:-1]]
    for line in PAGE.splitlines()
    if re.match(r"\| ?`", line)
]


def test_every_feature_is_defined_with_its_unit_window_and_rate():
    documented = {
        name.replace("<m>", muscle): (unit, float(window_s), float(rate_hz.replace("any", "0")))
        for names, unit, window_s, rate_hz, _ in (row for row in ROWS if len(row) == 5)
        for name in re.findall(r"`(\S+)`", names)
        for muscle in ("corrugator", "zygomaticus", "trapezius")
    }
    assert documented == {
        name: (each.unit, each.min_window_s, each.min_rate_hz) for name, each in FEATURES.items()
    }


def test_every_setting_is_listed_with_its_default():
    def as_typed(value):
        numbers = value if isinstance(value, list) else [value]
        return ",".join(f"{number:g}" for number in numbers) or "none"

    documented = {row[0].strip("`"): row[1] for row in ROWS if len(row) == 3}
    assert documented == {
        name: as_typed(value) for name, value in flatten(FeatureSettings()).items()
    }


def test_every_kind_of_event_and_its_columns_are_named():
    columns = [column for kind in EVENT_KINDS.values() for column in kind.columns]
    assert [name for name in [*EVENT_KINDS, *columns] if f"`{name}`" not in PAGE] == []
