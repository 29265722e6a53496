"""Which nodes a launch starts, with which settings, and the two launchers that start them.

`description.describe_graph` turns the launch arguments into a checked `plan.Plan`. Then either
`supervisor` (for `affect-teleop run`) or `ros_launch` (for `ros2 launch`) starts its processes.
The constants here are what a launcher and its nodes agree on.
"""

# The folder that the launcher made for the run. A node that outlives the launcher removes it.
STATE_DIR_VARIABLE = "AFFECT_TELEOP_STATE_DIR"

# Commands travel on topics that only their own run knows, so that no other publisher is obeyed.
# This is the topic from the joystick node to the arbiter. It is empty if there is no joystick node.
COMMAND_TOPIC_VARIABLE = "AFFECT_TELEOP_COMMAND_TOPIC"

# The prefix of `cmd_vel` and `gripper` on their way from the arbiter to the bridge. It is empty if
# the run has no bridge.
BRIDGE_PREFIX_VARIABLE = "AFFECT_TELEOP_BRIDGE_PREFIX"

# A node that exits with this status has printed why, and starting it again would not help.
EXIT_USER_ERROR = 2
