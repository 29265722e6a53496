"""The one description of the node graph, and what starts it."""

# A node that finds another parent than this one has lost its launcher, and exits.
LAUNCHER_PID_VARIABLE = "AFFECT_TELEOP_LAUNCHER_PID"
# It then removes this folder, which the launcher made for the run.
STATE_DIR_VARIABLE = "AFFECT_TELEOP_STATE_DIR"
# A node that exits with this status has printed why; starting it again would not help.
EXIT_USER_ERROR = 2
