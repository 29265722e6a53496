"""The simulator, with a synthetic operator and a scripted driver."""

from affect_teleop.graph.arguments import DEMO_ARGUMENTS
from affect_teleop.graph.ros_launch import launch_description


def generate_launch_description():
    return launch_description(__file__, fixed=DEMO_ARGUMENTS)
