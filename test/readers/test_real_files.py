"""Files from real devices, against what each format's own library reads from them."""

import csv
import json

import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.labels import read_labels

FORMATS = "affectiva_q biopac_acq edf_bdf empatica_e4 opensignals plain_csv shimmer wfdb xdf"


def inspected(cli, *words):
    status, out, err = cli("inspect", *words, "--json")
    assert status == 0, err
    return {channel["source"]: channel for channel in json.loads(out)["channels"]}


@pytest.mark.parametrize("kind", FORMATS.split())
def test_inspect_matches_the_expected_figures(cli, data, kind):
    folder = data / "formats" / kind
    rows = list(csv.DictReader((folder / "expected.csv").read_text("utf-8").splitlines()))
    for name in dict.fromkeys(row["file"] for row in rows):
        found = inspected(cli, folder / name, *(["--rate", 1000] if "1000hz" in name else []))
        expected = [row for row in rows if row["file"] == name]
        assert list(found) == [row["channel"] for row in expected]
        for row in expected:
            channel = found[row["channel"]]
            assert list(channel) == [
                "name",
                "source",
                "rate_hz",
                "unit",
                "samples",
                "first",
                "mean",
            ]
            assert (channel["unit"], channel["samples"]) == (row["unit"], int(row["samples"]))
            tolerance = 0.01 if kind == "shimmer" else 1e-9
            assert channel["rate_hz"] == pytest.approx(float(row["rate_hz"]), rel=tolerance)
            for figure in ("first", "mean"):
                assert channel[figure] == pytest.approx(float(row[figure]), rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "channel", "median"),
    [
        ("formats/affectiva_q/8WGY92.csv", "eda", 47.3),
        ("formats/affectiva_q/8WGY92.csv", "temp", 33.8),
        ("formats/biopac_acq/physio-5.0.1-c.acq", "eda", 3.7),  # not its derivative
        ("formats/edf_bdf/eda_slow_signal.edf", "eda", 1.46),
        ("formats/empatica_e4/devicely", "acc_y", 65 / 64),
        ("formats/empatica_e4/flirt", "ibi", 1172),
        ("formats/opensignals/eda_hot_surface.txt", "eda", 542 / 1024 * 25),
        ("formats/shimmer/read_test_data.csv", "eda", 2.46),
        ("formats/shimmer/read_test_data.csv", "acc_y", 10 / 9.81),
    ],
)
def test_values_arrive_in_our_units(data, name, channel, median):
    values = read_recording(data / name).signals[channel].values
    assert np.nanmedian(values) == pytest.approx(median, rel=0.1)


def test_shimmer_resistance_equals_its_conductance_and_its_board_is_not_skin(data):
    path = data / "formats/shimmer/read_test_data.csv"
    plain = read_recording(path)
    options = ReadOptions({"eda": "Shimmer_40AC_GSR_Skin_Resistance_CAL"})
    resistance = read_recording(path, options)
    assert resistance.signals["eda"].values == pytest.approx(plain.signals["eda"].values)
    assert "temp" not in plain.signals


def test_an_opensignals_muscle_is_converted_once_it_is_named(data):
    options = ReadOptions({"emg_trapezius": "CH1"})
    signal = read_recording(data / "formats/opensignals/1_1.txt", options).signals["emg_trapezius"]
    assert signal.values[0] == pytest.approx((32936 / 65536 - 0.5) * 3)


@pytest.mark.parametrize("name", ["100.hea", "100.dat", "100"])
def test_a_wfdb_record_goes_by_any_of_its_names_and_gives_its_first_lead(data, name):
    recording = read_recording(data / "signals/mitdb" / name)
    assert recording.signals["ecg"].values[0] == pytest.approx((995 - 1024) / 200)
    assert "MLII" in recording.notes[0]


def test_two_skin_sites_stop_only_those_who_need_skin(cli, data):
    path = data / "signals/multichannel/drive17b.hea"
    with pytest.raises(UserError, match=r"'foot GSR' or .*'hand GSR'.*channels="):
        read_recording(path)
    assert read_recording(path, ReadOptions(wanted=["ecg"])).signals["ecg"].rate_hz == 496
    assert read_recording(path, ReadOptions({"eda": "hand gsr"})).signals["eda"].rate_hz == 31
    assert inspected(cli, path)["hand GSR"]["name"] == "eda"


def test_a_missing_rate_is_never_guessed(cli, data):
    path = data / "formats/plain_csv/ecg_1000hz.csv"
    with pytest.raises(UserError, match="rate=HZ"):
        read_recording(path)
    status, out, err = cli("inspect", path)
    assert (status, out.splitlines()[1].split()[:4]) == (0, ["1", "ecg", "ECG", "-"])
    assert "--rate" in err


@pytest.mark.parametrize(
    ("name", "options", "rates_hz"),
    [
        ("icg/vp_001_icg_data.csv.gz", ReadOptions(), {"icg": 500}),
        ("pcg/pcg_ecg.txt", ReadOptions(), {"pcg": 2000, "ecg": 2000}),
        ("eda/eda.txt.gz", ReadOptions(units={"eda": "nS"}), {"eda": 1000}),
        ("ecg_ppg/medical.txt.bz2", ReadOptions({"ppg": "3"}, rate=2048), {"ppg": 2048}),
        ("nstdb/118e06", ReadOptions(), {"ecg": 360}),
    ],
)
def test_reference_signals_open(data, name, options, rates_hz):
    signals = read_recording(data / "signals" / name, options).signals
    assert {channel: signal.rate_hz for channel, signal in signals.items()} == rates_hz


@pytest.mark.parametrize(
    ("name", "options", "epochs"),
    [
        ("wearable_stress", ReadOptions(), 180),
        ("noneeg", ReadOptions(), 112),
        ("drivedb", ReadOptions({"eda": "foot GSR"}), 70),
        ("esports", ReadOptions(units={"eda": "ohm"}), 110),
    ],
)
def test_labelled_sets_open(data, name, options, epochs):
    labels = read_labels(data / "affect" / name / "labels.csv")
    assert len(labels.epochs) == epochs
    for epoch in (labels.epochs[0], labels.epochs[-1]):
        recording = read_recording(epoch.recording, options)
        assert {"eda", "hr"} <= set(recording.signals)
        assert recording.duration_s > epoch.end_s - 2


def test_e4_files_keep_their_own_starts_and_repeated_beats_count_once(data):
    recording = read_recording(data / "affect/wearable_stress/recordings/S02.zip")
    assert (recording.signals["eda"].start_s, recording.signals["hr"].start_s) == (0, 10)
    beats_s = recording.signals["ibi"].stamps_s
    assert (np.diff(beats_s) > 0).all()
    assert beats_s[-1] < recording.signals["eda"].end_s


def test_an_xdf_clock_reset_leaves_time_rising_and_the_wrong_rate_is_reported(data):
    options = ReadOptions({"ppg": "BioSemi/0"})
    signal = read_recording(data / "formats/xdf/clock_resets.xdf", options).signals["ppg"]
    steps_s = np.diff(signal.between(0, 1e9)[0])
    assert steps_s.min() > 0
    assert steps_s.max() == pytest.approx(273.556, abs=0.01)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("edf_bdf/supine_1min.edf", ReadOptions()),
        ("edf_bdf/test_generator.bdf", ReadOptions({"ppg": "sine 5Hz"})),
        ("biopac_acq/nojournal-3.8.1.acq", ReadOptions()),
        ("wfdb/03700181.dat", ReadOptions()),
        ("xdf/clock_resets.xdf", ReadOptions({"ppg": "#1"})),
        ("opensignals/ecg_sample.txt", ReadOptions()),
        ("affectiva_q/8WGY92.csv", ReadOptions()),
        ("empatica_e4/flirt/EDA.csv", ReadOptions()),
        ("shimmer/read_test_data.csv", ReadOptions()),
    ],
)
def test_a_cut_off_file_gives_its_whole_records_and_says_so(data, tmp_path, name, options):
    original = data / "formats" / name
    content = original.read_bytes()
    for header in original.parent.glob(f"{original.stem}.hea"):
        (tmp_path / header.name).write_bytes(header.read_bytes())
    # Text is cut four bytes into a line.
    cut = len(content) * 2 // 3
    cut = content.index(b"\n", cut) + 5 if original.suffix in (".csv", ".txt") else cut
    (tmp_path / original.name).write_bytes(content[:cut])
    whole, part = (read_recording(path, options) for path in (original, tmp_path / original.name))
    assert any("cut off" in note for note in part.notes)
    for channel, signal in whole.signals.items():
        kept = part.signals[channel].values
        assert 0.6 < len(kept) / len(signal.values) < 0.7
        np.testing.assert_array_equal(kept, signal.values[: len(kept)])


@pytest.mark.parametrize("suffix", [".edf", ".acq", ".xdf", ".hea", ".xlsx", ".zip", ".csv.gz"])
@pytest.mark.parametrize("content", [b"", b"not what its name says\n" * 40])
def test_a_damaged_file_gets_one_line(cli, tmp_path, suffix, content):
    path = tmp_path / f"damaged{suffix}"
    path.write_bytes(content)
    status, out, err = cli("inspect", path)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert path.name in err
