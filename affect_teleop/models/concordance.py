"""Whether estimates of held-out ratings beat guessing.

`shortfall` is the one verdict, which `evaluate` and `calibrate` print. A model must pass its first
test, that of concordance, before it may set a robot's speed.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use, so a live run never loads `scipy.stats`
from numpy.typing import NDArray

from affect_teleop.signals.recording import Floats

CHANCE = 0.5
LEAST_CONCORDANCE = 0.55

# Luck passes this z score once in 20 times.
_Z_THRESHOLD = 1.645
# When people are held out in turn, each one's ratings also shape the estimates of the others, which
# can double the variance.
_SEVERAL_PEOPLE_FACTOR = 2**0.5
# A method that chose its settings on the same held-out estimates is flattered by them.
TUNED_FACTOR = 1.25
# A pilot study has too few ratings to pass the raised thresholds, however well its model does. From
# this concordance up, the plain threshold is enough.
_CLEAR_CONCORDANCE = 0.75

_Group = tuple[Floats, Floats]  # one person's estimates and ratings


def concordance(
    estimates: Floats, ratings: Floats, people: NDArray[Any], *, z_threshold_factor: float = 1.0
) -> float:
    """The share of differently rated pairs of epochs that the estimates put in the right order.

    Pairs are taken within a person where there are any, because telling people apart says nothing
    about their states. The result is `CHANCE` if luck could explain the share. With 14 ratings of
    one person, it takes a rank correlation of 0.46 to rule luck out, and four ratings never can.

    Parameters
    ----------
    estimates, ratings, people
        One item for each epoch.
    z_threshold_factor
        Multiplies the z score that rules out luck, as `TUNED_FACTOR` does.
    """
    by_person = [(estimates[people == name], ratings[people == name]) for name in np.unique(people)]
    groups = [(estimated, rated) for estimated, rated in by_person if np.ptp(rated)]
    groups = groups or [(estimates, ratings)]
    share = _share_in_order(groups)

    z_threshold = z_threshold_factor * _Z_THRESHOLD
    if len(groups) > 1:
        z_threshold *= _SEVERAL_PEOPLE_FACTOR
    if share >= _CLEAR_CONCORDANCE:
        z_threshold = min(z_threshold, _Z_THRESHOLD)
    return share if _z_score(groups) > z_threshold else CHANCE


def _share_in_order(groups: list[_Group]) -> float:
    """A pair whose estimates are equal counts as half right."""
    signs = np.concatenate(
        [
            np.sign(estimate - estimates[ratings < rating])
            for estimates, ratings in groups
            for estimate, rating in zip(estimates, ratings, strict=True)
        ]
    )
    return round(float(signs.mean() + 1) / 2, 3) if len(signs) else CHANCE


def _z_score(groups: list[_Group]) -> float:
    """The covariance of the ranks, over its exact spread among all shufflings within the groups."""
    covariance = variance = 0.0
    for group in groups:
        count = len(group[0])
        estimated, rated = scipy.stats.rankdata(group, axis=1) / (count + 1) - 0.5
        covariance += estimated @ rated
        variance += (estimated @ estimated) * (rated @ rated) / max(count - 1, 1)
    return float(covariance / np.sqrt(variance)) if variance else 0.0


class Comparison(NamedTuple):
    """One figure of a method, beside the same figure for guessing."""

    own: float
    guess: float


def shortfall(
    target_name: str,
    concordance: float,
    *,
    accuracy: Comparison | None = None,
    error: Comparison | None = None,
) -> str:
    """Say in which way the estimates fail to beat guessing, or give empty text if they beat it.

    Parameters
    ----------
    target_name
        What was estimated.
    concordance
        As the function of that name gives it.
    accuracy
        The balanced accuracy, at the low end of its interval, and that of the commonest class.
    error
        The mean absolute error, and that of the person's mean rating.
    """
    if concordance < LEAST_CONCORDANCE:
        return (
            f"These data do not show that the signals predict {target_name} at all: the estimates "
            "follow the ratings no better than luck would. There is no link, or too few ratings to "
            "see it."
        )
    if accuracy is not None and accuracy.own <= accuracy.guess:
        return (
            f"These data do not show that the signals tell the levels of {target_name} apart: the "
            f"balanced accuracy is not clearly above the {accuracy.guess:.2f} of guessing the "
            "commonest."
        )
    if error is not None and error.own >= error.guess:
        return (
            f"These data do not show that the signals come closer to a rating of {target_name} "
            f"than the mean rating does: the error is {error.own:.2f} against {error.guess:.2f}."
        )
    return ""
