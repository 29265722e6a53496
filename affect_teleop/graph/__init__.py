"""The one description of the node graph, and what starts it."""

# The folder that the launcher made for the run. A node that outlives the launcher removes it.
STATE_DIR_VARIABLE = "AFFECT_TELEOP_STATE_DIR"
# Commands travel on topics of the run's own, so that no other publisher is obeyed. This one is from
# the joystick node to the arbiter, and is empty when other nodes send the commands.
COMMAND_TOPIC_VARIABLE = "AFFECT_TELEOP_COMMAND_TOPIC"
# This goes before `cmd_vel` and `gripper` on their way from the arbiter to the bridge, and is empty
# when the run has no bridge.
BRIDGE_PREFIX_VARIABLE = "AFFECT_TELEOP_BRIDGE_PREFIX"
# As a `port`, this word means the simulator's, which is in the run's folder.
SIMULATED_PORT = "sim"
# A node that exits with this status has printed why; starting it again would not help.
EXIT_USER_ERROR = 2
