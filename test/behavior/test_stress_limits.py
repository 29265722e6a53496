"""Whose limits decide that stress is high: the publisher's own, or else the settings'."""

import math

import pytest

from affect_teleop.behavior.operator_state import Stress, StressLimits
from affect_teleop.behavior.settings import PolicySettings

MODELS = StressLimits(above=0.62, below=0.57)


def states(*stretches, is_high=False, **settings):
    """Whether stress is high after each stretch of seconds, probability and limits sent with it."""
    stress, now_s, found = Stress(PolicySettings(**settings), is_high=is_high), 0, []
    for seconds, probability, limits in stretches:
        for _ in range(seconds):
            now_s += 1
            if limits:
                stress.observe_limits(now_s, limits)
            stress.observe(now_s, probability)
        found.append(stress.is_high)
    return found


def test_a_models_own_limits_begin_and_end_its_alarm():
    story = (60, 0.61), (10, 0.65), (1, 0.65), (60, 0.58), (11, 0.55)
    assert states(*((*each, MODELS) for each in story)) == [False, False, True, True, False]


def test_limits_that_the_user_has_changed_outrank_a_models():
    assert states((11, 0.5, MODELS), stress_above=0.4, stress_below=0.3) == [True]


def test_a_publisher_that_states_no_limits_has_those_of_the_settings():
    story = (60, 0.79), (11, 0.81), (60, 0.71), (11, 0.69)
    assert states(*((*each, None) for each in story)) == [False, True, True, False]


def test_the_limits_of_a_model_that_has_gone_do_not_apply_to_the_next_publisher():
    assert states((20, 0.3, MODELS), (60, 0.65, None), (11, 0.85, None)) == [False, False, True]


def test_a_restarted_arbiter_stays_cautious_though_the_limits_reach_it_late():
    assert states((5, 0.65, None), (60, 0.65, MODELS), is_high=True) == [True, True]


def test_a_restarted_model_and_lost_messages_neither_end_nor_delay_the_alarm():
    lossy = [(1, 0.65, MODELS), (2, 0.65, None)] * 4
    assert states(*lossy, (20, math.nan, None), *lossy)[7:] == [True] * 10


@pytest.mark.parametrize("limits", [(0.3, 0.6), (2.0, 1.5), (math.nan, 0.5), (0.5, -1.0)])
def test_impossible_limits_are_ignored(limits):
    stated = StressLimits(*limits)
    assert states((20, 0.6, stated), (11, 0.85, stated), (11, 0.6, stated)) == [False, True, False]
