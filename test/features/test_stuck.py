"""The one timer for a signal that is stuck on a value."""

import numpy as np
import pytest

from affect_teleop.signals.stuck import StuckTimer

VALUES = np.array([5, 5, 5, 6, 6, np.nan, np.nan, 6, 6, 6.0])
STUCK = [0, 1, 2, 0, 1, 0, 0, 0, 1, 2]


@pytest.mark.parametrize("cut", [0, 2, 6])
def test_repeats_are_counted_across_chunks_and_a_gap_is_no_repeat(cut):
    timer = StuckTimer()
    assert [*timer.update(VALUES[:cut]), *timer.update(VALUES[cut:])] == STUCK


def test_with_times_the_answer_is_in_seconds():
    timer = StuckTimer()
    assert timer.update(VALUES, 100 + np.arange(10) / 4).tolist() == [each / 4 for each in STUCK]
    assert (timer.stuck_since_s, timer.latest_value) == (101.75, 6)


def test_a_row_has_changed_if_any_of_its_numbers_has_moved_beyond_the_tolerance():
    rows = np.array([[1, np.nan, 2], [1, np.nan, 2.05], [1, np.nan, 3], [1, np.nan, 3]])
    assert StuckTimer(tolerance=0.1, head_start=1).update(rows).tolist() == [1, 2, 0, 1]
