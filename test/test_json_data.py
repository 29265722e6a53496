import json
from dataclasses import asdict, dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.json_data import WrongData, from_json
from affect_teleop.restart_state import RestartState


@dataclass(frozen=True)
class Rating:
    value: int | None
    span_s: tuple[float, float]


@dataclass(frozen=True)
class Journal:
    person: str
    ratings: list[Rating] = field(default_factory=list)
    flags: dict[str, bool] = field(default_factory=dict)


times = st.floats(allow_nan=False)
ratings = st.builds(Rating, st.none() | st.integers(), st.tuples(times, times))


@given(st.builds(Journal, st.text(), st.lists(ratings), st.dictionaries(st.text(), st.booleans())))
def test_what_was_written_is_read_back(journal):
    assert from_json(Journal, json.loads(json.dumps(asdict(journal)))) == journal


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "it must be a mapping"),
        ({}, "person is missing"),
        ({"person": "a", "ratings": [{"value": True, "span_s": [0, 1]}]}, "ratings.0.value must"),
        ({"person": "a", "ratings": [{"value": 1, "span_s": [0]}]}, "must have 2 items"),
        ({"person": "a", "flags": {"on": 1}}, "flags.on must be true or false"),
    ],
)
def test_wrong_data_is_named_by_its_place(data, message):
    with pytest.raises(WrongData, match=message):
        from_json(Journal, data)


def test_defaults_fill_gaps_unless_all_fields_are_needed():
    assert from_json(Journal, {"person": "a", "later": 1}) == Journal("a")
    with pytest.raises(WrongData, match="flags is missing"):
        from_json(Journal, {"person": "a"}, needs_all_fields=True)


def test_state_outlives_a_restart_and_damage_is_told_from_absence(tmp_path):
    first = RestartState(Journal, str(tmp_path), "journal")
    assert (first.previous, first.is_damaged) == (None, False)
    first.keep(Journal("a"))
    first.close()
    assert RestartState(Journal, str(tmp_path), "journal").previous == Journal("a")
    (tmp_path / "journal.json").write_text("{")
    damaged = RestartState(Journal, str(tmp_path), "journal")
    assert (damaged.previous, damaged.is_damaged) == (None, True)
