"""The bridge's delays and CPU time, beside a bare rclpy node that only writes to a port.

Run it as `python benchmarks/bridge.py`.
"""

import contextlib
import itertools
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from std_msgs.msg import String

from affect_teleop.graph.network import network_environment
from affect_teleop.robots.pioneer_frames import command
from affect_teleop.status import RobotStatus

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.ros import Ros, claim_domain, wait_until
from support.wire import Wire

BARE_NODE = """
import sys, rclpy, serial
from geometry_msgs.msg import Twist
from rclpy.experimental import EventsExecutor
rclpy.init()
node, port, executor = rclpy.create_node("bare"), serial.Serial(sys.argv[1]), EventsExecutor()
node.create_subscription(Twist, "bare", lambda message: port.write(bytes(18)), 1)
executor.add_node(node)
while rclpy.ok():
    executor.spin_once(timeout_sec=0.05)
"""


def show(name, delays_s):
    median_ms, p99_ms = np.percentile(delays_s, [50, 99]) * 1000
    print(f"{name:46} median {median_ms:6.2f} ms  99 % {p99_ms:6.2f} ms  n = {len(delays_s)}")


def delay_s(publisher, wire, mmps, expected):
    """From publishing a speed to the first byte of what it causes."""
    message, first = Twist(linear=Vector3(x=mmps / 1000)), len(wire.received)
    sent_s = time.monotonic()
    publisher.publish(message)
    time.sleep(random.uniform(0.025, 0.035))
    arrivals = wait_until(
        lambda: [at_s for at_s, data in wire.received[first:] if expected in data]
    )
    return arrivals[0] - sent_s


def arm(publisher, statuses):
    first = len(statuses)
    while len(statuses) < first + 2 or statuses[-1].note:
        publisher.publish(Twist())
        time.sleep(0.05)


def measure_idle_line(ros, publisher, wire, statuses):
    with Wire(tempfile.mkdtemp(dir=ros.folder)) as bare_wire:
        ros.start(sys.executable, "-c", BARE_NODE, bare_wire.port)
        bare_publisher = ros.publisher(Twist, "bare")
        wait_until(lambda: bare_publisher.publish(Twist()) or bare_wire.received)
        arm(publisher, statuses)
        ours, bare = [], []
        for mmps in range(1, 501):
            ours.append(delay_s(publisher, wire, mmps, command(11, mmps)))
            bare.append(delay_s(bare_publisher, bare_wire, mmps, b"\0"))
    show("cmd_vel to first byte, idle line", ours)
    show("the same through a bare node", bare)


def measure_busy_line(publisher, wire):
    delays_s, speeds = [], itertools.cycle(range(100, 500))
    for _ in range(100):
        for mmps in itertools.islice(speeds, random.randrange(40, 80)):
            publisher.publish(Twist(linear=Vector3(x=mmps / 1000)))
            time.sleep(0.0009)
        delays_s.append(delay_s(publisher, wire, 0, command(11, 0)))
    show("a stop to first byte, after commands at 1 kHz", delays_s)


def measure_bumps(ros, wire):
    heard_s, delays_s = {}, []
    ros.node.create_subscription(
        String, "bumper", lambda message: heard_s.setdefault(message.data, time.monotonic()), 10
    )
    wait_until(lambda: heard_s)
    for side in ("front", "rear") * 50:
        heard_s.pop(side, None)
        packet_s = wire.bump(side)
        delays_s.append(wait_until(lambda side=side: heard_s.get(side)) - packet_s)
    show("status packet to bumper", delays_s)


def measure_cpu(ros):
    def cpu_s(process):
        ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    nodes = {
        name: ros.start_node(name, port=ros.folder / "sim") for name in ("simulator", "bridge")
    }
    ros.repeat(Twist, "cmd_vel", Twist)
    ros.repeat(String, "gripper", lambda: String(data="hold"), rate_hz=10)
    wait_until(lambda: "connected to" in nodes["bridge"].output)
    before_s = {name: cpu_s(process) for name, process in nodes.items()}
    time.sleep(20)
    for name, process in nodes.items():
        print(f"{name}, parked: {(cpu_s(process) - before_s[name]) / 20:.1%} of a core")


def main():
    domain, claim = claim_domain()
    os.environ |= network_environment("local") | {"ROS_DOMAIN_ID": str(domain)}
    with claim, tempfile.TemporaryDirectory() as folder, Wire(folder) as wire:
        ros = Ros(Path(folder), domain)
        try:
            bridge = ros.start_node("bridge", port=wire.port)
            publisher, statuses = ros.publisher(Twist, "cmd_vel"), ros.listen_status(RobotStatus)
            measure_idle_line(ros, publisher, wire, statuses)
            arm(publisher, statuses)
            measure_busy_line(publisher, wire)
            measure_bumps(ros, wire)
            bridge.terminate()
            measure_cpu(ros)
        finally:
            with contextlib.redirect_stdout(None):  # the nodes' logs
                ros.close()


if __name__ == "__main__":
    main()
