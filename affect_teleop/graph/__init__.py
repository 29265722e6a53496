"""The one description of the node graph, and what starts it."""

# A node that finds another parent than this one has lost its launcher, and exits.
LAUNCHER_PID_VARIABLE = "AFFECT_TELEOP_LAUNCHER_PID"
# A node that exits with this status has printed why; starting it again would not help.
EXIT_USER_ERROR = 2
