"""An outside package, made of the examples in docs/architecture.md, is installed and used."""

import json
import os
import re
import select
import subprocess
import sys
import threading
import tty
from pathlib import Path

import pytest

from affect_teleop.signals.synthetic.study import write_synthetic_study
from support.rig import Rig
from support.ros import wait_until

PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"


def blocks(language):
    plugins, _ = PAGE.read_text().split("### A policy rule")
    return re.findall(rf"^```{language}\n(.*?)^```", plugins, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """One in which pip has installed the package."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    (source / "my_package.py").write_text("\n".join(blocks("python")))
    (source / "pyproject.toml").write_text(blocks("toml")[0])
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return {"PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])}


@pytest.fixture
def command(environment):
    def run(*words):
        words = [sys.executable, "-m", "affect_teleop", *map(str, words)]
        done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_its_reader_and_its_feature_serve_the_commands(command, tmp_path):
    file = tmp_path / "ada.ring"
    file.write_text("".join(f"{5 + sample / 1000}\n" for sample in range(8 * 60)))
    options = ("--reader-setting", "ring.rate_hz=8")
    (channel,) = json.loads(command("inspect", file, "--json", *options))["channels"]
    assert (channel["name"], channel["rate_hz"], channel["samples"]) == ("eda", 8, 480)
    heading, *_, last = command("features", file, "--window", 20, "--step", 10, *options).split()
    row = dict(zip(heading.split(","), last.split(","), strict=True))
    assert float(row["eda_peak_us"]) == pytest.approx(5.479, abs=0.01)


def test_its_learner_trains_a_model_that_predicts(command, tmp_path):
    labels = write_synthetic_study(tmp_path, people=3, channels=("eda", "hr"), epochs=3)
    model = tmp_path / "model.json"
    method = ("--method", "ridge", "--set", "alpha=100")
    command("train", labels, "--target", "engagement", *method, "-o", model)
    rows = command("predict", model, tmp_path / "recordings/S01/day1").split()
    assert {"low", "high"} <= {row.split(",")[3] for row in rows}


class RoverFirmware(threading.Thread):
    """The robot of the example, behind a pseudo-terminal."""

    def __init__(self):
        super().__init__(daemon=True)
        self._line, device = os.openpty()
        tty.setraw(device)
        self.port = os.ttyname(device)
        self.setpoint = (0.0, 0.0)  # in thousands of steps a second, and in rad/s
        self.is_finished = False

    def run(self):
        pending = b""
        while not self.is_finished:
            if select.select([self._line], [], [], 0.1)[0]:
                *lines, pending = (pending + os.read(self._line, 1000)).split(b"\n")
                for line in filter(None, lines):
                    self.setpoint = tuple(int(word) / 1000 for word in line.split()[1:])
                    os.write(self._line, b"OK\n")


@pytest.mark.realtime
def test_its_robot_is_driven_with_its_own_settings_and_stops(ros, environment, tmp_path):
    config = tmp_path / "rover.yaml"
    config.write_text("bridge: {ros__parameters: {rover: {steps_per_m: 2000}}}")
    rover = RoverFirmware()
    rover.start()
    rig = Rig(ros, rover, f"config:={config}", robot="rover", env=os.environ | environment)
    rig.drive(speed_mps=1.0)  # 0.5 m/s, at twice the default number of steps
    rig.hand.set()
    wait_until(lambda: rover.setpoint == (0, 0))
    rover.is_finished = True
