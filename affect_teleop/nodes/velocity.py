"""Velocity topics as Twist or TwistStamped, chosen by the `stamped` parameter."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped

from affect_teleop.nodes.shell import NEWEST, Shell

SendVelocity = Callable[[float, float], None]  # linear_mps, angular_radps


def velocity_publisher(node: Shell, topic: str, *, stamped: bool) -> SendVelocity:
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


def subscribe_velocity(node: Shell, topic: str, callback: SendVelocity, *, stamped: bool) -> None:
    def receive(message: Any) -> None:
        twist = message.twist if stamped else message
        callback(twist.linear.x, twist.angular.z)

    node.create_subscription(TwistStamped if stamped else Twist, topic, receive, NEWEST)
