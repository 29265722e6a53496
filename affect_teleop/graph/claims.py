"""Refuses a second run that would share a first one's topics or its robot."""

import contextlib
import hashlib
import os
import socket
import subprocess
import sys

from affect_teleop.errors import UserError
from affect_teleop.graph.network import network_environment
from affect_teleop.graph.plan import Plan
from affect_teleop.settings import require

# The robot's side of a run always has the first, and the operator's side the second.
_NODES_OF_SIDES = ("arbiter", "story")
_REMEDY = "end it, or give this run its own namespace:=NAME"


def claim(plan: Plan, held: contextlib.ExitStack) -> None:
    """The claims last until `held` is closed, or this process ends."""
    names = {node.name for node in plan.nodes}
    nodes = [name for name in _NODES_OF_SIDES if name in names]
    is_taken = f"already uses the namespace {plan.full_namespace}: {_REMEDY}"
    is_linux = sys.platform == "linux"
    if is_linux:
        domain = os.environ.get("ROS_DOMAIN_ID", "").lstrip("0")
        if plan.port:
            device = plan.port if "://" in plan.port else os.path.realpath(plan.port)
            refusal = f"another run is already driving the robot on {plan.port}: end it first"
            held.enter_context(_bind(f"port {device}", refusal))
        for node in nodes:
            refusal = f"another run {is_taken}"
            held.enter_context(_bind(f"{domain} {plan.full_namespace} {node}", refusal))
    if plan.network == "lan" or not is_linux:
        require(not _is_discovered(plan, nodes), f"another run on the network {is_taken}")


def _bind(name: str, refusal: str) -> socket.socket:
    """An abstract socket's name is shared exactly as loopback is: by all users and containers."""
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0affect-teleop-{hashlib.sha256(name.encode()).hexdigest()}")
    except OSError:
        held.close()
        raise UserError(refusal) from None
    return held


def _is_discovered(plan: Plan, nodes: list[str]) -> bool:
    """Only ROS can see other computers, and the launcher itself does not load it."""
    found = subprocess.run(
        [sys.executable, "-m", "affect_teleop.nodes.census"],
        env=os.environ | network_environment(plan.network),
        stdout=subprocess.PIPE,
        text=True,
        check=False,  # where ROS cannot start, the nodes will say why
    ).stdout.split()
    return any(f"{plan.full_namespace.rstrip('/')}/{node}" in found for node in nodes)
