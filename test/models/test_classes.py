"""The one rule for which class a rating is in."""

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.levels import LEVELS, LevelLimits, level_of
from affect_teleop.models.classes import UNKNOWN_CLASS, RatingClasses
from affect_teleop.models.target import Target

NINE = Target("engagement", (1, 9), "engaged")


@pytest.mark.parametrize(
    ("ratings", "is_graded", "cuts"),
    [
        ((1, 9), False, [5]),
        ((1, 3, 9), False, [2, 6]),
        ((4, 5, 6), True, [3.5, 6.5]),
        ((1, 3, 5, 9), True, [3.5, 6.5]),
    ],
)
def test_only_a_few_ratings_that_reach_both_ends_are_codes(ratings, is_graded, cuts):
    classes = RatingClasses(NINE, ratings)
    assert (classes.is_graded, classes.cuts.tolist()) == (is_graded, cuts)


def test_classes_and_levels_change_at_the_same_values():
    values, classes = np.array([1, 3.49, 3.5, 6.49, 6.5, 9]), RatingClasses(NINE, (2, 8))
    named = [level_of(value) for value in values]
    assert named == ["low", "low", "medium", "medium", "high", "high"]
    assert [LEVELS[index] for index in classes.of(values)] == named
    assert [LEVELS[index] for index in classes.levels_of(values)] == named
    assert (level_of(np.nan), classes.of(np.array([np.nan]))[0]) == ("unknown", UNKNOWN_CLASS)


def test_a_rating_near_its_persons_mean_is_on_neither_side():
    ratings, people = np.array([1.0, 2, 3, 7, 8, 9]), np.array(list("aaabbb"))
    assert RatingClasses(NINE, ratings).sides(ratings, people).tolist() == [-1, 0, 1, -1, 0, 1]


@pytest.mark.parametrize("limits", [(1.0, 5.0), (5.0, 5.0), (7.0, 4.0), (3.0, 10.0)])
def test_limits_that_would_lose_a_level_are_refused(limits):
    with pytest.raises(UserError, match="must be"):
        LevelLimits(*limits)
