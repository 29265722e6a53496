"""Writes every topic of the graph to the drive's bag, without deserialising any.

Every topic of the graph, with the type and QoS that the recorder subscribes with.

What rosbag2 stores about a topic: its type's definition, and what its publishers offer.
"""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import Log, ParameterEvent
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_parser import definition
from sensor_msgs.msg import BatteryState, Joy, LaserScan, Range
from std_msgs.msg import Bool, Empty, Float32, Float64, Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from affect_teleop.bag.folder import DriveFolder
from affect_teleop.bag.reading import Message
from affect_teleop.bag.writing import BagWriter, Topic
from affect_teleop.drives.settings import RecorderSettings
from affect_teleop.errors import require, suggest
from affect_teleop.nodes.base import SAMPLES, BaseNode, with_info
from affect_teleop.nodes.container import run_node
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.status import sample_topic

try:
    from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None

# Deep queues ride out a slow disk.
OURS = QoSProfile(depth=SAMPLES.depth)
WITH_PAST = QoSProfile(depth=SAMPLES.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Matches any publisher, and never makes the path to the motors wait for or repeat a message.
ANYBODYS = QoSProfile(depth=SAMPLES.depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def recorded_topics(settings: RecorderSettings) -> dict[str, tuple[Any, Any]]:
    """Subscribing by a list, before any publisher is known, misses no topic's first message."""
    samples = " ".join(sample_topic(channel) for channel in CHANNELS)
    timed_samples = " ".join(sample_topic(channel, settings.source) for channel in CHANNELS)
    groups = [
        (TwistStamped if settings.stamped else Twist, ANYBODYS, "operator/cmd_vel cmd_vel"),
        (Joy, ANYBODYS, "joy"),
        (Empty, ANYBODYS, "operator/acknowledge operator/reset simulator/reset"),
        (Bool, ANYBODYS, "estop estop/missed hold"),
        (Bool, WITH_PAST, "adapt engagement/ended"),
        (Float32, ANYBODYS, "engagement stress"),
        (Float64, ANYBODYS, "heartbeat"),
        (String, ANYBODYS, "operator/gripper gripper bumper operator/status robot/status"),
        (String, ANYBODYS, "console/controls simulator/controls simulator/world"),
        (String, OURS, "speech behavior/detail physiology/quality engagement/progress"),
        (String, OURS, "trial/status trial/command trial/answer stress/limits"),
        (String, WITH_PAST, "behavior behavior/shadow physiology/status"),
        (DiagnosticArray, WITH_PAST, "engagement/detail"),
        (Float64MultiArray, ANYBODYS, samples),
        (Float64MultiArray, ANYBODYS if settings.source == "none" else WITH_PAST, timed_samples),
        (Odometry, ANYBODYS, "odom"),
        (Range, ANYBODYS, "range"),
        (LaserScan, ANYBODYS, "scan"),
        (BatteryState, ANYBODYS, "battery"),
        (MarkerArray, ANYBODYS, "simulator/markers"),
        (TFMessage, ANYBODYS, "/tf"),
        (TFMessage, WITH_PAST, "/tf_static"),
        (DiagnosticArray, ANYBODYS, "/diagnostics"),
        (Log, ANYBODYS, "/rosout"),
        (ParameterEvent, ANYBODYS, "/parameter_events"),
    ]
    topics = {name: (kind, qos) for kind, qos, names in groups for name in names.split()}
    for name in settings.skip_topics:
        require(name in topics, f"skip_topics names no topic {name}: {suggest(name, topics)}")
    return {
        name: (kind, qos)
        for name, (kind, qos) in topics.items()
        if kind and name not in settings.skip_topics
    }


_SEPARATOR = "=" * 80
_MSG_NAMES = {"boolean": "bool", "octet": "byte", "float": "float32", "double": "float64"}


def describe_topic(node: Any, role: str, kind: Any) -> Topic:
    name, package = node.resolve_topic_name(role), kind.__module__.partition(".")[0]
    type_name = f"{package}/msg/{kind.__name__}"
    ends = [end for end in node.get_publishers_info_by_topic(name) if end.topic_type == type_name]
    return Topic(
        name,
        type_name,
        message_definition(kind),
        type_hash=str(ends[0].topic_type_hash) if ends else "",
        offered_qos=yaml.safe_dump([_offer(end.qos_profile) for end in ends]) if ends else "",
    )


def message_definition(kind: Any) -> str:
    """From the class itself, since not every installation of ROS has the .msg files."""
    used: dict[str, str] = {}
    own = _fields(kind, used)
    return own + "".join(f"{_SEPARATOR}\nMSG: {name}\n{text}" for name, text in used.items())


def _fields(kind: Any, used: dict[str, str]) -> str:
    slots = zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True)
    return "".join(f"{_spelled(slot, used)} {name}\n" for name, slot in slots)


def _spelled(slot: Any, used: dict[str, str]) -> str:
    if isinstance(slot, definition.Array):
        return f"{_spelled(slot.value_type, used)}[{slot.size}]"
    if isinstance(slot, definition.AbstractSequence):
        bound = f"<={slot.maximum_size}" if isinstance(slot, definition.BoundedSequence) else ""
        return f"{_spelled(slot.value_type, used)}[{bound}]"
    if isinstance(slot, definition.AbstractString):
        return "string"
    if isinstance(slot, definition.NamespacedType):
        package, *_ = slot.namespaces
        name = f"{package}/{slot.name}"
        if name not in used:
            used[name] = _fields(getattr(import_module(f"{package}.msg"), slot.name), used)
        return name
    return _MSG_NAMES.get(slot.typename, str(slot.typename))


def _offer(profile: Any) -> dict[str, Any]:
    offer: dict[str, Any] = {
        name: int(getattr(profile, name))
        for name in ("history", "depth", "reliability", "durability", "liveliness")
    }
    for name in ("deadline", "lifespan", "liveliness_lease_duration"):
        seconds, nanoseconds = divmod(getattr(profile, name).nanoseconds, 10**9)
        offer[name] = {"sec": seconds, "nsec": nanoseconds}
    return offer | {"avoid_ros_namespace_conventions": profile.avoid_ros_namespace_conventions}


_COMMIT_S = 1.0  # a crash loses no more than this


class RecorderNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        settings = self.declare_settings(RecorderSettings())
        topics = recorded_topics(settings)
        self._bag = BagWriter(
            DriveFolder(Path(settings.record)),
            lambda role: describe_topic(self, role, topics[role][0]),
        )
        for role, (kind, qos) in topics.items():
            add = self._bag.add_kept if qos is WITH_PAST else self._bag.add
            self.create_subscription(
                kind, role, with_info(partial(_receive, add, role)), qos, raw=True
            )
        self.every(_COMMIT_S, self._commit)

    def close(self) -> None:
        try:
            self._bag.close()
        except OSError as error:
            self.get_logger().error(f"the end of the drive is not recorded: {error.strerror}")

    def _commit(self) -> None:
        try:
            self._bag.commit()
        except OSError as error:
            fault = f"cannot record ({error.strerror}): free some space before the drive ends"
            self.get_logger().error(fault, throttle_duration_sec=30)
            self.diagnose(fault, {}, level=DiagnosticStatus.ERROR)
        else:
            self.diagnose("recording", {}, level=DiagnosticStatus.OK)


def _receive(add: Callable[[Message], None], role: str, data: bytes, info: dict[str, Any]) -> None:
    received_ns = info["received_timestamp"] or time.time_ns()  # not every middleware gives it
    add(Message(role, received_ns, info["source_timestamp"], data))


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
