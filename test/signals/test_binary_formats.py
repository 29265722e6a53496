"""Cases that the real example files do not show."""

import struct
import sys

import edfio
import numpy as np
import pytest

from affect_teleop.errors import UserError
from affect_teleop.signals.reading import read_recording


def xdf_chunk(tag, content):
    return b"\x04" + struct.pack("<IH", len(content) + 2, tag) + content


def xdf_stream(number, name, declared_hz, stamps_s, value, unit=""):
    header = (
        f"<info><name>{name}</name><type>{name}</type><channel_count>1</channel_count>"
        f"<nominal_srate>{declared_hz}</nominal_srate><channel_format>double64</channel_format>"
        f"<desc><channels><channel><unit>{unit}</unit></channel></channels></desc></info>"
    )
    samples = b"".join(struct.pack("<Bdd", 8, stamp_s, value) for stamp_s in stamps_s)
    stream = struct.pack("<I", number)
    return (
        xdf_chunk(2, stream + header.encode())
        + xdf_chunk(3, stream + struct.pack("<BI", 4, len(stamps_s)) + samples)
        + xdf_chunk(6, stream + b"<info></info>")
    )


def test_xdf_streams_are_aligned_by_their_times_and_not_by_their_declared_rates(tmp_path):
    path = tmp_path / "lab.xdf"
    path.write_bytes(
        b"XDF:"
        + xdf_chunk(1, b"<info><version>1.0</version></info>")
        + xdf_stream(1, "EDA", 10_000, 500 + np.arange(150) / 15, 200.0, "kOhm")
        + xdf_stream(2, "Temperature", 0, 503 + np.arange(75) / 7.5, 33.0)
        + xdf_stream(3, "HeartRate", 1, [505.0], 70.0)
        + xdf_stream(4, "ECG", 130, [], 0.0)
    )
    recording = read_recording(path)
    found = {n: (s.rate_hz, s.start_s, s.values[0]) for n, s in recording.signals.items()}
    assert found == {"eda": (15, 0, 5), "temp": (7.5, 3, 33), "hr": (None, 5, 70)}
    assert any("declares 10000 Hz" in note for note in recording.notes)
    assert any("'ECG': left out" in note for note in recording.notes)


def test_a_pause_in_an_edf_stays_a_gap(tmp_path):
    signal = edfio.EdfSignal(np.linspace(2, 3, 12), 4, label="GSR", physical_dimension="uS")
    content = edfio.Edf([signal], annotations=[]).to_bytes()
    path = tmp_path / "paused.edf"
    path.write_bytes(content.replace(b"EDF+C", b"EDF+D").replace(b"+2\x14\x14", b"+9\x14\x14"))
    stamps_s = read_recording(path).signals["eda"].stamps_s
    assert list(stamps_s[6:10]) == [1.5, 1.75, 9, 9.25]


def test_samples_that_opensignals_lost_stay_a_gap(data, tmp_path):
    lines = (data / "formats/opensignals/eda_hot_surface.txt").read_text().splitlines(True)
    path = tmp_path / "lossy.txt"
    path.write_text("".join(lines[:17] + lines[22:]))
    signal = read_recording(path).signals["eda"]
    assert signal.end_s == pytest.approx(37.049)
    assert np.diff(signal.stamps_s).max() == pytest.approx(0.006)


def test_a_missing_library_names_the_extra(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "bioread", None)
    with pytest.raises(UserError, match=r"\[formats\]"):
        read_recording(data / "formats/biopac_acq/r42_test.acq")
