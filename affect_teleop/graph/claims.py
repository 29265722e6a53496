"""Refuses a second run that would share a first one's topics or its robot."""

import contextlib
import os
import subprocess
import sys

from affect_teleop.errors import UserError, require
from affect_teleop.graph.plan import Plan, network_environment
from affect_teleop.process import claim_name

# The robot's side of a run always has the first, and the operator's side the second.
_NODES_OF_SIDES = ("arbiter", "story")


def claim(plan: Plan, held: contextlib.ExitStack) -> None:
    """Claim the run's port and namespace, or raise `UserError` if another run has them.

    The claims last until `held` is closed or this process ends.
    """

    def hold(name: str, refusal: str) -> None:
        if (socket := claim_name(name)) is None:
            raise UserError(refusal)
        held.enter_context(socket)

    if plan.port:
        refusal = f"another run is already driving the robot on {plan.port}: end it"
        hold(f"port {_device(plan.port)}", refusal)
    namespace = plan.full_namespace
    is_taken = f"already uses the namespace {namespace}: end it, or give this one namespace:=NAME"
    domain = os.environ.get("ROS_DOMAIN_ID", "").lstrip("0")
    nodes = [node.name for node in plan.nodes if node.name in _NODES_OF_SIDES]
    for node in nodes:
        hold(f"{domain} {namespace} {node}", f"another run {is_taken}")
    if plan.network == "lan" or sys.platform != "linux":
        require(not _is_discovered(plan, nodes), f"another run on the network {is_taken}")


def _device(port: str) -> str:
    """An identity for a port that is the same under all of its names.

    It includes the time of creation, because the system gives a device's number to later devices.
    """
    if "://" in port:
        return port
    status = os.stat(port)
    return f"{status.st_dev} {status.st_rdev} {status.st_ctime_ns}"


def _is_discovered(plan: Plan, nodes: list[str]) -> bool:
    """Whether one of these nodes already runs on the network.

    Only ROS can tell, and the launcher does not load ROS, so a short-lived process is asked.
    """
    full_names = [f"{plan.full_namespace.rstrip('/')}/{node}" for node in nodes]
    found = subprocess.run(
        [sys.executable, "-m", "affect_teleop.nodes.census", *full_names],
        env=os.environ | network_environment(plan.network),
        stdout=subprocess.PIPE,
        text=True,
        check=False,  # where ROS cannot start, the nodes will say why
    ).stdout.split()
    return bool(found)
