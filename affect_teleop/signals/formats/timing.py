"""From time stamps as devices write them to times that only rise."""

from datetime import datetime, timezone
from itertools import pairwise

import numpy as np

from affect_teleop.errors import UserError
from affect_teleop.signals.bursts import Bursts, find_bursts, mean_step_s
from affect_teleop.signals.formats.contents import Timing
from affect_teleop.signals.recording import Floats

DAY_S = 86_400.0
EARLIEST_DATE_S = 3e8  # 1979; a clock that reads less counts from some start of its own
RESET_BREAK_S = 300.0  # the usual longest window, so that none spans a reset
_RESET_AHEAD_S = DAY_S
FASTEST_USUAL_HZ = 2100.0
_MAX_RESETS = 50
_JITTER_S = 0.25  # a stamp may be this far out, where each sample has one of its own
_JUDGED_STEPS = 20_000
_BURST_ERROR_S = 0.02  # how well stamps of arrival give the length of a recording


def unix_s(start: datetime | None) -> float:
    """A date without a zone is read as UTC, so that no result depends on the reader's own."""
    return start.replace(tzinfo=start.tzinfo or timezone.utc).timestamp() if start else 0.0


def event_timing(stamps_s: Floats, notes: list[str]) -> Timing:
    """For samples that come when they come, such as heart beats."""
    start_s = float(stamps_s[0]) if len(stamps_s) else 0.0
    return Timing(None, start_s, _rising(stamps_s - start_s, notes))


def sampled_timing(stamps_s: Floats, notes: list[str]) -> Timing:
    """Measure the rate, and even out rounding, jitter and bursts. Gaps stay gaps."""
    events = event_timing(stamps_s, notes)
    times_s = events.stamps_s
    assert times_s is not None
    if len(times_s) < 2:
        return events
    steps_s = np.diff(times_s)
    # From both ends, since times that are written to so many digits get coarser as they grow.
    judged_s = np.concatenate([steps_s[:_JUDGED_STEPS], steps_s[_JUDGED_STEPS:][-_JUDGED_STEPS:]])
    if _come_in_bursts(judged_s) and (bursts := find_bursts(times_s)):
        return _burst_timing(bursts, events.start_s)
    slack_s = _longest_usual_step_s(judged_s)
    gaps = np.flatnonzero(steps_s > 1.5 * slack_s)
    start_s = events.start_s
    if 2 * np.count_nonzero(steps_s[:_JUDGED_STEPS]) < len(steps_s[:_JUDGED_STEPS]):
        start_s += _place_ends(times_s, slack_s)
    sampled_s = times_s[-1] - steps_s[gaps].sum()
    rate_hz = float((len(steps_s) - len(gaps)) / sampled_s)
    # Stamps of Unix time are only good to a fraction of a microsecond.
    wander_s = 1e-6
    for first, stop in pairwise([0, *(gaps + 1), len(times_s)]):
        wander_s = max(wander_s, _even_out(times_s[first:stop], slack_s))
    is_even = not len(gaps) and wander_s <= slack_s
    rate_hz = _roundest(rate_hz, tolerance=min(2e-3, 2 * wander_s / sampled_s))
    return Timing(rate_hz, start_s, None if is_even else times_s)


def _rising(times_s: Floats, notes: list[str]) -> Floats:
    if (times_s[1:] >= times_s[:-1]).all() and times_s[-1:].sum() < _RESET_AHEAD_S:
        return times_s
    steps_s = np.diff(times_s)
    resets = np.flatnonzero((steps_s < -_JITTER_S) | (steps_s > _RESET_AHEAD_S))
    backward = np.count_nonzero(steps_s < 0)
    if len(resets) > _MAX_RESETS or backward > max(2, len(steps_s) / 3):
        raise UserError(
            f"its time jumps back or far ahead {max(len(resets), backward)} times: "
            "sort the rows by time, with one recording to a file"
        )
    if len(resets):
        again = f", and {len(resets) - 1} more times" if len(resets) > 1 else ""
        notes.append(
            f"the clock jumps by {steps_s[resets[0]]:+.6g} s after {times_s[resets[0]]:.6g} s"
            f"{again}: what follows a jump is a new stretch, placed {RESET_BREAK_S:g} s later"
        )
    for reset in resets:
        times_s[reset + 1 :] += RESET_BREAK_S - steps_s[reset]
    return np.maximum.accumulate(times_s) if backward else times_s


def _come_in_bursts(steps_s: Floats) -> bool:
    """Samples also share a stamp where it is rounded, but then it moves on by equal steps."""
    if 3 * np.count_nonzero(steps_s < mean_step_s(steps_s) / 4) <= len(steps_s):
        return False
    if _lie_on_one_grid(steps_s):
        return False
    short_s, long_s = np.quantile(steps_s[steps_s > 0], [0.05, 0.95])
    return bool(long_s > 1.01 * short_s or long_s < mean_step_s(steps_s) / 4)


def _lie_on_one_grid(steps_s: Floats) -> bool:
    """As a sensor's own stamps do where it samples in short spells, or most of it is lost."""
    if steps_s.min() < 1 / FASTEST_USUAL_HZ:
        return False
    counts = steps_s / steps_s[steps_s < 1.5 * steps_s.min()].mean()
    return bool(np.abs(counts - counts.round()).max() < 0.05)


def _burst_timing(bursts: Bursts, start_s: float) -> Timing:
    times_s = bursts.times_s(bursts.period_s)
    start_s += float(times_s[0])
    times_s -= times_s[0]
    steps_s = np.diff(times_s)
    is_even = bool(np.ptp(steps_s) < 1e-6 * bursts.period_s)
    tolerance = min(2e-3, _BURST_ERROR_S / (len(steps_s) * bursts.period_s))
    return Timing(_roundest(1 / bursts.period_s, tolerance), start_s, None if is_even else times_s)


def _longest_usual_step_s(judged_s: Floats) -> float:
    forward_s = judged_s[judged_s > 0]
    if not len(forward_s):
        raise UserError("its time stands still: export the times with all their digits")
    shortest_s, median_s, usual_s, longest_s = np.quantile(
        forward_s, [0.01, 0.5, 0.9, 0.99], method="lower"
    )
    # Chunks that are stamped on sending come early as often as late. A lost sample is only late.
    late_s = forward_s[(forward_s > 1.5 * median_s) & (forward_s < _JITTER_S)]
    early = np.count_nonzero(judged_s < 0.5 * median_s)
    if len(late_s) and len(late_s) / 3 <= early <= 10 * len(late_s):
        return float(late_s.max())
    is_steady = len(forward_s) == len(judged_s) and usual_s - shortest_s < 0.15 * median_s
    # Steps of one and two in the last digit may be rounding.
    is_rounding = abs((np.log10(median_s) + 0.5) % 1 - 0.5) < 0.01 and longest_s < 2.1 * median_s
    if is_steady and not is_rounding:
        return float(usual_s)
    return float(min(longest_s, max(1.3 * median_s, _JITTER_S)))


def _place_ends(times_s: Floats, slack_s: float) -> float:
    """Where many samples share each stamp, the first and the last stamp may have fewer.

    Moves those two, in place, to where their counts put them. Gives how much later the start is.
    """
    fresh = 1 + np.flatnonzero(np.diff(times_s))
    steps_s = np.diff(times_s[fresh])
    is_usual = steps_s <= 1.5 * slack_s
    if not is_usual.any():
        raise UserError("its time hardly moves: export the times with all their digits")
    period_s = steps_s[is_usual].sum() / np.diff(fresh)[is_usual].sum()
    late_s = max(times_s[fresh[0]] - fresh[0] * period_s, 0.0)
    late_s *= times_s[fresh[0]] <= 1.5 * slack_s  # not across a gap
    times_s[-1] += (len(times_s) - 1 - fresh[-1]) * period_s
    times_s[fresh[0] :] -= late_s
    return float(late_s)


def _even_out(times_s: Floats, slack_s: float) -> float:
    """Space an unbroken stretch evenly, in place, if it nearly is. Gives how far it was off."""
    even_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    offsets_s = even_s - times_s
    wander_s = float(max(offsets_s.max(), -offsets_s.min()))
    if wander_s <= slack_s:
        times_s[:] = even_s
    else:
        # The rate wanders too, so only samples that share a stamp are spread out.
        fresh = np.flatnonzero(np.diff(times_s, prepend=-np.inf))
        fresh[-1] = len(times_s) - 1
        times_s[:] = np.interp(np.arange(len(times_s)), fresh, times_s[fresh])
    return wander_s


def _roundest(rate_hz: float, tolerance: float) -> float:
    """The shortest figure that the stamps cannot tell from the measured rate."""
    figures = (round(rate_hz, decimals) for decimals in range(6))
    return next((hz for hz in figures if abs(hz - rate_hz) <= tolerance * rate_hz), rate_hz)
