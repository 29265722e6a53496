"""Publishers with IDs, as on Kilted, and with only message numbers, as on Jazzy."""

import pytest

from affect_teleop.nodes.publishers import Turns


def is_mixed_after_each(messages, has_ids):
    turns = Turns()
    for tick, (publisher, number) in enumerate(messages):
        turns.observe(tick / 10, publisher if has_ids else None, number)
        yield turns.is_mixed(tick / 10)


def counting(publisher, numbers):
    return [(publisher, number) for number in numbers]


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("head_start", [0, 1, 2, 500])
def test_two_that_take_turns_are_mixed_until_one_has_been_alone_for_a_while(has_ids, head_start):
    both = [each for n in range(1, 20) for each in ((b"a", n + head_start), (b"b", n))]
    mixed = list(is_mixed_after_each(both + counting(b"b", range(20, 60)), has_ids))
    assert all(mixed[4:60])
    assert not mixed[-1]


@pytest.mark.parametrize("has_ids", [True, False])
def test_restarts_and_lost_messages_are_no_mix(has_ids):
    messages = counting(b"a", [1, 2, 5, 6, 9]) + counting(b"b", range(1, 30)) + counting(b"c", [1])
    assert not any(is_mixed_after_each(messages, has_ids))
