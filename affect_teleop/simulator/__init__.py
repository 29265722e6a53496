"""A simulated robot on which the bridge runs unchanged.

An `emulator` plays the robot's firmware behind a pseudo-terminal, and moves it in the `world`.
"""
