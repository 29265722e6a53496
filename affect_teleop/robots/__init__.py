"""Talks to robots over a serial line, without ROS.

A command passes the `gate`, which applies the safety rules. The `link` decides when to write it,
and a `driver` turns it into bytes for the `port`. The robot's answers come back as a `Report`.
"""
