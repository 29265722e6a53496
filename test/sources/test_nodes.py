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
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool, Float32, Float64MultiArray
from std_srvs.srv import Trigger

from affect_teleop.behavior.operator_state import StressLimits
from affect_teleop.models.confidence import Alarm
from affect_teleop.nodes.base import KEPT
from affect_teleop.nodes.samples import KEPT_SAMPLES
from affect_teleop.readers.read import read_recording
from affect_teleop.status import QualityStatus
from support.live import s01
from support.models import starter_as
from support.ros import wait_until

pytestmark = pytest.mark.realtime

OUTLET = Path(__file__).parents[1] / "support" / "live_outlet.py"


MODULES = [f"affect_teleop.nodes.{name}" for name in ("container", "physiology", "engagement")]


class Nodes:
    """Listens to the two nodes, and can start them in one process as the launcher does."""

    def __init__(self, ros):
        self.numbers = ros.listen(Float32, "engagement")
        self.qualities = ros.listen_status(QualityStatus)
        self._details = ros.listen(DiagnosticArray, "engagement/detail", KEPT_SAMPLES)
        self._ros = ros
        self._file = ros.folder / "both.yaml"

    def start(self, **parameters):
        parameters["state_dir"] = str(self._ros.folder)
        self._file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        self.restart()
        wait_until(lambda: self.numbers, 60, "the nodes")
        return self

    def restart(self):
        words = sys.executable, "-m", *MODULES, "--ros-args", "--params-file", self._file
        self.process = self._ros.start(*words)

    def retake_baseline(self):
        client = self._ros.node.create_client(Trigger, "engagement/retake_baseline")
        wait_until(client.service_is_ready, what="the service")
        reply = client.call_async(Trigger.Request())
        wait_until(reply.done, what="the reply")
        return reply.result()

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


def test_the_fastest_replay_equals_predict_publishes_every_sample_and_ends(ros, data, predict):
    ended = ros.listen(Bool, "engagement/ended", KEPT)
    pulse = ros.listen(Float64MultiArray, "physiology/ppg", KEPT_SAMPLES)
    nodes = Nodes(ros).start(recording=str(s01(data)), baseline="1463:1770", speed=1000.0)
    expected = predict("1463:1770")
    wait_until(lambda: ended and nodes.time_s == max(expected), 60, "the end")
    assert_agree(nodes.indices(1770), expected)
    count = len(read_recording(s01(data)).signals["ppg"].values)
    wait_until(lambda: sum(len(each.data) for each in pulse) == 2 * count, what="every sample")
    wait_until(lambda: math.isnan(nodes.numbers[-1].data))
    last = nodes.details(1)[0]
    assert (last["source"], last["model"]) == ("replay of S01.zip", "starter (the bundled default)")
    reply = nodes.retake_baseline()
    assert (reply.success, "nobody can rest" in reply.message) == (False, True)


def test_a_killed_process_carries_on_with_its_baseline(ros):
    diagnostics = ros.listen(DiagnosticArray, "/diagnostics")
    nodes = Nodes(ros).start(speed=10.0)
    nodes.wait_until_known()
    wait_until(lambda: (ros.folder / "baseline.json").exists() and nodes.time_s > 195)
    nodes.process.kill()
    nodes.process.wait()
    after_s = nodes.time_s + 2
    nodes.restart()
    wait_until(lambda: np.isfinite(list(nodes.indices(after_s).values())).any(), 60, "a number")
    assert math.isnan(next(iter(nodes.indices(after_s).values())))
    times_s = [float(each["time_s"]) for each in nodes.details()]
    assert times_s == sorted(set(times_s))
    assert "baseline is taken" not in nodes.process.output
    assert {each["synthetic"] for each in nodes.details()} == {"True"}
    wait_until(lambda: nodes.qualities and nodes.qualities[-1].faults.get("eda") == "")
    wait_until(lambda: diagnostics and diagnostics[-1].status[0].message == "estimating")


def test_each_node_runs_alone_on_its_defaults_and_they_find_each_other(ros):
    nodes = Nodes(ros)
    physiology, engagement = ros.start_node("physiology"), ros.start_node("engagement")
    nodes.wait_until_known()
    last = wait_until(lambda: nodes.details(1))[0]
    assert (last["model"], last["synthetic"]) == ("synthetic (the bundled default)", "True")
    assert "synthetic operator with the model synthetic" in engagement.output
    physiology.kill()
    wait_until(lambda: math.isnan(nodes.numbers[-1].data), what="NaN")


def test_engagement_alone_equals_predict_on_anybodys_topics_and_retakes(
    ros, data, predict, tmp_path
):
    nodes = Nodes(ros)
    limits = ros.listen_status(StressLimits)
    stress_model = starter_as(tmp_path, "stress", Alarm(0.66, 0.6))
    engagement = ros.start_node("engagement", baseline="371:618", stress_model=stress_model)
    wait_until(lambda: nodes.numbers, 60, "the node")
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
    reply = nodes.retake_baseline()
    assert (reply.success, "rest for" in reply.message) == (True, True)
    wait_until(lambda: "retaking the baseline" in engagement.output)
    assert_agree(nodes.indices(618), predict("371:618"))
    assert nodes.details(1)[0]["model"] == "starter (the bundled default)"
    assert set(limits) == {StressLimits(above=0.66, below=0.6)}


def test_bare_and_best_effort_topics_are_taken_in(ros):
    aligned = [ros.listen(Float64MultiArray, f"physiology/aligned/{x}") for x in ("eda", "temp")]
    converted = ros.listen(Float64MultiArray, "physiology/eda")
    ros.start_node("physiology", source="topics")
    ros.repeat(Float32, "biosensors/shimmer3_gsr/gsr", lambda: Float32(data=400.0), 50)
    temp = ros.node.create_publisher(Float64MultiArray, "physiology/temp", qos_profile_sensor_data)

    def both_have_come():
        temp.publish(Float64MultiArray(data=[time.time(), 33.0]))
        return all(aligned)

    wait_until(both_have_come, 60)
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
    nodes = Nodes(ros).start(source="lsl", stream=outlet.source_id, baseline="0:120")
    senders = [outlet(s01(data), "--speed", 30)]
    wait_until(lambda: nodes.time_s > 240, 60, "four minutes of signal")
    assert_agree(nodes.indices(120), predict("0:120"), tolerance=1e-6)

    def restart():
        senders.append(outlet(s01(data), "--speed", 30, "--from-s", 400))

    nodes.goes_unknown_and_comes_back(senders[0].kill, restart)
    for order in ("hold 3", "jump -100"):
        nodes.goes_unknown_and_comes_back(lambda order=order: print(order, file=senders[1].stdin))
    times_s = [float(each["time_s"]) for each in nodes.details()]
    assert times_s == sorted(set(times_s))
    assert "clock jumped" in nodes.process.output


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
