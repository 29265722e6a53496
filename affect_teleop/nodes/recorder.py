"""The recorder node: it writes the graph's public topics to a drive's bag.

Messages are stored as they arrive, without being deserialised. Alone, the node records into a new
folder in the working directory::

    ros2 run affect_teleop recorder --ros-args -r __ns:=/sim
"""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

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

from affect_teleop.bag.folder import BagMessage
from affect_teleop.bag.writing import BagTopic, BagWriter
from affect_teleop.drives.filing import RecorderSettings, drive_to_record
from affect_teleop.errors import UserError, require, suggest
from affect_teleop.nodes.base import SAMPLES, BaseNode, with_info
from affect_teleop.nodes.container import run_node
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.status import sample_topic

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # the extra `ros` does not bring it
    TFMessage = None

_COMMIT_PERIOD_S = 1.0  # a crash loses no more than this
_LONGEST_RESTART_NS = 3600 * 10**9  # after a longer silence, a drive is over and is not added to

# All queues are deep, to ride out a slow disk.
_RELIABLE = QoSProfile(depth=SAMPLES.depth)
_WITH_PAST = QoSProfile(depth=SAMPLES.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# This matches any publisher, and never makes the path to the motors wait or repeat a message.
_BEST_EFFORT = QoSProfile(depth=SAMPLES.depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class RecordedTopic(NamedTuple):
    """How the recorder subscribes to a topic."""

    message_class: Any
    qos: Any


def recorded_topics(settings: RecorderSettings) -> dict[str, RecordedTopic]:
    """The topics to record, by their names without the namespace.

    The list is fixed so that the recorder can subscribe before any publisher exists, and so miss no
    topic's first message. Other topics, such as a camera's, are left to `ros2 bag record`.
    """
    topics: dict[str, RecordedTopic] = {}

    def add(message_class: Any, qos: Any, *names: str) -> None:
        topics.update(dict.fromkeys(names, RecordedTopic(message_class, qos)))

    # The operator, the arbiter and the robot.
    add(TwistStamped if settings.stamped else Twist, _BEST_EFFORT, "operator/cmd_vel", "cmd_vel")
    add(Joy, _BEST_EFFORT, "joy")
    add(Empty, _BEST_EFFORT, "operator/acknowledge", "operator/reset")
    add(Bool, _BEST_EFFORT, "estop", "estop/missed", "hold")
    add(Bool, _WITH_PAST, "adapt")
    add(Float64, _BEST_EFFORT, "heartbeat")
    add(String, _BEST_EFFORT, "operator/gripper", "operator/status", "console/controls")
    add(String, _BEST_EFFORT, "gripper", "bumper", "robot/status")
    add(String, _WITH_PAST, "behavior", "behavior/shadow")
    add(String, _RELIABLE, "behavior/detail", "speech")
    add(Odometry, _BEST_EFFORT, "odom")
    add(Range, _BEST_EFFORT, "range")
    add(LaserScan, _BEST_EFFORT, "scan")
    add(BatteryState, _BEST_EFFORT, "battery")

    # Anybody may publish samples. Those that our physiology node publishes also come with their
    # past, which closes the gap that a restart of the recorder would leave in the signals.
    add(Float64MultiArray, _BEST_EFFORT, *(sample_topic(channel) for channel in CHANNELS))
    if settings.source != "none":
        ours = (sample_topic(channel, settings.source) for channel in CHANNELS)
        add(Float64MultiArray, _WITH_PAST, *ours)
    add(String, _WITH_PAST, "physiology/status")
    add(String, _RELIABLE, "physiology/quality", "stress/limits")
    add(Float32, _BEST_EFFORT, "engagement", "stress")
    add(DiagnosticArray, _WITH_PAST, "engagement/detail")
    add(Bool, _WITH_PAST, "engagement/ended")

    # The trials and the simulator.
    add(String, _RELIABLE, "trial/status", "trial/command", "trial/reply", "trial/answer")
    add(Empty, _BEST_EFFORT, "simulator/reset")
    add(String, _BEST_EFFORT, "simulator/controls", "simulator/world")
    add(MarkerArray, _BEST_EFFORT, "simulator/markers")

    # ROS's own topics.
    add(TFMessage, _BEST_EFFORT, "/tf")
    add(TFMessage, _WITH_PAST, "/tf_static")
    add(DiagnosticArray, _BEST_EFFORT, "/diagnostics")
    add(Log, _BEST_EFFORT, "/rosout")
    add(ParameterEvent, _BEST_EFFORT, "/parameter_events")

    for name in settings.skip_topics:
        require(name in topics, f"skip_topics names no topic {name}: {suggest(name, topics)}")
    return {
        name: topic
        for name, topic in topics.items()
        if topic.message_class is not None and name not in settings.skip_topics
    }


class RecorderNode(BaseNode):
    """Subscribes to the `recorded_topics`, and stores what has arrived once a second."""

    def __init__(self) -> None:
        super().__init__("recorder")
        settings = self.declare_settings(RecorderSettings())
        self._topics = recorded_topics(settings)
        try:
            drive = drive_to_record(settings, datetime.now().astimezone())
            self._bag = BagWriter(drive, self._describe)
        except OSError as error:
            raise UserError(
                f"cannot record in {error.filename} ({error.strerror}): "
                "name another folder with record:=DIR"
            ) from None
        require(
            not 0 < self._bag.earlier_end_ns < time.time_ns() - _LONGEST_RESTART_NS,
            f"{drive.root} holds a drive that is over: record into a new folder",
        )
        for role, topic in self._topics.items():
            add = self._bag.add_unless_recorded if topic.qos is _WITH_PAST else self._bag.add
            callback = with_info(partial(_receive, add, role))
            self.create_subscription(topic.message_class, role, callback, topic.qos, raw=True)
        self.every(_COMMIT_PERIOD_S, self._commit)
        if not drive.manifest.arguments:  # a launcher says this itself
            self.get_logger().info(
                f"recording the namespace {self.get_namespace()} in {drive.root}"
            )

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

    def _describe(self, role: str) -> BagTopic:
        """What rosbag2 stores about a topic: its type, and what its publishers offer."""
        message_class = self._topics[role].message_class
        name = self.resolve_topic_name(role)
        type_name = type_name_of(message_class)
        publishers = [
            each for each in self.get_publishers_info_by_topic(name) if each.topic_type == type_name
        ]
        offers = [_qos_as_rosbag2_writes_it(each.qos_profile) for each in publishers]
        return BagTopic(
            name,
            type_name,
            message_definition(message_class),
            type_hash=str(publishers[0].topic_type_hash) if publishers else "",
            offered_qos=yaml.safe_dump(offers) if publishers else "",
        )


def _receive(
    add: Callable[[BagMessage], None], role: str, data: bytes, info: dict[str, Any]
) -> None:
    received_ns = info["received_timestamp"] or time.time_ns()  # not every middleware gives it
    add(BagMessage(role, received_ns, info["source_timestamp"], data))


def _qos_as_rosbag2_writes_it(profile: Any) -> dict[str, Any]:
    offer: dict[str, Any] = {}
    for name in ("history", "depth", "reliability", "durability", "liveliness"):
        offer[name] = int(getattr(profile, name))
    for name in ("deadline", "lifespan", "liveliness_lease_duration"):
        seconds, nanoseconds = divmod(getattr(profile, name).nanoseconds, 10**9)
        offer[name] = {"sec": seconds, "nsec": nanoseconds}
    offer["avoid_ros_namespace_conventions"] = profile.avoid_ros_namespace_conventions
    return offer


_DEFINITION_SEPARATOR = "=" * 80
_MSG_NAMES_OF_IDL_TYPES = {
    "boolean": "bool",
    "octet": "byte",
    "float": "float32",
    "double": "float64",
}


def type_name_of(message_class: Any) -> str:
    """The name of a message type, such as std_msgs/msg/String."""
    package = message_class.__module__.partition(".")[0]
    return f"{package}/msg/{message_class.__name__}"


def message_definition(message_class: Any) -> str:
    """The definition of a message type and of every type that it uses, in the ros2msg format.

    It is derived from the class, because not every installation of ROS has the .msg files. It
    therefore has no comments or constants.
    """
    used_types: dict[str, str] = {}
    text = _field_lines(message_class, used_types)
    for name, lines in used_types.items():
        text += f"{_DEFINITION_SEPARATOR}\nMSG: {name}\n{lines}"
    return text


def _field_lines(message_class: Any, used_types: dict[str, str]) -> str:
    """A line for each field. The lines of the message types among them go into `used_types`."""
    fields = zip(message_class.get_fields_and_field_types(), message_class.SLOT_TYPES, strict=True)
    return "".join(f"{_field_type(kind, used_types)} {name}\n" for name, kind in fields)


def _field_type(kind: Any, used_types: dict[str, str]) -> str:
    if isinstance(kind, definition.Array):
        return f"{_field_type(kind.value_type, used_types)}[{kind.size}]"
    if isinstance(kind, definition.AbstractSequence):
        bound = f"<={kind.maximum_size}" if isinstance(kind, definition.BoundedSequence) else ""
        return f"{_field_type(kind.value_type, used_types)}[{bound}]"
    if isinstance(kind, definition.AbstractString):
        return "string"
    if isinstance(kind, definition.NamespacedType):
        package, *_ = kind.namespaces
        name = f"{package}/{kind.name}"
        if name not in used_types:
            message_class = getattr(import_module(f"{package}.msg"), kind.name)
            used_types[name] = _field_lines(message_class, used_types)
        return name
    return _MSG_NAMES_OF_IDL_TYPES.get(kind.typename, str(kind.typename))


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
