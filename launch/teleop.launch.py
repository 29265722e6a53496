"""The whole system. `ros2 launch affect_teleop teleop.launch.py --show-args` lists its options."""

from affect_teleop.graph.ros_launch import launch_description


def generate_launch_description():
    return launch_description(__file__, fixed={})
