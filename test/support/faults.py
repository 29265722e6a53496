"""The fault matrix: what goes wrong at full speed, and how soon a zero must be on the wire."""

import math
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from sensor_msgs.msg import Joy
from std_msgs.msg import Bool

from support.rig import ENABLE, ESTOP

ESTOP_SUBSCRIPTIONS = 5  # the arbiter and the witness have two each, and the bridge one


@dataclass(frozen=True)
class Fault:
    name: str
    limit_s: float | None  # None: as soon as the link allows
    cause: Callable  # may give the time from which to count
    mend: Callable = lambda rig: None
    safe_mps: float = 0.0
    needs_centring: bool = True


def _push(rig):
    rig.hand.set(ENABLE, forward=1.0)


def _signal(node, number):
    def send(rig):
        pid = rig.launcher.pid if node == "launcher" else rig.pid(node)
        time_s = time.monotonic()
        os.kill(pid, number)
        return time_s

    return send


def _estop_topic(is_held):
    def publish(rig):
        if not hasattr(rig, "estop"):
            rig.estop = rig.ros.publisher(Bool, "estop", subscribers=ESTOP_SUBSCRIPTIONS)
            time.sleep(0.3)  # the subscribers find us a moment after we find them
        time_s = time.monotonic()
        rig.estop.publish(Bool(data=is_held))
        return time_s

    return publish


def _for_a_while(begin, end):
    """Counts from the moment that the link carries bytes again."""

    def cause(rig):
        begin(rig.wire)
        time.sleep(1.0)
        end(rig.wire)

    return cause


def _joy(axes, buttons):
    return lambda rig: rig.hand.send(Joy(axes=axes, buttons=buttons))


OPERATOR_FAULTS = [
    Fault(
        "dead-man's switch released",
        0.05,
        lambda rig: rig.hand.set(forward=1.0),
        needs_centring=False,
    ),
    Fault(
        "emergency stop button", 0.05, lambda rig: rig.hand.set(ENABLE, ESTOP, forward=1.0), _push
    ),
    Fault("emergency stop topic", 0.05, _estop_topic(True), _estop_topic(False)),
    Fault("joy falls silent", 0.35, lambda rig: rig.hand.send(None), _push),
    Fault("NaN in joy", 0.35, _joy([0.0, math.nan], [0, 0, 0, 0, 1]), _push),
    Fault("short joy message", 0.35, _joy([0.0], [0]), _push),
]
SENSE_FAULTS = [
    Fault(
        "bump",
        0.05,
        lambda rig: rig.wire.bump("front"),
        lambda rig: rig.wire.bump(""),
        needs_centring=False,
    ),
    Fault(
        "obstacle (to creeping speed)",
        0.05,
        lambda rig: rig.wire.place_obstacle(0.3),
        lambda rig: rig.wire.clear_obstacles(),
        safe_mps=0.05,
        needs_centring=False,
    ),
]
PROCESS_FAULTS = [
    *(
        Fault(f"{node} killed", 0.35, _signal(node, signal.SIGKILL))
        for node in ("joystick", "arbiter")
    ),
    *(
        Fault(f"{node} frozen", 0.35, _signal(node, signal.SIGSTOP), _signal(node, signal.SIGCONT))
        for node in ("joystick", "arbiter")
    ),
    Fault("bridge killed", 2.0, _signal("bridge", signal.SIGKILL)),
]
LINK_FAULTS = [
    Fault("cable pulled", None, _for_a_while(lambda w: w.pull_cable(), lambda w: w.replug())),
    Fault(
        "USB adapter pulled",
        None,
        _for_a_while(lambda w: w.pull_cable(usb=True), lambda w: w.replug()),
    ),
    Fault(
        "noise on the line", None, _for_a_while(lambda w: w.add_noise(), lambda w: w.add_noise(0))
    ),
    Fault("robot rebooted", None, lambda rig: rig.wire.reboot()),
]
ENDINGS = [
    Fault(name, 0.35, _signal("launcher", number))
    for name, number in {
        "Ctrl-C": signal.SIGINT,
        "SIGTERM": signal.SIGTERM,
        "terminal closed": signal.SIGHUP,
        "launcher killed": signal.SIGKILL,
    }.items()
]
UNPLUGGED = Fault(
    "gamepad unplugged",
    0.35,
    lambda rig: rig.hand.tell(plugged=False),
    lambda rig: rig.hand.tell(plugged=True),
)


def _link(**condition):
    return lambda rig: vars(rig.link).update(condition)


NETWORK_FAULTS = [
    Fault("network cut", 0.35, _link(loss=1.0), _link(loss=0.0)),
    Fault("network stalls, then delivers", 0.35, _link(is_stalled=True), _link(is_stalled=False)),
    Fault("network delay of 0.3 s", 0.35, _link(delay_s=0.3), _link(delay_s=0.0)),
]
RECOVERABLE = OPERATOR_FAULTS + SENSE_FAULTS + PROCESS_FAULTS + LINK_FAULTS


def time_to_stop_s(rig, fault):
    """From the fault until the emulator has read the whole command that makes it safe."""
    before_s = time.monotonic()
    reported_s = fault.cause(rig)
    from_s = reported_s or (before_s if fault.limit_s else time.monotonic())

    def is_safe(command):
        return command.name in ("velocity", "stop") and command.linear_mps <= fault.safe_mps + 1e-3

    return rig.wire.wait_for(is_safe, since_s=from_s).time_s - from_s


def moves_by_itself(rig, fault, watch_s):
    """Whether the robot sets off again once the fault is over, with the stick still pushed."""
    time.sleep(0.3)
    from_s = time.monotonic()
    fault.mend(rig)
    time.sleep(watch_s)
    return any(command.is_motion for command in rig.wire.since(from_s))
