"""The features that the SVM methods compute from an episode of skin conductance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affect_teleop.features.catalog import FEATURES
from affect_teleop.features.table import joined
from affect_teleop.models.svm.episodes import COLUMNS, INPUTS, describe, widened

TIMES_S = np.arange(0, 240, 1 / 8)


def skin_us(times_s=TIMES_S):
    """2 µS, with responses of 0.3 and 0.6 µS that begin at 70 and 100 s."""
    rises = [np.clip((times_s - onset_s) / 2, 0, 1) for onset_s in (70, 100)]
    decays = [np.exp(-np.clip(times_s - onset_s - 2, 0, None) / 4) for onset_s in (70, 100)]
    return 2 + 0.3 * rises[0] * decays[0] + 0.6 * rises[1] * decays[1] + 1e-5 * times_s


def table_of(values, stops_s=(240,), times_s=TIMES_S):
    engine, tables, from_s = INPUTS.open_engine(), [], 0
    for stop_s in stops_s:
        is_new = (times_s >= from_s) & (times_s < stop_s)
        engine.push("eda", times_s[is_new], values[is_new])
        tables.append(engine.advance(stop_s))
        from_s = stop_s
    return joined(tables)


def test_the_fourteen_features_of_a_known_episode():
    levels_us = np.array([[2.0, 4, 6, 4, 2, 1, 2, 3] + [3.0] * 8])
    row = describe(levels_us, np.array([[1, np.nan, 3]]), np.array([[1.0, 11]]), np.zeros((1, 2)))
    sd = np.sqrt(18 / 15) / 10
    expected = [2, 0.5, 0, 2 / 16, 5 / 16, 0.2, sd, 0.05, 2, 0.15, 0.2, 0.25, 0.27, 0.29]
    assert row[0, :14] == pytest.approx(expected)


def test_widening_a_range_equals_scaling_to_it_at_once():
    parts = np.array([[2.0, 4, 3, 5]]), np.array([[0.5]])
    narrow = describe(*parts, np.array([[2.0, 5]]), np.ones((1, 2)))
    wide = describe(*parts, np.array([[1.0, 5]]), np.ones((1, 2)))
    assert widened(narrow, np.array([1.0, 4])) == pytest.approx(wide)


def test_peaks_range_and_lability_come_from_the_signal_so_far():
    table = table_of(skin_us())
    early, late = (dict(zip(COLUMNS, table.values[s - 1, 0], strict=False)) for s in (90, 120))
    assert (early["sc_high_us"], late["sc_high_us"]) == pytest.approx((2.3, 2.6), abs=0.02)
    assert late["sc_peaks_per_s"] == pytest.approx(2 / 120, rel=0.02)
    assert late["sc_peak_mean_us"] == pytest.approx(0.45, abs=0.04)
    assert late["sc_peak_q50_norm"] == pytest.approx(0.75, abs=0.05)
    assert late["sc_max_pos_frac"] == pytest.approx(42 / 60, abs=0.01)


def test_smoothing_weighs_the_new_sample_by_four_fifths():
    values = 2 + 1e-7 * TIMES_S
    values[800] += 1
    assert table_of(values).column("sc_high_us")[-1] == pytest.approx(2.8, abs=1e-3)


def test_a_sensor_off_the_skin_gives_no_features_and_leaves_the_range_alone():
    table = table_of(np.where((TIMES_S > 120) & (TIMES_S < 160), 0.001, skin_us()))
    assert np.isnan(table.values[155]).all()
    assert table.reason(155, 0, len(COLUMNS)) == "eda: off the skin"
    assert table.column("sc_low_us")[-1] == pytest.approx(2, abs=0.01)


def test_the_seconds_in_which_an_electrode_peels_off_leave_the_features_and_the_range():
    peeling = np.interp(TIMES_S, (150, 154, 155), (1, 0.5, 0.5))
    values = np.where(TIMES_S < 154, peeling * skin_us(), np.where(TIMES_S < 155, 0, skin_us()))
    table = table_of(values)
    assert table.column("sc_low_us")[153] < 1.1  # nothing says yet that this is a fault
    assert table.column("sc_low_us")[154:] == pytest.approx(2, abs=0.01)
    assert table.column("sc_min_norm")[154:].min() >= 0


def test_no_episode_spans_a_jump_of_the_clock():
    engine = INPUTS.open_engine()
    engine.push("eda", TIMES_S + 1000, 3 * skin_us())
    engine.advance(1240)
    engine.push("eda", TIMES_S, skin_us())
    np.testing.assert_array_equal(engine.advance(240).values, table_of(skin_us()).values)


def test_the_episode_features_are_in_no_other_methods_catalog():
    assert not set(COLUMNS) & set(FEATURES)


@settings(max_examples=10)
@given(st.sets(st.floats(0.1, 239), max_size=12), st.sampled_from([1, 4, 8, 32]))
def test_any_chunking_gives_the_same_bits(stops_s, rate_hz):
    times_s = np.arange(0, 240, 1 / rate_hz)
    values = np.where(abs(times_s - 130) < 2, np.nan, skin_us(times_s))
    values[abs(times_s - 50) < 1] = 0
    whole = table_of(values, times_s=times_s).values
    assert np.isfinite(whole[-1]).all()
    np.testing.assert_array_equal(table_of(values, [*sorted(stops_s), 240], times_s).values, whole)
