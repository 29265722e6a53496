"""A checked graph, ready for either launcher."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from affect_teleop.graph import (
    BRIDGE_PREFIX_VARIABLE,
    COMMAND_TOPIC_VARIABLE,
    EXIT_USER_ERROR,
    STATE_DIR_VARIABLE,
)
from affect_teleop.graph.network import network_environment
from affect_teleop.private_files import write_private


@dataclass(frozen=True)
class NodePlan:
    name: str
    module: str  # in affect_teleop.nodes
    parameters: dict[str, Any]

    @property
    def python_arguments(self) -> list[str]:
        return ["-m", f"affect_teleop.nodes.{self.module}"]

    def ends_run(self, status: int, *, was_restarted: bool) -> bool:
        """Any other exit is a fault, and the node is started again."""
        if status == EXIT_USER_ERROR:
            return not was_restarted  # in mid-drive, no node takes the controls with it
        return status == 0 and self.name == "console"


@dataclass(frozen=True)
class Plan:
    nodes: list[NodePlan]
    namespace: str
    full_namespace: str  # with what an including launch file has pushed
    remappings: list[tuple[str, str]]
    network: str
    notes: list[str]
    port: str  # of a real robot on this host, or empty
    command_topic: str
    bridge_prefix: str

    def environment(self, state_dir: Path) -> dict[str, str]:
        """What the nodes get on top of the launcher's own environment."""
        return network_environment(self.network) | {
            STATE_DIR_VARIABLE: str(state_dir),
            COMMAND_TOPIC_VARIABLE: self.command_topic,
            BRIDGE_PREFIX_VARIABLE: self.bridge_prefix,
            # Idle BLAS threads spin, and would take cores from the path to the motors.
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
        }

    def ros_arguments(self, node: NodePlan, state_dir: Path) -> list[str]:
        """What follows `--ros-args`, but for the name and namespace."""
        words = ["--disable-external-lib-logs"]  # or each restart would leave a file in ~/.ros
        for old, new in self.remappings:
            words += ["--remap", f"{old}:={new}"]
        if node.parameters:
            file = state_dir / f"{node.name}.yaml"
            # JSON is YAML in which all text is quoted, so ROS cannot take 007 or no for a value.
            document = {"/**": {"ros__parameters": node.parameters}}
            write_private(file, json.dumps(document, ensure_ascii=False))
            words += ["--params-file", str(file)]
        return words
