from collections import Counter
from statistics import mean

import pytest

from affect_teleop.errors import UserError
from affect_teleop.study.games import CONDITIONS
from affect_teleop.study.protocol import PlannedEpoch, length_minutes, load_protocol, schedule


def aims(epochs):
    return [CONDITIONS[epoch.condition].aim for epoch in epochs]


@pytest.mark.parametrize(("name", "length"), [("default", 25), ("paper", 60)])
def test_bundled_protocols_have_their_length_and_every_condition(name, length):
    protocol = load_protocol(name)
    for epochs in protocol.sessions:
        assert length_minutes(protocol.baseline_s, epochs, 5) == pytest.approx(length, rel=0.05)
        assert len(epochs) >= 12
    assert {epoch.condition for each in protocol.sessions for epoch in each} == set(CONDITIONS)


@pytest.mark.parametrize("name", ["default", "paper"])
@pytest.mark.parametrize(("place", "day"), [(0, 1), (1, 1), (5, 2), (19, 6)])
def test_no_aim_comes_earlier_than_another(name, place, day):
    protocol = load_protocol(name)
    epochs = schedule(protocol, place, day)
    assert Counter(epochs) in map(Counter, protocol.sessions)
    assert epochs == schedule(protocol, place, day)
    for aim in set(aims(epochs)):
        positions = [n for n, each in enumerate(aims(epochs)) if each == aim]
        assert mean(positions) == (len(epochs) - 1) / 2


def test_over_people_every_position_sees_the_same_aims():
    orders = [aims(schedule(load_protocol("default"), place, 1)) for place in range(7)]
    expected = Counter(boredom=2, engagement=2, frustration=2, anxiety=1)
    assert all(Counter(position) == expected for position in zip(*orders, strict=True))


def test_the_papers_games_alternate_by_day_and_by_person():
    def game(place, day):
        return schedule(load_protocol("paper"), place, day)[0].condition.partition("-")[0]

    assert [game(0, day) for day in range(1, 7)] == ["anagrams", "pong"] * 3
    assert game(1, 1) == "pong"


def test_a_single_session_needs_no_inner_list(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("sittings:\r\n- {condition: Pong-Slow, duration_s: 60, count: 2}", "utf-8-sig")
    assert load_protocol(str(path)).sessions == [[PlannedEpoch("pong-slow", 60)] * 2]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "must hold settings"),
        ("sittings: [", "mine.yaml"),
        ("version: 2\nnew_thing: 1", "version 2"),
        ("baseline: 60", "did you mean baseline_s"),
        ("questions: [boredom]", "must include engagement"),
        ("sittings: []", "list of epochs"),
        ("sittings: [{condition: pong-slo}]", "did you mean pong-slow"),
        ("sittings: [{condition: pong-slow, duration_s: 3 min}]", "must be a number"),
        ("sittings: [{condition: pong-slow, count: 1000000000}]", "from 1 to 200"),
        ("sittings: [{condition: pong-slow, count: 200}, {condition: pong-slow}]", "at most 200"),
        ("sittings: [{duration_s: 60}]", "needs a condition"),
    ],
)
def test_a_faulty_protocol_is_refused_with_its_cause(tmp_path, content, complaint):
    path = tmp_path / "mine.yaml"
    path.write_text(content)
    with pytest.raises(UserError, match=complaint):
        load_protocol(str(path))
