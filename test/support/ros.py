"""The `ros` fixture: real node processes on a domain of their own, and a node to talk to them."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import yaml

from affect_teleop.process import claim_name


def wait_until(condition, timeout_s=20.0, what="the condition"):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"waited {timeout_s} s for {what}"
        time.sleep(0.005)
    return result


def claim_domain():
    """A ROS domain that no other test on this machine holds, and the socket that holds it."""
    for step in range(70):
        domain = 30 + (os.getpid() + step) % 70
        if claim := claim_name(f"test domain {domain}"):
            return domain, claim
    raise RuntimeError("every test domain is taken")


class Process(subprocess.Popen):
    def __init__(self, words, log, **options):
        self.log = log
        with log.open("wb") as file:
            options = {"stdout": file, "stderr": file, "start_new_session": True} | options
            super().__init__([str(word) for word in words], **options)

    @property
    def output(self):
        return self.log.read_text()

    def nodes(self):
        """The launcher's living children, as {node name: pid}."""
        found = {}
        for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split():
            with contextlib.suppress(OSError):
                for word in Path(f"/proc/{pid}/cmdline").read_text().split("\0"):
                    if word.startswith("affect_teleop.nodes.") and "container" not in word:
                        found[word.rpartition(".")[2]] = int(pid)
        return found


class Ros:
    def __init__(self, folder, domain):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.folder = folder
        self.processes = []
        self._closing = threading.Event()
        self._context = rclpy.Context()
        self._context.init(domain_id=domain)
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._threads = []
        self._in_background(lambda: self._executor.spin_once(timeout_sec=0.05), period_s=0)

    def _in_background(self, action, period_s):
        def loop():
            while not self._closing.wait(period_s):
                action()

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def start(self, *words, **options):
        log = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(words, log, **options))
        return self.processes[-1]

    def start_node(self, name, **parameters):
        """One node, in the root namespace."""
        file = self.folder / f"parameters-{len(self.processes)}.yaml"
        values = {key: str(v) if isinstance(v, Path) else v for key, v in parameters.items()}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
        options = ["--ros-args", "--params-file", file] if parameters else []
        return self.start(sys.executable, "-m", f"affect_teleop.nodes.{name}", *options)

    def start_command(self, *words, **options):
        return self.start(sys.executable, "-m", "affect_teleop", *words, **options)

    def listen(self, kind, topic, qos=5000):
        """A list that grows with the topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def listen_status(self, kind, namespace="", qos=100):
        from std_msgs.msg import String

        statuses = []
        self.node.create_subscription(
            String,
            f"{namespace}/{kind.TOPIC}",
            lambda message: statuses.append(kind.from_json(message.data)),
            qos,
        )
        return statuses

    def publisher(self, kind, topic, qos=10, subscribers=1):
        """A publisher, once that many subscribers have found it."""
        publisher = self.node.create_publisher(kind, topic, qos)
        wait_until(lambda: publisher.get_subscription_count() >= subscribers, what=topic)
        return publisher

    def repeat(self, kind, topic, make_message, rate_hz=20.0):
        """Publishes `make_message()` until the test ends, but for the times that it gives None."""
        publisher = self.node.create_publisher(kind, topic, 10)

        def publish():
            if (message := make_message()) is not None:
                publisher.publish(message)

        self._in_background(publish, 1 / rate_hz)
        return publisher

    def close(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            print(f"--- {' '.join(process.args[1:])}\n{process.output}")
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()


@pytest.fixture
def ros(tmp_path, monkeypatch):
    domain, claim = claim_domain()
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    with claim, contextlib.closing(Ros(tmp_path, domain)) as harness:
        # A full collection of pytest's heap can silence the pretended operator past a timeout.
        gc.disable()
        yield harness
        gc.enable()
