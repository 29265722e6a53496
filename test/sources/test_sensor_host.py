"""A sensor on another computer, between network namespaces that the test makes."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from affect_teleop.errors import UserError
from affect_teleop.sources.settings import SourceSettings, resolved
from support.hosts import Link, can_make_hosts

# liblsl as it comes, but quiet. It only answers, so all other traffic is ours.
SENDER = """
import math, time, pylsl
pylsl.set_config_content("[log]\\nlevel = -3\\n")
outlet = pylsl.StreamOutlet(pylsl.StreamInfo("Rig", "EDA", 1, 10, "float32", "rig"))
print("ready", flush=True)
while True:
    outlet.push_sample([5 + math.sin(time.monotonic() / 5)])
    time.sleep(0.1)
"""
LISTENER = """
import sys, time
from affect_teleop.sources.opening import open_source
from affect_teleop.sources.settings import SourceSettings
source = open_source(SourceSettings(source="lsl", sensor_host=sys.argv[1]))
until_s, heard = time.monotonic() + float(sys.argv[2]), {}
while not heard and time.monotonic() < until_s:
    time.sleep(0.1)
    heard = source.read(time.monotonic()).samples
source.close()
print(*heard)
"""


@pytest.fixture(scope="module")
def link():
    pytest.importorskip("pylsl")
    if not can_make_hosts():
        pytest.skip("network namespaces need root and iproute2")
    with closing(Link()) as link:
        words = [*link.operator.prefix, sys.executable, "-c", SENDER]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as sender:
            try:
                assert sender.stdout.readline() == b"ready\n"
                yield link
            finally:
                sender.kill()


def run_beside_the_robot(link, *words):
    environment = os.environ | {"SDL_AUDIODRIVER": "dummy"}
    words = [*link.robot.prefix, sys.executable, *words]
    return subprocess.run(words, capture_output=True, text=True, env=environment, timeout=120)


@pytest.mark.realtime
def test_only_a_computer_that_is_named_is_asked_and_heard(link):
    before = link.robot.udp_frames_sent
    unasked = run_beside_the_robot(link, "-c", LISTENER, "", "2")
    assert (unasked.returncode, unasked.stdout, link.robot.udp_frames_sent) == (0, "\n", before)
    assert run_beside_the_robot(link, "-c", LISTENER, link.operator.address, "60").stdout == "eda\n"


@pytest.mark.realtime
def test_doctor_lists_and_hears_the_named_computers_streams(link):
    words = "doctor", "--sensor-host", link.operator.address, "--duration", "10"
    report = run_beside_the_robot(link, "-m", "affect_teleop", *words).stdout
    assert "Rig (type:EDA" in report
    assert "Rig/1" in report


@pytest.mark.realtime
def test_a_host_that_is_no_name_gets_one_line(link):
    done = run_beside_the_robot(link, "-m", "affect_teleop", "doctor", "--sensor-host", "a..b")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "'a..b' is unknown" in done.stderr


def test_a_host_implies_lsl_and_fits_no_other_source():
    assert resolved(SourceSettings(sensor_host="rig")).source == "lsl"
    with pytest.raises(UserError, match="source is serial"):
        resolved(SourceSettings(sensor="arduino", sensor_host="rig"))
