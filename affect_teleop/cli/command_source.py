"""Opens a source for a command, which unlike the physiology node has no ROS node of its own."""

import os
from functools import partial
from importlib import import_module

from affect_teleop.errors import import_extra
from affect_teleop.graph.plan import network_environment
from affect_teleop.sources.live import Transport
from affect_teleop.sources.opening import check_live_source, open_source
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.sources.source import Source


def open_command_source(settings: SourceSettings, namespace: str = "") -> Source:
    """Open the source, and insist that a named device is there. `namespace` is that of topics."""
    check_live_source(settings)
    return open_source(settings, open_topics=partial(_open_topics, namespace=namespace))


def _open_topics(settings: SourceSettings, namespace: str) -> Transport:
    os.environ |= network_environment(settings.network)
    # ROS is optional for commands, so the module that needs it is loaded only for this source.
    import_extra("rclpy", extra="ros", purpose="The source topics")
    module = import_module("affect_teleop.nodes.samples")
    transport: Transport = module.StandaloneTopicsTransport(settings, namespace)
    return transport
