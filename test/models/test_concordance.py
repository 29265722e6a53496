"""Whether estimates beat guessing."""

import numpy as np
import pytest

from affect_teleop.models.concordance import (
    CHANCE,
    TUNED_FACTOR,
    Comparison,
    concordance,
    shortfall,
)

ALONE = np.zeros(14)


@pytest.mark.parametrize(("people", "most"), [(1, 0.07), (6, 0.025)])
def test_luck_seldom_passes(people, most):
    random, person_of_epoch = np.random.default_rng(0), np.arange(people).repeat(14)
    draws = (
        (random.random(len(person_of_epoch)), random.integers(1, 10, len(person_of_epoch)))
        for _ in range(300)
    )
    assert np.mean([concordance(*draw, person_of_epoch) > CHANCE for draw in draws]) < most


def test_one_short_session_can_beat_chance():
    ratings = np.array([2, 2, 3, 3, 4, 5, 5, 5, 6, 6, 7, 8, 8, 9])
    estimates = np.array([4, 2, 5, 3, 6, 3.5, 5.5, 7, 4.5, 6.5, 8, 5.2, 7.5, 6.8])
    assert concordance(estimates, ratings, ALONE) == pytest.approx(0.8, abs=0.03)
    assert concordance(-estimates, ratings, ALONE) == CHANCE


def test_a_few_ratings_prove_nothing_but_can_agree():
    parts = np.arange(4.0), np.array([0, 0, 1, 1]), ALONE[:4]
    assert (concordance(*parts), concordance(*parts, z_threshold_factor=0)) == (CHANCE, 1)


@pytest.mark.parametrize(("people", "epochs"), [(1, 6), (2, 4), (3, 3), (5, 2)])
def test_a_small_study_that_is_put_in_perfect_order_beats_chance(people, epochs):
    order, person_of_epoch = np.tile(np.arange(epochs), people), np.arange(people).repeat(epochs)
    assert (
        concordance(
            order * 1.0, order // (epochs / 2), person_of_epoch, z_threshold_factor=TUNED_FACTOR
        )
        == 1
    )


def test_telling_people_apart_does_not_count():
    person_of_epoch = np.arange(10).repeat(4)
    assert (
        concordance(person_of_epoch * 1.0, person_of_epoch + np.arange(40) % 2 / 2, person_of_epoch)
        == CHANCE
    )


@pytest.mark.parametrize(
    ("share", "accuracy", "error", "words"),
    [
        (0.54, (0.9, 0.5), (1, 2), "no better than luck"),
        (0.8, (0.5, 0.5), (1, 2), "not clearly above the 0.50"),
        (0.8, (0.9, 0.5), (2, 2), "the error is 2.00 against 2.00"),
    ],
)
def test_failing_any_one_test_is_not_beating_guessing(share, accuracy, error, words):
    figures = {"accuracy": Comparison(*accuracy), "error": Comparison(*error)}
    assert words in shortfall("stress", share, **figures)


def test_passing_them_all_is():
    assert shortfall("stress", 0.55, accuracy=Comparison(0.6, 0.5), error=Comparison(1, 2)) == ""
