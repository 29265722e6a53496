import csv
import io
import math
import subprocess
import sys
import time
import uuid
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool, Float32, Float64MultiArray

from affect_teleop.nodes.base import KEPT
from affect_teleop.readers.read import read_recording
from affect_teleop.status import ListenerStatus, QualityStatus, SourceStatus
from support.live import s01
from support.ros import wait_until

pytestmark = pytest.mark.realtime

OUTLET = Path(__file__).parents[1] / "support" / "live_outlet.py"


class Nodes:
    def __init__(self, ros, source, model="starter", **physiology):
        self.numbers = ros.listen(Float32, "engagement")
        self.qualities = ros.listen_status(QualityStatus)
        self._details = ros.listen(DiagnosticArray, "engagement/detail")
        answers = ros.listen_status(ListenerStatus)
        shared = {"source": source, "state_dir": ros.folder}
        self._parameters = {
            "physiology": shared | physiology,
            "engagement": shared | {"model": model},
        }
        self._ros = ros
        self.processes = {}
        for name in self._parameters:
            self.start(name)
        wait_until(lambda: answers, 60, "the nodes to meet")

    def start(self, name):
        self.processes[name] = self._ros.start_node(name, **self._parameters[name])

    def details(self, latest=0):
        messages = self._details[-latest:]
        return [{pair.key: pair.value for pair in each.status[0].values} for each in messages]

    @property
    def time_s(self):
        return max((float(each["time_s"]) for each in self.details(1)), default=0.0)

    def indices(self, after_s):
        pairs = ((float(each["time_s"]), float(each["index"])) for each in self.details())
        return {time_s: index for time_s, index in pairs if time_s > after_s}

    def goes_unknown_and_comes_back(self, fault, mend=lambda: None):
        count = len(self.numbers)
        fault()
        wait_until(lambda: any(math.isnan(each.data) for each in self.numbers[count:]), what="NaN")
        mend()
        self.wait_until_known()

    def wait_until_known(self):
        wait_until(lambda: self.numbers and math.isfinite(self.numbers[-1].data), 60, "a number")


@pytest.fixture
def predict(cli, data):
    def indices(baseline):
        status, output, _ = cli("predict", "starter", s01(data), "--baseline", baseline)
        assert status == 0
        rows = csv.DictReader(io.StringIO(output))
        return {float(row["time_s"]): float(row["index"] or "nan") for row in rows}

    return indices


def assert_agree(live, expected, tolerance=0.0):
    assert np.isfinite(list(live.values())).sum() > 100
    assert np.diff(list(live)).tolist() == [1] * (len(live) - 1)
    wanted = [expected[time_s] for time_s in live]
    np.testing.assert_allclose(list(live.values()), wanted, rtol=0, atol=tolerance)


def test_replay_equals_predict_through_a_restart_and_ends(ros, data, predict):
    ended = ros.listen(Bool, "engagement/ended", KEPT)
    nodes = Nodes(ros, "replay", recording=s01(data), baseline="1463:1770", speed=40.0)
    nodes.wait_until_known()
    nodes.processes["physiology"].kill()
    nodes.start("physiology")
    expected = predict("1463:1770")
    wait_until(lambda: ended and nodes.time_s == max(expected), 60, "the end")
    assert_agree(nodes.indices(1770), expected)
    wait_until(lambda: math.isnan(nodes.numbers[-1].data))
    assert nodes.details(1)[0]["source"] == "replay of S01.zip"


def test_a_killed_engagement_node_carries_on_with_the_synthetic_operator(ros):
    diagnostics = ros.listen(DiagnosticArray, "/diagnostics")
    nodes = Nodes(ros, "synthetic", "synthetic", speed=10.0, synthetic_channels="laboratory")
    nodes.wait_until_known()
    nodes.processes["engagement"].kill()
    before_s = nodes.time_s
    nodes.goes_unknown_and_comes_back(lambda: nodes.start("engagement"))
    times_s = [float(each["time_s"]) for each in nodes.details()]
    assert times_s == sorted(set(times_s))
    assert times_s[-1] > before_s
    assert {each["synthetic"] for each in nodes.details()} == {"True"}
    wait_until(lambda: nodes.qualities and nodes.qualities[-1].faults.get("eda") == "")
    wait_until(lambda: diagnostics[-1].status[0].message == "estimating")


def test_topics_in_unix_time_equal_predict(ros, data, predict):
    nodes = Nodes(ros, "topics", baseline="371:618")
    signals = read_recording(s01(data)).signals
    publishers = {
        name: ros.publisher(Float64MultiArray, f"physiology/{name}", 1000) for name in signals
    }
    origin_s = time.time()
    for from_s in range(0, 800, 10):
        for name, signal in signals.items():
            times_s, values = signal.between(from_s, from_s + 10)
            rows = np.column_stack([times_s + origin_s, values])
            publishers[name].publish(Float64MultiArray(data=rows.ravel().tolist()))
        time.sleep(0.03)
    wait_until(lambda: nodes.time_s >= 799)
    assert_agree(nodes.indices(618), predict("371:618"))


def test_bare_and_best_effort_topics_are_taken_in(ros):
    statuses = ros.listen_status(SourceStatus)
    converted = ros.listen(Float64MultiArray, "physiology/eda")
    Nodes(ros, "topics")
    ros.repeat(Float32, "biosensors/shimmer3_gsr/gsr", lambda: Float32(data=400.0), 50)
    temp = ros.node.create_publisher(Float64MultiArray, "physiology/temp", qos_profile_sensor_data)

    def both_have_come():
        temp.publish(Float64MultiArray(data=[time.time(), 33.0]))
        return {"eda", "temp"} <= {name for status in statuses for name in status.marks}

    wait_until(both_have_come)
    time_s, value = wait_until(lambda: converted)[-1].data[-2:]
    assert (time_s, value) == (pytest.approx(time.time(), abs=10), 2.5)


@pytest.fixture
def outlet(ros):
    """Its streams are told from those of other tests by their source_id."""
    pytest.importorskip("pylsl")

    def start(recording, *options):
        words = sys.executable, OUTLET, recording, start.source_id, *options
        return ros.start(*words, stdin=subprocess.PIPE, text=True, bufsize=1)

    start.source_id = uuid.uuid4().hex
    return start


def test_lsl_agrees_with_predict_and_recovers_from_every_fault(ros, data, predict, outlet):
    nodes = Nodes(ros, "lsl", stream=outlet.source_id, baseline="0:120")
    senders = [outlet(s01(data), "--speed", 30)]
    wait_until(lambda: nodes.time_s > 240, 60, "four minutes of signal")
    assert_agree(nodes.indices(120), predict("0:120"), tolerance=1e-6)

    def restart():
        senders.append(outlet(s01(data), "--speed", 30, "--from-s", 400))

    nodes.goes_unknown_and_comes_back(senders[0].kill, restart)
    for order in ("hold 3", "jump -100", "jump 259200"):
        nodes.goes_unknown_and_comes_back(lambda order=order: print(order, file=senders[1].stdin))
    times_s = [float(each["time_s"]) for each in nodes.details()]
    assert times_s == sorted(set(times_s))
    assert times_s[-1] < 3600
    assert nodes.processes["physiology"].output.count("clock jumped") >= 2


def test_doctor_measures_a_stream_that_is_stamped_in_bursts(cli, data, outlet):
    sender = outlet(s01(data), "--from-s", 400, "--burst-s", 0.5)
    wait_until(lambda: "ready" in sender.output)
    words = "--source", "lsl", "--stream", outlet.source_id, "--duration", 8, "--model", "starter"
    _, output, _ = cli("doctor", *words, "--unit", "temp=degF")
    assert f"eda (type:EDA, source_id:{outlet.source_id}), 4 Hz: #1 unlabelled = eda" in output
    rows = {
        line.split()[0]: line for line in output.partition("Signals of")[2].splitlines() if line
    }
    assert float(rows["ppg"].split()[4]) == pytest.approx(64, rel=0.03)
    assert rows["eda"].endswith("good")
    assert "not a skin temperature" in rows["temp"]
    assert "features can be had" in output
