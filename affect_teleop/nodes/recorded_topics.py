"""Every topic of the graph, with the type and QoS that the recorder subscribes with."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import Log, ParameterEvent
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState, Joy, LaserScan, Range
from std_msgs.msg import Bool, Empty, Float32, Float64, Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from affect_teleop.nodes.shell import SAMPLES
from affect_teleop.settings import require, suggest
from affect_teleop.signals.channels import CHANNELS
from affect_teleop.signals.sources.status import sample_topic
from affect_teleop.study.drives.settings import RecorderSettings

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
