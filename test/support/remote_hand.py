"""Publishes high engagement, and `joy` as JSON lines on standard input say."""

import json
import sys
import threading

import rclpy
from sensor_msgs.msg import Joy
from std_msgs.msg import Float32

rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("hand", namespace=sys.argv[1])
joy = node.create_publisher(Joy, "joy", 10)
engagement = node.create_publisher(Float32, "engagement", 10)
held = Joy(axes=[0.0, 0.0], buttons=[0] * 5)
node.create_timer(0.05, lambda: joy.publish(held))
node.create_timer(0.2, lambda: engagement.publish(Float32(data=8.0)))
threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
for line in sys.stdin:
    order = json.loads(line)
    buttons = [int(index in order["pressed"]) for index in range(5)]
    held = Joy(axes=[order["left"], order["forward"]], buttons=buttons)
    joy.publish(held)
