"""Publishers that rclpy does not name, as on Jazzy."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.behavior.emergency_stop import NumberedSenders, may_have_left


class Topic:
    def __init__(self, *present):
        self.present, self.holders = set(present), set()
        self._sent, self._senders = Counter(), NumberedSenders()

    def send(self, publisher, is_held, *, is_lost=False):
        """Gives whether the stop is held afterwards."""
        self.present.add(publisher)
        self._sent[publisher] += 1
        if not is_lost:
            name = self._senders.name(self._sent[publisher], is_held, self.present)
            if is_held:
                self.holders.add(name)
            else:
                others = self.holders - {name}
                self.holders = {each for each in others if not may_have_left(each, self.present)}
        return bool(self.holders)


def test_a_stream_of_false_never_releases_anothers_single_true():
    topic = Topic("wall", "desk")
    topic.send("wall", True)
    assert all(topic.send("desk", False) for _ in range(50))
    assert not topic.send("wall", False)


def test_a_lone_publisher_releases_its_stop_even_after_lost_messages():
    topic = Topic()
    topic.send("wall", True)
    topic.send("wall", False, is_lost=True)
    assert not topic.send("wall", False)


def test_a_visitor_releases_only_the_stop_of_one_who_has_left():
    topic = Topic()
    topic.send("wall", True)
    for visitor in ("first", "second"):
        assert topic.send(visitor, False)
        topic.present.remove(visitor)
    topic.present.remove("wall")
    assert not topic.send("third", False)


@given(st.lists(st.tuples(st.sampled_from(["wall", "desk", "door"]), st.booleans()), max_size=30))
def test_no_order_of_messages_releases_a_stop_that_is_held(messages):
    topic, held = Topic("wall", "desk", "door"), {}
    for publisher, is_held in messages:
        held[publisher] = is_held
        assert topic.send(publisher, is_held) >= any(held.values())
    for publisher in sorted(topic.present) * 3:
        topic.send(publisher, False)
    assert not topic.holders


@pytest.mark.parametrize("seed", range(20))
def test_repeating_buttons_hold_the_stop_while_one_is_pressed_and_then_release_it(seed):
    chance = random.Random(seed)
    every_ticks = {name: chance.choice([1, 2, 5]) for name in ("wall", "desk", "door")}
    topic, pressed, told = Topic(*every_ticks), set(), set()
    for tick in range(600):
        if tick % 30 == 20:
            pressed ^= {chance.choice(list(every_ticks))}
        for name in chance.sample(list(every_ticks), 3):
            if tick % every_ticks[name] == 0:
                told = told | {name} if name in pressed else told - {name}
                assert topic.send(name, name in pressed) >= bool(told)
        if tick % 30 == 0:  # each has spoken twice since the last change
            assert bool(topic.holders) == bool(pressed)
