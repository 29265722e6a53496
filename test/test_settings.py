import argparse
from dataclasses import dataclass, field

import pytest

from affect_teleop.cli.setting_options import add_setting_options, settings_from_options
from affect_teleop.errors import UserError, require
from affect_teleop.settings import (
    Settings,
    flatten,
    setting,
    spell,
    spelling,
    updated,
    with_assignments,
)


@dataclass(frozen=True)
class Inner(Settings):
    limit_s: float = setting(1.0, "a limit", bounds=(0.1, 5), unset=0)


@dataclass(frozen=True)
class Outer(Settings):
    channels: tuple[str, ...] = setting((), "some names")
    is_on: bool = setting(True, "a switch")
    side: str = setting("left", "a side", choices=("left", "right"))
    count: int = setting(2, "how many", bounds=(1, float("inf")))
    inner: Inner = Inner()
    plugins: dict[str, Settings] = field(default_factory=lambda: {"theirs": Inner()})

    def check(self):
        require(self.is_on or self.side == "left", "the right side must be on")


def test_dotted_names_reach_sections_and_whole_numbers_serve_as_floats():
    settings = updated(Outer(), {"inner.limit_s": 3, "channels": "a", "theirs.limit_s": 0})
    assert flatten(settings) == flatten(Outer()) | {
        "channels": ["a"],
        "inner.limit_s": 3.0,
        "theirs.limit_s": 0.0,
    }


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"inner.limit": 2.0}, "did you mean inner.limit_s"),
        ({"inner.limit_s": float("nan")}, "finite number"),
        ({"inner.limit_s": True}, "must be a number"),
        ({"theirs.limit_s": 0.05}, "^theirs.limit_s must be from 0.1 to 5, not 0.05"),
        ({"count": 0}, "count must be 1 or more"),
        ({"side": "rigth"}, "did you mean right"),
        ({"is_on": "no"}, "true or false"),
        ({"is_on": False, "side": "right"}, "must be on"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, message):
    with pytest.raises(UserError, match=message):
        updated(Outer(), values)


def test_typed_assignments_take_each_settings_own_type():
    typed = ["channels=1, b", "count = 7", "side=RIGHT", "is_on=Yes"]
    assert with_assignments(Outer(), typed) == Outer(("1", "b"), True, "right", 7)
    with pytest.raises(UserError, match="count must be a whole number"):
        with_assignments(Outer(), ["count=2.5"])


def test_options_are_made_from_the_fields():
    parser = argparse.ArgumentParser()
    add_setting_options(parser, Outer(), ["channels", "count"])
    assert "how many (default: 2)" in parser.format_help()
    arguments = parser.parse_args(["--channel", "a", "--channel", "b", "--count", "3"])
    assert settings_from_options(arguments, Outer()) == Outer(("a", "b"), count=3)


def test_a_setting_is_spelled_as_the_user_started_the_program():
    with spelling("option"):
        assert spell("sensor_port", "X") == "--sensor-port X"
        with spelling("launch"):
            assert spell("channels", "eda=1") == "channels:=eda=1"
        assert spell("channels", "eda=1") == "--channel eda=1"
    assert spell("rate", 100) == "rate=100"
