"""An example of including teleop.launch.py in a launch file of your own. Copy it and edit it.

It drives a base that somebody else's node controls, in the namespace /robot1. Closing the console
ends the nodes of affect_teleop, and leaves yours running.
"""

from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import PushRosNamespace, SetRemap
from launch_ros.substitutions import FindPackageShare


def generate_launch_description():
    teleop = IncludeLaunchDescription(
        PathJoinSubstitution([FindPackageShare("affect_teleop"), "launch", "teleop.launch.py"]),
        # Your own launch arguments reach an included file too. If one of them has the name of one
        # of ours, as `model` often does, give ours here: empty text means its default.
        launch_arguments={"robot": "none", "source": "synthetic", "model": "synthetic"}.items(),
    )
    robot1 = GroupAction(
        [
            PushRosNamespace("robot1"),
            SetRemap("cmd_vel", "base/cmd_vel"),
            # Add your base's own nodes here.
            teleop,
        ]
    )
    return LaunchDescription([robot1])
