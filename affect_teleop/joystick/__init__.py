"""Turns a gamepad, `joy` or the keys into the operator's commands."""
