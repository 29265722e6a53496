"""Joystick teleoperation that adapts to the operator's engagement."""

__version__ = "0.1.0"
