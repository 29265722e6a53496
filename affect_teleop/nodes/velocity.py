"""Velocity topics, which are Twist or TwistStamped as the `stamped` parameter says."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy

from affect_teleop.nodes.base import NEWEST, BaseNode

# Deep enough that a zero, which re-arms after a stop, is not overwritten by the next command.
_COMMANDS = QoSProfile(depth=4, reliability=ReliabilityPolicy.BEST_EFFORT)

SendVelocity = Callable[[float, float], None]  # linear_mps, angular_radps


def velocity_publisher(node: BaseNode, topic: str, *, stamped: bool) -> SendVelocity:
    # One message is reused: building it costs as much as publishing it.
    message = TwistStamped() if stamped else Twist()
    twist = message.twist if stamped else message
    if stamped:
        message.header.frame_id = "base_link"
    publisher = node.create_publisher(type(message), topic, NEWEST)

    def send(linear_mps: float, angular_radps: float) -> None:
        if stamped:
            message.header.stamp = node.get_clock().now().to_msg()
        twist.linear.x, twist.angular.z = linear_mps, angular_radps
        publisher.publish(message)

    return send


def subscribe_velocity(
    node: BaseNode,
    topic: str,
    callback: SendVelocity,
    report: Callable[[str], None],
    *,
    stamped: bool,
) -> None:
    """`report` is told of each command that asks for what a wheeled base cannot do."""

    def receive(message: Any) -> None:
        twist = message.twist if stamped else message
        linear, angular = twist.linear, twist.angular
        callback(linear.x, angular.z)
        if linear.y:
            report(f"{topic} asks for linear.y, but the robot cannot move sideways")
        elif linear.z or angular.x or angular.y:
            report(f"{topic} asks for more than linear.x and angular.z, which alone are driven")

    node.create_subscription(TwistStamped if stamped else Twist, topic, receive, _COMMANDS)


def type_mismatch(node: BaseNode, topic: str, *, stamped: bool) -> str:
    """Why some node on this topic hears nothing from us, or we from it; empty if all agree."""
    name = node.resolve_topic_name(topic)
    ours = "TwistStamped" if stamped else "Twist"
    ends = node.get_publishers_info_by_topic(name) + node.get_subscriptions_info_by_topic(name)
    for end in ends:
        theirs = end.topic_type.rpartition("/")[2]
        if theirs != ours:
            remedy = f"set stamped:={str(not stamped).lower()}"
            return f"{end.node_name} uses {theirs} on {name}, but we use {ours}: {remedy}"
    return ""
