"""Turns a gamepad, the topic `joy` or the console's keys into the operator's commands."""
