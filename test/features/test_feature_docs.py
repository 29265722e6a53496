"""docs/features.md stays in step with the code."""

import re
from pathlib import Path

from affect_teleop.features.catalog import EVENT_KINDS, FEATURES
from affect_teleop.features.settings import FeatureSettings
from affect_teleop.settings import flatten

PAGE = (Path(__file__).parents[2] / "docs" / "features.md").read_text(encoding="utf-8")


def test_every_feature_is_defined_with_its_unit_window_and_rate():
    rows = re.findall(r"^\| `(\S+)` \| ([^|]+) \| (\d+) \| (\S+) \| [^|]+ \|$", PAGE, re.MULTILINE)
    documented = {
        name.replace("<m>", muscle): (unit, float(window_s), float(rate_hz.replace("any", "0")))
        for name, unit, window_s, rate_hz in rows
        for muscle in ("corrugator", "zygomaticus", "trapezius")
    }
    assert documented == {
        name: (each.unit, each.min_window_s, each.min_rate_hz) for name, each in FEATURES.items()
    }


def test_every_setting_and_event_column_is_named():
    columns = [column for kind in EVENT_KINDS.values() for column in kind.columns]
    names = [*flatten(FeatureSettings()), *EVENT_KINDS, *columns]
    assert [name for name in names if f"`{name}`" not in PAGE] == []


def test_the_python_example_runs():
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})
