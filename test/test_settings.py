from dataclasses import dataclass

import pytest

from affect_teleop.errors import UserError, require
from affect_teleop.settings import flatten, updated


@dataclass(frozen=True)
class Inner:
    limit_s: float = 1.0

    def __post_init__(self):
        require(self.limit_s > 0, "limit_s must be above 0")


@dataclass(frozen=True)
class Outer:
    names: tuple[str, ...] = ()
    is_on: bool = True
    inner: Inner = Inner()


def test_dotted_names_reach_nested_settings_and_whole_numbers_serve_as_floats():
    settings = updated(Outer(), {"inner.limit_s": 3, "names": "a"})
    assert flatten(settings) == {"names": ["a"], "is_on": True, "inner.limit_s": 3.0}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"inner.limit": 2.0}, "did you mean inner.limit_s"),
        ({"inner.limit_s": float("nan")}, "finite number"),
        ({"inner.limit_s": True}, "must be a number"),
        ({"inner.limit_s": -1}, "above 0"),
        ({"is_on": "no"}, "true or false"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, message):
    with pytest.raises(UserError, match=message):
        updated(Outer(), values)
