import subprocess
import sys
from dataclasses import replace

import pytest

from affect_teleop.cli.doctor.signals import ChannelCheck, channels_report, listen, model_report
from affect_teleop.models.model_file import load_model
from affect_teleop.readers.read import read_recording
from affect_teleop.signals.synthetic import Artefact, synthetic_recording
from affect_teleop.sources.replay import ReplaySource
from affect_teleop.sources.source import ChannelOrigin


def test_a_loose_sensor_gets_a_remedy_and_costs_the_model_its_features():
    loose = Artefact("lead_off", 0, 60, channels=("eda",))
    checks = listen(ReplaySource(synthetic_recording(60, artefacts=[loose])), 15)
    assert [name for name, check in checks.items() if check.reason] == ["eda"]
    assert "check that the sensor sits" in checks["eda"].reason
    assert checks["ppg"].measured_hz == 64
    assert "  poor eda: eda_" in model_report(load_model("starter"), checks)[0]


@pytest.mark.parametrize("factor", [1e-2, 10])
def test_an_ecg_in_the_wrong_unit_gets_that_remedy(data, factor):
    recording = read_recording(data / "signals/mitdb/100.hea")
    ecg = recording.signals["ecg"]
    wrong = replace(recording, signals={"ecg": replace(ecg, values=ecg.values * factor)})
    checks = listen(ReplaySource(wrong), 15)
    assert "--unit ecg=" in checks["ecg"].reason


def test_a_rate_that_is_wrong_or_too_low_is_named():
    checks = {"ppg": ChannelCheck(ChannelOrigin("band/1", 64), measured_hz=10)}
    assert "declared rate is wrong" in channels_report(checks)
    text, is_usable = model_report(load_model("starter"), checks)
    assert "ppg under" in text
    assert not is_usable


@pytest.mark.realtime
def test_it_works_without_ros_a_display_or_sound(tmp_path, monkeypatch):
    (tmp_path / "rclpy.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("SDL_AUDIODRIVER", "absent")
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    words = [sys.executable, "-m", "affect_teleop", "doctor", "--source", "synthetic"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "ROS           missing" in done.stdout
    assert "not heard" in done.stdout
    assert "Signals of synthetic operator" in done.stdout
    assert not done.stderr


@pytest.mark.realtime
def test_a_bad_namespace_gets_one_line():
    words = "doctor", "--source", "topics", "--namespace", "a-b"
    done = subprocess.run([sys.executable, "-m", "affect_teleop", *words], capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert b"no ROS namespace" in done.stderr
