import numpy as np
import pytest

from affect_teleop.study.verdict import Score, judge

RATINGS = np.array([2.0, 8, 3, 7, 1, 9, 4, 6, 2, 8, 3, 7])
OWN_MEANS = np.full(12, 5.0)


def verdict(estimates, ratings=RATINGS, other_people=0):
    headline, paragraphs = judge(Score(ratings, estimates, OWN_MEANS, "rounds", other_people))
    return f"{headline}. {' '.join(paragraphs)}"


def test_a_clear_gain_is_called_one_and_given_in_points():
    words = verdict(RATINGS + 0.5)
    assert words.startswith("Your model beats guessing")
    assert "by 0.5 points" in words
    assert "misses by 2.5" in words


def test_a_gain_from_one_lucky_round_is_not():
    assert "may be luck" in verdict(np.array([2.0, *OWN_MEANS[1:]]))


@pytest.mark.parametrize("estimates", [OWN_MEANS, 10 - RATINGS, np.full(12, np.nan)])
def test_no_gain_is_said_plainly(estimates):
    assert verdict(estimates).startswith("Your model does not beat guessing")


def test_the_advice_fits_the_cause():
    assert "12 rounds gave no estimate" in verdict(np.full(12, np.nan))
    assert "more of the scale" in verdict(OWN_MEANS, ratings=5 + RATINGS % 2)
    assert "more of the scale" not in verdict(OWN_MEANS)
    assert "more people" not in verdict(OWN_MEANS, other_people=10)
