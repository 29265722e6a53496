"""A stated unit is believed, and skin without one is told by its shape: in files, and live."""

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.streams import ChannelMap, Column, Stream


def read_column(folder, heading, values, rate_hz, **options):
    path = folder / "signal.csv"
    path.write_text("\n".join([heading, *map(str, values.round(6).tolist()), ""]))
    (signal,) = read_recording(path, ReadOptions(rate=rate_hz, **options)).signals.values()
    return signal.values


def stream_column(column, values, rate_hz):
    """Sent a second at a time. Gives the values as converted, and the faults at the end."""
    stream = Stream("1", "board", (column,), rate_hz)
    channel_map = ChannelMap(SourceSettings())
    channel_map.offer([stream])
    for indices in np.array_split(np.arange(len(values)), len(values) // rate_hz):
        channel_map.receive(stream, indices / rate_hz, values[indices, None])
    batch = channel_map.take()
    ((_, converted),) = batch.samples.values()
    return converted, batch.faults


@pytest.fixture
def ecg_mv(data):
    return read_recording(data / "signals/mitdb/100.hea").signals["ecg"].values[: 360 * 120]


def with_artefact(values, until_s):
    count = 360 * until_s
    return values + np.append(40 * np.sin(np.arange(count) / 30), np.zeros(len(values) - count))


@pytest.mark.parametrize(
    ("heading", "per_mv", "units", "artefact_s"),
    [
        ("ecg (mV)", 1, {}, 100),
        ("ecg (uV)", 1e3, {}, 100),
        ("ecg (V)", 1e-3, {}, 100),
        ("ecg", 1, {"ecg": "mV"}, 100),
        ("ecg", 1, {}, 30),
        ("trapezius (mV)", 1, {}, 100),
    ],
)
def test_large_artefacts_do_not_change_a_waves_unit(
    tmp_path, ecg_mv, heading, per_mv, units, artefact_s
):
    noisy_mv = with_artefact(ecg_mv, artefact_s)
    values = read_column(tmp_path, heading, noisy_mv * per_mv, 360, units=units)
    np.testing.assert_allclose(values, noisy_mv, atol=1e-3)


@pytest.mark.parametrize(("unit", "per_mv"), [("mV", 1), ("V", 1e-3), ("", 1)])
def test_a_live_ecg_that_opens_with_an_artefact_keeps_its_scale(ecg_mv, unit, per_mv):
    values, faults = stream_column(Column("ECG", unit), with_artefact(ecg_mv, 5) * per_mv, 360)
    assert not faults
    np.testing.assert_allclose(values[360 * 40 :], ecg_mv[360 * 40 :])


def test_a_stated_unit_that_fits_nowhere_is_refused_with_the_one_that_would(tmp_path, ecg_mv):
    with pytest.raises(UserError, match="units=ecg=uV"):
        read_column(tmp_path, "ecg (mV)", ecg_mv * 1000, 360)
    assert "units=ecg=uV" in stream_column(Column("ECG", "mV"), ecg_mv * 1000, 360)[1]["ecg"]


def test_amplified_volts_and_counts_still_time_an_ecg(tmp_path, ecg_mv):
    assert np.ptp(read_column(tmp_path, "ecg (V)", ecg_mv + 1.5, 360)) < 3
    assert np.ptp(read_column(tmp_path, "ecg (adc)", ecg_mv * 500, 360)) < 3


@pytest.fixture
def skin_us(data):
    path = data / "affect/wearable_stress/recordings/f10.zip"
    return read_recording(path, ReadOptions(wanted=["eda"])).signals["eda"].values[40:]


@pytest.mark.parametrize("level", [0.1, 1.5, 15, 40])
def test_the_shape_of_skin_decides_at_any_size(tmp_path, skin_us, level):
    shape = skin_us / np.median(skin_us)
    assert np.median(read_column(tmp_path, "gsr", level * shape, 4)) == pytest.approx(level)
    with pytest.raises(UserError, match="units=eda=kohm"):
        read_column(tmp_path, "gsr", level / shape, 4)
    stated = read_column(tmp_path, "gsr", level / shape, 4, units={"eda": "uS"})
    assert np.median(stated) == pytest.approx(level)


def test_live_skin_is_refused_once_it_shows_the_shape_of_resistance(skin_us):
    values, faults = stream_column(Column("gsr"), skin_us, 4)
    assert not faults
    np.testing.assert_array_equal(values, skin_us)
    values, faults = stream_column(Column("gsr"), 1 / skin_us, 4)
    assert "as resistance does" in faults["eda"]
    assert np.isnan(values[4 * 600 :]).all()


def test_of_the_real_esports_skin_in_kilohms_none_passes(data, tmp_path):
    passed = 0
    for path in sorted(data.glob("affect/esports/recordings/match_0[0-2]/*/gsr.csv.gz")):
        skin_us = read_recording(path, ReadOptions(units={"eda": "ohm"})).signals["eda"].values
        try:
            read_column(tmp_path, "gsr", 1000 / skin_us, 1)
            passed += 1
        except UserError as error:
            assert "eda=kohm" in str(error)
    assert passed == 0


@pytest.mark.parametrize(
    "name", ["affect/stress_predict/recordings/S02.zip", "formats/empatica_e4/flirt"]
)
def test_the_drops_of_a_loose_electrode_are_not_taken_for_resistance(data, tmp_path, name):
    skin_us = read_recording(data / name, ReadOptions(wanted=["eda"])).signals["eda"].values
    np.testing.assert_allclose(read_column(tmp_path, "gsr", skin_us, 4), skin_us)


def test_a_coarse_converters_slow_descent_is_not_taken_for_sudden_falls(tmp_path):
    skin_us = np.round(8 - np.arange(4 * 1800) / 4000, 2)
    np.testing.assert_allclose(read_column(tmp_path, "gsr", skin_us, 4), skin_us)


@pytest.mark.parametrize(
    "name",
    [
        "cogwear/recordings/p07_day1",
        "stress_predict/recordings/S32.zip",
        "wearable_stress/recordings/S01.zip",
    ],
)
def test_dry_skin_without_responses_is_told_by_its_drift_and_dips(data, tmp_path, name):
    recording = read_recording(data / "affect" / name, ReadOptions(wanted=["eda"]))
    skin_us = recording.signals["eda"].values[40:]
    np.testing.assert_allclose(read_column(tmp_path, "gsr", skin_us, 4), skin_us, atol=1e-6)
    with pytest.raises(UserError, match="eda=Mohm"):
        read_column(tmp_path, "gsr", 1 / skin_us[skin_us > 0], 4)


def assert_opens_as_a_file_and_live(folder, skin_us):
    np.testing.assert_allclose(read_column(folder, "gsr", skin_us, 4), skin_us, atol=1e-6)
    np.testing.assert_array_equal(stream_column(Column("gsr"), skin_us, 4)[0], skin_us)


@pytest.mark.parametrize("noise_us", [0, 0.02])
@pytest.mark.parametrize("last_us", [2, 8])
def test_a_plain_trend_is_not_taken_for_resistance(tmp_path, last_us, noise_us):
    noise = np.random.default_rng(0).normal(0, noise_us, 4 * 600)
    assert_opens_as_a_file_and_live(tmp_path, np.linspace(5, last_us, len(noise)) + noise)


@pytest.mark.parametrize("rise_us_per_s", [0, 0.002])
@pytest.mark.parametrize("recovery_s", [4, 15])
def test_long_recoveries_between_rare_responses_are_not_taken_for_resistance(
    tmp_path, recovery_s, rise_us_per_s
):
    times_s = np.arange(4 * 600) / 4
    since_s = np.maximum(times_s[:, None] - np.arange(10, 600, 120), 0)
    responses_us = (np.exp(-since_s / recovery_s) - np.exp(-since_s / 0.75)).sum(axis=1)
    assert_opens_as_a_file_and_live(tmp_path, 5 + rise_us_per_s * times_s + responses_us)


def test_raw_skin_counts_are_refused_and_no_unit_is_offered(data):
    path = data / "field/arduino/grove_counts.csv"
    with pytest.raises(UserError, match="raw counts") as refusal:
        read_recording(path)
    counts = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1]
    values, faults = stream_column(Column("GSR"), counts, 10)
    assert np.isnan(values).all()
    assert "units=" not in str(refusal.value) + faults["eda"]


def test_our_own_recording_is_in_our_units_whatever_its_shape(tmp_path, skin_us):
    rows = (f"{index / 4},{20 / value}\n" for index, value in enumerate(skin_us))
    (tmp_path / "eda.csv").write_text(f"time_s,eda\n{''.join(rows)}")
    (tmp_path / "recording.json").write_text('{"version": 1}')
    np.testing.assert_allclose(read_recording(tmp_path).signals["eda"].values, 20 / skin_us)
