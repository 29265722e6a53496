"""MOVED: use plugins.names(plugins.ROBOTS)."""

from affect_teleop import plugins

DRIVERS = plugins.names(plugins.ROBOTS)  # MOVED
