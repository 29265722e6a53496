"""A file, which is one batch, keeps the same beats as a stream that comes a second at a time."""

import numpy as np
import pytest

from affect_teleop.signals.intervals import BeatFilter

# A slow heart, in steps of 1/64 s as a wristband measures, so that many neighbours are equal.
INTERVALS_MS = np.round(72 + 2 * np.sin(np.arange(200) / 2)) * 1000 / 64
BEATS_S = np.cumsum(INTERVALS_MS) / 1000
CHANGES_MS = INTERVALS_MS[np.diff(INTERVALS_MS, prepend=0) != 0]


def kept_ms(stamps_s, values_ms, batch_s):
    beat_filter = BeatFilter()
    kept = []
    for batch in np.unique(stamps_s // batch_s):
        is_due = stamps_s // batch_s == batch
        kept += list(beat_filter.beats(stamps_s[is_due], values_ms[is_due])[1])
    return kept, beat_filter


def held(rate_hz):
    stamps_s = np.arange(BEATS_S[0], BEATS_S[-1] + 1, 1 / rate_hz)
    return stamps_s, INTERVALS_MS[BEATS_S.searchsorted(stamps_s, "right") - 1]


as_file_and_live = pytest.mark.parametrize("batch_s", [np.inf, 1])


@as_file_and_live
def test_equal_beats_all_count_even_in_the_backlog_of_a_stall(batch_s):
    arrivals_s = np.where((BEATS_S > 200) & (BEATS_S < 220), 220, BEATS_S)
    assert kept_ms(arrivals_s, INTERVALS_MS, batch_s)[0] == list(INTERVALS_MS)


@as_file_and_live
def test_a_held_interval_is_one_beat(batch_s):
    assert kept_ms(*held(10), batch_s)[0] == list(CHANGES_MS)


def test_a_file_that_holds_a_slow_hearts_interval_once_a_second_is_found_out():
    kept, beat_filter = kept_ms(*held(1), np.inf)
    assert (kept, beat_filter.is_held) == (list(CHANGES_MS), True)


@as_file_and_live
def test_a_long_silence_does_not_hide_holding(batch_s):
    stamps_s, values_ms = held(10)
    stamps_s[1:] += 3600
    assert kept_ms(stamps_s, values_ms, batch_s)[1].is_held


@as_file_and_live
def test_a_resampled_curve_is_rejected(batch_s):
    stamps_s = np.arange(0, 30, 0.1)
    kept, beat_filter = kept_ms(stamps_s, 800 + 30 * np.sin(stamps_s), batch_s)
    assert kept == []
    assert "resampled" in beat_filter.reason
