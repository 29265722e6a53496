import numpy as np
import pytest

from affect_teleop.models.concordance import CHANCE, TUNED_RIGOUR, skill

ALONE = np.zeros(14)


@pytest.mark.parametrize(("people", "most"), [(1, 0.07), (6, 0.025)])
def test_luck_seldom_passes_for_skill(people, most):
    random, persons = np.random.default_rng(0), np.arange(people).repeat(14)
    draws = (
        (random.random(len(persons)), random.integers(1, 10, len(persons))) for _ in range(300)
    )
    assert np.mean([skill(*draw, persons) > CHANCE for draw in draws]) < most


def test_one_short_sitting_can_show_skill():
    ratings = np.array([2, 2, 3, 3, 4, 5, 5, 5, 6, 6, 7, 8, 8, 9])
    estimates = np.array([4, 2, 5, 3, 6, 3.5, 5.5, 7, 4.5, 6.5, 8, 5.2, 7.5, 6.8])
    assert skill(estimates, ratings, ALONE) == pytest.approx(0.8, abs=0.03)
    assert skill(-estimates, ratings, ALONE) == CHANCE


def test_a_few_ratings_prove_nothing_but_can_agree():
    parts = np.arange(4.0), np.array([0, 0, 1, 1]), ALONE[:4]
    assert (skill(*parts), skill(*parts, rigour=0)) == (CHANCE, 1)


@pytest.mark.parametrize(("people", "epochs"), [(1, 6), (2, 4), (3, 3), (5, 2)])
def test_a_small_study_that_is_put_in_perfect_order_shows_skill(people, epochs):
    places, persons = np.tile(np.arange(epochs), people), np.arange(people).repeat(epochs)
    assert skill(places * 1.0, places // (epochs / 2), persons, rigour=TUNED_RIGOUR) == 1


def test_telling_people_apart_is_no_skill():
    persons = np.arange(10).repeat(4)
    assert skill(persons * 1.0, persons + np.arange(40) % 2 / 2, persons) == CHANCE
