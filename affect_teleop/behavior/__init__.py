"""The policy, the operator's controls and the robot's voice."""
