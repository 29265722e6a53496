"""Tables as people save them give the clean file's result, or an error that names the cause."""

import gzip
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest

from affect_teleop.errors import UserError
from affect_teleop.readers import files as file_module
from affect_teleop.readers.options import ReadOptions
from affect_teleop.readers.read import read_recording
from affect_teleop.readers.timestamps import BREAK_AFTER_JUMP_S

TIMES_S = np.arange(400) / 4
EDA_US = np.round(5 + np.sin(TIMES_S / 7), 4)
ROWS = [f"{time_s},{eda_us:.4f}" for time_s, eda_us in zip(TIMES_S, EDA_US, strict=True)]
CLEAN = "\n".join(["time,eda", *ROWS, ""])
LATE = datetime(2024, 2, 1, 23, 59, 30)


@pytest.fixture
def read(tmp_path):
    def read(content, name="recording.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_recording(tmp_path / name, ReadOptions(**options))

    return read


def table(header, times=TIMES_S, values=EDA_US):
    return "\n".join([header, *(f"{a},{b}" for a, b in zip(times, values, strict=True)), ""])


def dates(spelling):
    return [(LATE + timedelta(seconds=time_s)).strftime(spelling) for time_s in TIMES_S]


SAME_AS_CLEAN = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padding": CLEAN.replace(",", " , "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "capitals": CLEAN.upper(),
    "title": 'Run "A, 2024-03-01\nSubject,12\n\n' + CLEAN.replace("\n", ",\n"),
    "empty rows": CLEAN.replace("\n25.0", "\n\n,\n25.0") + ",\n\n",
    "no last line end": CLEAN.rstrip(),
    "quoted decimal commas": "time,eda\n"
    + "".join('"{}","{}"\n'.format(*(c.replace(".", ",") for c in r.split(","))) for r in ROWS),
    "repeated header": CLEAN.replace("\n25.0", "\ntime,eda\n25.0"),
    "newest first": "\n".join(["time,eda", *ROWS[::-1], ""]),
    "row of units": table("time,eda\nms,kOhm", TIMES_S * 1000, 1000 / EDA_US),
    "milliseconds by heading": table("time_ms,GSR", TIMES_S * 1000),
    "milliseconds by their step": table("timestamp,GSR", TIMES_S * 1000),
    "Unix seconds": table("timestamp,eda", TIMES_S + 1.7e9),
    "Unix milliseconds": table("timestamp,eda", TIMES_S * 1000 + 1.7e12),
    "dates": table("when,eda", dates("%Y-%m-%dT%H:%M:%S.%f+01:00")),
    "day first": table("date,eda", dates("%d/%m/%Y %H:%M:%S.%f")),
    "whole seconds without their zeros": table(
        "date,eda", [each.removesuffix(".000000") for each in dates("%d/%m/%Y %H:%M:%S.%f")]
    ),
    "month first": table("date,eda", dates("%m/%d/%Y %H:%M:%S.%f")),
    "date and time apart": table("date,time,eda", dates("%d.%m.%Y,%H:%M:%S.%f")),
    "ohms": table("time,GSR (Ω)", values=1e6 / EDA_US),
    "unit in the label": table("time,gsr_kohm", values=1000 / EDA_US),
    "unit amid the label": table("time,GSR_kOhm_CAL", values=1000 / EDA_US),
    "unit after a slash": table("t/s,GSR/kOhm", values=1000 / EDA_US),
    "unit as R spells a heading": table("time,GSR..kOhm.", values=1000 / EDA_US),
    "unit with a hyphen": table("time,gsr (kilo-ohms)", values=1000 / EDA_US),
    "unit in camel case": table("time,gsrKohms", values=1000 / EDA_US),
    "a µ that a spreadsheet spoilt": table("time,EDA (ÂµS)"),
    "minutes by heading": table("Time in minutes,eda", TIMES_S / 60),
    "minutes by a stated rate": table("Sampling Rate: 4\ntime,eda", TIMES_S / 60),
    "an Ω that was lost in saving": table("time,GSR (k?)", values=1000 / EDA_US),
    "a spreadsheet's days": table("time,eda", 45352.5 + TIMES_S / 86_400),
    "whole seconds, starting between two": table("time_s,eda", np.floor(TIMES_S + 0.5)),
    "Windows code page": table("time,EDA (µS)").encode("cp1252"),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_it_equals_the_clean_file(read, name):
    signal = read(SAME_AS_CLEAN[name]).signals["eda"]
    assert (signal.rate_hz, signal.start_s, signal.stamps_s) == (4, 0, None)
    np.testing.assert_allclose(signal.values, EDA_US)


REFUSED = {
    "no unit.*units=eda=ohm": table("time,gsr", values=2e5 / EDA_US),
    "said to be in uS.*kohm": table("time,gsr (uS)", values=2000 / EDA_US),
    "raw counts": table("time,gsr (adc)"),
    "eda=kohm": table("time,skin resistance"),
    "'resistance'": table("time,skin_res"),
    "title says 'kohm'": table("Values in kOhm\ntime,gsr"),
    "240 Hz in s or 4 Hz in min": table("time,eda", np.round(TIMES_S / 60, 4)),
    "2 Hz in s or 2000 Hz in ms": table("time,eda", np.arange(30_000) / 2, [5] * 30_000),
    "'5.0 uS' in column eda": table("time,eda", values=[f"{each} uS" for each in EDA_US]),
    "no unit.*kohm": table("time,gsr", values=400 / EDA_US),
    "as resistance does": table("time,gsr", values=30 + TIMES_S % 10),
    "from 'V'": table("time,GSR_V"),
    "hours:minutes": table("time,hr", [f"{14 + i // 60}:{i % 60:02}" for i in range(400)]),
    "3 cells under 2 headings": "time;eda\n" + "".join(f"{i};{i / 4};5\n" for i in range(9)),
    "resampled": table("time,ibi", values=160 * EDA_US),
    "degF": table("time,temp", values=EDA_US + 88),
    "#1 'eda' or #2 'eda'": table("eda,eda", EDA_US),
    "give rate=HZ": "eda\n" + "1.5\n" * 9,
    "time column 'time' is unclear": table("time,eda", TIMES_S * 16),
    "different time columns": "t,eda,time2,hr\n" + "".join(f"{i},5,{2 * i},70\n" for i in range(9)),
    "'5.1.2' in column eda": CLEAN.replace(ROWS[200], "50.0,5.1.2"),
    "'about 5.0' in column eda": CLEAN.replace(ROWS[0], "0.0,about 5.0"),
    "thousands or decimals": table("time,gsr (ohm)", values=['"20,916"'] * 400),
    "4 cells under 2 headings": CLEAN.replace(".", ","),
    "sort the rows": table("time,eda", np.random.default_rng(0).permutation(TIMES_S)),
    "UTF-16": CLEAN.encode("utf-16"),
    "no rows of numbers": "time,eda\n",
    "limit is 1024": ",".join(["1"] * 2000) + "\n",
    "at most 100000 Hz": table("time_s,eda", TIMES_S / 1e6),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_ambiguous_or_wrong_is_refused_by_name(read, cause):
    with pytest.raises(UserError, match=cause):
        read(REFUSED[cause])


@pytest.mark.parametrize(
    ("label", "step", "count", "rate_hz"),
    [
        ("eda", 10, 6000, 100),  # ms
        ("ecg", 0.5, 400, 2000),
        ("ecg", 1 / 60_000, 400, 1000),  # minutes
        ("hr", 5, 400, 0.2),  # seconds
        ("hr", 1, 50_000, 1),
        ("hr", 1 / 30, 18_000, 30),  # ten minutes from a camera
        ("hr", 1 / 6, 21_600, 6),
        ("eda", 1 / 256, 400, 256),
        ("eda", 1 / 2000, 400, 2000),
        ("eda", 1 / 60, 36_000, 60),
        ("eda", 1.0, 400, 1),  # written 0.0, 1.0, as no counter is
        ("eda", 1 / 128, 20_000, 128),
        ("ecg", 1 / 360, 400, 360),
        ("unnamed", 1 / 360, 400, 360),
        ("eda", 1 / 86_400, 400, 1),  # days
    ],
)
def test_times_without_a_unit_are_read_where_only_one_is_likely(read, label, step, count, rate_hz):
    text = table(f"time,{label}", np.arange(count) * step, [70 if label == "hr" else 5] * count)
    (signal,) = read(text, channels={"ecg": label} if label == "unnamed" else {}).signals.values()
    assert signal.rate_hz == pytest.approx(rate_hz)


@pytest.mark.parametrize(
    ("label", "step", "count", "readings", "rate_hz"),
    [
        ("eda", 1 / 240, 28_800, "240 Hz in s or 4 Hz in min", 4),  # two hours
        ("eda", 1 / 60, 7200, "60 Hz in s or 1 Hz in min", 1),
        ("hr", 1 / 12, 1440, "12 Hz in s or 0.2 Hz in min", 0.2),
        ("eda", 1, 400, "1 Hz in s or a count of samples", 4),
        ("eda", 1, 400, "1 Hz in s or a count of samples", 1),
        ("ppg", 1, 400, "1000 Hz in ms or a count of samples", 64),
        ("eda", 10_000, 400, "0.1 Hz in ms or 100 Hz in us", 100),
    ],
)
@pytest.mark.parametrize("is_named_by_user", [False, True])
def test_two_ordinary_readings_of_times_are_named_and_a_rate_decides(
    read, label, step, count, readings, rate_hz, is_named_by_user
):
    heading, channels = ("A0", {label: "A0"}) if is_named_by_user else (label, {})
    text = table(f"time,{heading}", np.arange(count) * step, [70 if label == "hr" else 5] * count)
    text += ",\n"  # an empty row, which makes pandas read a counter as fractions
    with pytest.raises(UserError, match=f"{readings}.*rate=HZ"):
        read(text, channels=channels)
    signal = read(text, channels=channels, rate=rate_hz).signals[label]
    assert signal.rate_hz == pytest.approx(rate_hz)


def test_a_counter_that_numpy_saved_is_not_taken_for_seconds(read):
    text = table("time,eda", [f"{count:.18e}" for count in range(400)])
    with pytest.raises(UserError, match="1 Hz in s or a count of samples"):
        read(text)
    assert read(text, rate=4).signals["eda"].rate_hz == 4


def test_a_rate_for_one_file_does_not_turn_the_seconds_of_another_into_a_count(tmp_path):
    (tmp_path / "ecg.csv").write_text("ecg\n" + "0.1\n0.9\n" * 200)
    (tmp_path / "hr.csv").write_text(table("time,hr", range(400), EDA_US + 70))
    signals = read_recording(tmp_path, ReadOptions(rate=250)).signals
    assert (signals["ecg"].rate_hz, signals["hr"].rate_hz) == (250, 1)


def test_a_column_of_the_day_alone_is_no_clock(read):
    assert read(table("date,eda", ["2024-03-01"] * 400), rate=4).signals["eda"].rate_hz == 4


def test_a_pulse_that_is_too_slow_for_a_wave_is_a_rate(read):
    assert list(read(table("time_s,Pulse", range(400), EDA_US + 70)).signals) == ["hr"]
    assert list(read(table("time_s,Pulse", TIMES_S / 16, EDA_US + 70)).signals) == ["ppg"]


def test_channels_with_one_name_are_chosen_by_number(read):
    recording = read(table("eda,eda", EDA_US + 1), channels={"eda": "#2"}, rate=4)
    np.testing.assert_allclose(recording.signals["eda"].values, EDA_US)


@pytest.mark.parametrize(
    ("header", "written", "channel", "ours"),
    [
        ("Temp (°F)", 91.4, "temp", 33),
        ("corrugator [µV]", 50, "emg_corrugator", 0.05),
        ("EKG (V)", 0.001, "ecg", 1),
        ("Pulse (bpm)", 70, "hr", 70),
        ("RR (s)", 0.8, "ibi", 800),
    ],
)
def test_units_are_converted(read, header, written, channel, ours):
    signals = read(table(f"time_s,{header}", TIMES_S * 4, [written, written * 1.2] * 200)).signals
    assert signals[channel].values[0] == pytest.approx(ours)


@pytest.mark.parametrize(
    "label",
    [
        *("key_resp.rt", "key_resp_2.keys", "resp.corr", "resp_type", "mouseResp", "slider_resp"),
        *("v", "V", "I", "v1", "v_2", "V1", "v [mV]", "V (V)"),
        *("pulse_width", "pulseCount", "encoder_pulse", "TTL pulse", "pulse_ms", "sync_pulse"),
        *(
            "Breathing interval",
            "breathing_task",
            "accuracy_x",
            "hr_zone",
            "ecg_gain",
            "color_temp",
        ),
        *("joint_temp", "imu_temp", "cmd_acc_x", "angular_acc_z", "wheel_rr", "rr_speed"),
        *("ecg_lead_off", "ecg_ok", "hr_change", "ppg_index", "ecg_trial", "ppg_led_current"),
    ],
)
def test_everyday_words_and_letters_are_no_channel(read, label):
    text = "\n".join([f"time_s,eda,{label}", *(f"{row},1.5" for row in ROWS), ""])
    assert list(read(text).signals) == ["eda"]


@pytest.mark.parametrize(
    ("header", "is_ecg"), [("V,II", True), ("V1 (mV),x", True), ("V1,V2", False), ("V,I", False)]
)
def test_a_letter_is_a_lead_in_millivolts_or_beside_other_leads(read, header, is_ecg):
    text = "\n".join([f"time_s,eda,{header}", *(f"{row},1.5,2.5" for row in ROWS), ""])
    signals = read(text).signals
    assert ("ecg" in signals and signals["ecg"].values[0] == 1.5) == is_ecg


def test_gaps_and_spoilt_cells_stay_where_they_are(read):
    rows = ["0.0,#DIV/0!", "0.25,ERR", *ROWS[2:100], *ROWS[101:200], *ROWS[300:]]
    signal = read("\n".join(["time,eda", *rows, ""])).signals["eda"]
    kept = np.r_[:100, 101:200, 300:400]
    assert signal.rate_hz == 4
    np.testing.assert_allclose(signal.stamps_s, TIMES_S[kept])
    np.testing.assert_allclose(signal.values, [np.nan, np.nan, *EDA_US[kept[2:]]])


@pytest.mark.parametrize("jump_s", [-50, 3 * 86_400])
def test_a_clock_reset_starts_a_new_stretch(read, jump_s):
    recording = read(table("time_s,eda", TIMES_S + jump_s * (TIMES_S >= 60)))
    steps_s = np.diff(recording.signals["eda"].stamps_s)
    assert steps_s[239] == pytest.approx(BREAK_AFTER_JUMP_S)
    np.testing.assert_allclose(np.delete(steps_s, 239), 0.25)
    assert "clock jumps" in recording.notes[0]


def test_empty_rows_in_a_single_column_stay_a_gap(read):
    values = read("eda\n1\n\n2\n\n\n\n3\n\n\n\n\n", rate=4).signals["eda"].values
    np.testing.assert_array_equal(values, [1, 2, np.nan, np.nan, np.nan, 3])


@pytest.mark.parametrize("filler", [0, -1, None])
def test_intervals_beside_a_sampled_signal_count_once(read, filler):
    intervals_ms = 1000 + np.arange(100) % 7
    filled = intervals_ms.repeat(4)
    if filler is not None:
        filled[np.arange(400) % 4 > 0] = filler
    signal = read(table("eda,ibi", EDA_US, filled), rate=4).signals["ibi"]
    assert (list(signal.values), list(signal.stamps_s)) == (list(intervals_ms), list(range(100)))


@pytest.mark.parametrize("title", ["", "EDA\n", "Export 2024,\n\n"])
def test_an_e4_file_may_be_renamed_and_have_a_title(read, title):
    signal = read(f"{title}1600000000.0\n4.0\n1.5\n2.5\n", "P1_EDA_left.csv").signals["eda"]
    assert (signal.rate_hz, list(signal.values)) == (4, [1.5, 2.5])


def test_a_file_of_remarks_does_not_move_the_start_even_in_an_inner_folder(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "skin.csv").write_text(table("time_s,eda", TIMES_S + 500))
    (tmp_path / "inner" / "subject.csv").write_text("age,height\n23,170\n")
    assert read_recording(tmp_path).signals["eda"].start_s == 0
    (tmp_path / "other.zip").touch()
    with pytest.raises(UserError, match="2 folders or zips: name one"):
        read_recording(tmp_path)


def test_a_slower_column_keeps_its_own_rate(read):
    rows = [f"{row},{'' if i % 4 else 70}" for i, row in enumerate(ROWS)]
    signals = read("\n".join(["time,eda,hr", *rows, ""])).signals
    assert (signals["eda"].rate_hz, signals["hr"].rate_hz, len(signals["hr"].values)) == (4, 1, 100)


def test_a_list_of_intervals_is_its_own_clock(read):
    assert list(read("RR\n800\n900\n1000\n").signals["ibi"].stamps_s) == [0.8, 1.7, 2.7]


def test_a_long_file_is_the_same_in_blocks(read, monkeypatch):
    monkeypatch.setattr(file_module, "_BLOCK_BYTES", 500)
    np.testing.assert_allclose(read(CLEAN).signals["eda"].values, EDA_US)


def test_a_cut_off_gzip_gives_its_whole_lines(read):
    recording = read(gzip.compress(CLEAN.encode())[:1200], "recording.csv.gz")
    values = recording.signals["eda"].values
    assert 100 < len(values) < 400
    np.testing.assert_allclose(values, EDA_US[: len(values)])
    assert "cut off" in recording.notes[0]


def test_the_sheets_of_a_workbook_are_one_recording(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Recorded by the lab"])
    for title, value in (("GSR", 5.5), ("HR", 70)):
        sheet = workbook.create_sheet(title)
        sheet.append(["Time", title])
        for time_s in TIMES_S:
            sheet.append([LATE + timedelta(seconds=time_s), value])
    workbook.save(tmp_path / "recording.xlsx")
    signals = read_recording(tmp_path / "recording.xlsx").signals
    found = {name: (each.rate_hz, set(each.values)) for name, each in signals.items()}
    assert found == {"eda": (4, {5.5}), "hr": (4, {70})}


def test_our_own_recordings_keep_their_times_and_their_version_is_checked(tmp_path):
    (tmp_path / "eda.csv").write_text(table("time_s,eda", TIMES_S + 2))
    (tmp_path / "hr.csv").write_text("time_s,hr\n")
    manifest = tmp_path / "recording.json"
    manifest.write_text('{"version": 1, "synthetic": true, "baseline_s": [2, 60]}')
    recording = read_recording(tmp_path)
    assert recording.signals["eda"].start_s == 2
    assert (recording.is_synthetic, recording.baseline_s) == (True, (2, 60))
    assert "hr.csv" in recording.notes[0]
    manifest.write_text('{"version": 2}')
    with pytest.raises(UserError, match="version 2"):
        read_recording(tmp_path)


def test_a_zip_is_read_without_writing_anything(tmp_path):
    path = tmp_path / "inner" / "export.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("../EDA.csv", "1700000000.0\n\n4.0\n1.5\n2.5\n")
        archive.writestr("__MACOSX/._EDA.csv", b"\0\5")
    assert list(read_recording(path).signals["eda"].values) == [1.5, 2.5]
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_a_zip_that_unpacks_to_far_too_much_is_refused_unread(tmp_path):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("eda.csv", CLEAN)
        archive.filelist[0].file_size = 10**9
    with pytest.raises(UserError, match="times its size"):
        read_recording(path)
