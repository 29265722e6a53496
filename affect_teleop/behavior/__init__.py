"""The arbiter's policy: how much of what the operator asks for the robot may do, and what it says.

Start at `policy.Policy`, which joins the other modules. Nothing here imports ROS or reads a clock.
"""
