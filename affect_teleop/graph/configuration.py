"""Joins the launch arguments and the parameter file into each node's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affect_teleop.behavior.settings import ArbiterSettings, WitnessSettings
from affect_teleop.console.settings import ConsoleSettings
from affect_teleop.drives.settings import RecorderSettings
from affect_teleop.drives.trial_plan import TrialSettings
from affect_teleop.errors import UserError, require
from affect_teleop.graph import SIMULATED_PORT
from affect_teleop.graph.arguments import ARGUMENTS, Arguments
from affect_teleop.graph.config_file import ROS_PARAMETERS, ConfigFile
from affect_teleop.joystick.mapping import JoystickSettings
from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.robots.catalog import DRIVERS
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import flatten, updated
from affect_teleop.simulator.settings import SimulatorSettings
from affect_teleop.sources.settings import SourceSettings
from affect_teleop.speech.voice import SpeechSettings

DEFAULTS: dict[str, Any] = {
    "physiology": SourceSettings(),
    "engagement": EngagementSettings(),
    "joystick": JoystickSettings(),
    "arbiter": ArbiterSettings(),
    "witness": WitnessSettings(),
    "bridge": BridgeSettings(),
    "simulator": SimulatorSettings(),
    "speech": SpeechSettings(),
    "console": ConsoleSettings(),
    "recorder": RecorderSettings(),
    "trials": TrialSettings(),
}
# What other nodes take from the arbiter's section, so that it is written once.
_FULL_SPEED = ("max_linear_mps", "max_angular_radps")
FROM_ARBITER = {"joystick": _FULL_SPEED, "bridge": _FULL_SPEED, "speech": ("phrases",)}
# A node's `network` is how far it looks for sensors. Only the command line opens ROS itself.
_NEVER_FROM_THE_FILE = ("network",)


class Configuration:
    """`typed` are the launch arguments; `outer_namespace` is what an including file has pushed."""

    def __init__(self, typed: Mapping[str, Any], outer_namespace: str = "") -> None:
        self._outer_namespace = f"/{outer_namespace.strip('/')}".rstrip("/")
        self._parameters: dict[str, dict[str, Any]] = {node: {} for node in DEFAULTS}
        self.notes: list[str] = []
        values = self._read_file(typed) if "config" in typed else dict(typed)
        if values.get("study"):
            values.setdefault("scripted_driver", False)
        if values.get("study") or values.get("record"):
            values.setdefault("reuse_baseline", False)  # or it could not replay as it ran
        self.given = set(values)
        self.arguments = updated(Arguments(), values)
        self.namespace = self._own_namespace(values)
        self.full_namespace = self._full_namespace(values)

    def settings(self, node: str, **chosen: Any) -> Any:
        """`chosen` outranks the command line, and that the file. Others' names are passed over."""
        defaults = DEFAULTS[node]
        inherited = {
            name: value
            for name, value in self._parameters["arbiter"].items()
            if name.startswith(FROM_ARBITER.get(node, ()))
        }
        arguments = {name: getattr(self.arguments, name) for name in self.given}
        values = inherited | self._parameters[node] | arguments | chosen
        known = {name: value for name, value in values.items() if name in flatten(defaults)}
        try:
            return updated(defaults, known)
        except UserError as error:
            raise UserError(f"{node}: {error}") from None

    def ros_parameters(self, node: str) -> dict[str, bool]:
        written = self._parameters[node]
        return {name: written[name] is True for name in ROS_PARAMETERS if name in written}

    def _read_file(self, typed: Mapping[str, Any]) -> dict[str, Any]:
        """Gives the launch arguments, with those that the file adds."""
        file = ConfigFile(Path(typed["config"]), DEFAULTS)
        # The namespace depends on the robot, which the file may name. So it is first read as if
        # the robot were real, and only a section that applies then can make it so.
        as_if_real = self._full_namespace({"robot": "none", **typed})
        robot = _arguments_in(file.parameters(as_if_real), typed).get("robot", "sim")
        namespace = self._full_namespace({"robot": robot, **typed})
        self._parameters = file.parameters(namespace)
        if others := file.sections_for_others(namespace):
            self.notes.append(
                f"in the namespace {namespace}, these do not apply: {', '.join(others)}"
            )
        values = _arguments_in(self._parameters, typed) | {"robot": robot}
        if typed.get("robot", robot) not in DRIVERS:
            values.pop("port", None)
        return values | dict(typed)

    def _full_namespace(self, values: Mapping[str, Any]) -> str:
        return "/" + f"{self._outer_namespace}{self._own_namespace(values)}".strip("/")

    def _own_namespace(self, values: Mapping[str, Any]) -> str:
        # A demo must never reach a real base that listens to /cmd_vel.
        default = "sim" if values.get("robot", "sim") == "sim" else ""
        namespace = "/" + str(values.get("namespace", default)).strip("/")
        # Launch files often have an argument `namespace` and push it themselves. It reaches us
        # as well, and must not be applied twice.
        return "/" if self._outer_namespace.endswith(namespace) else namespace


def _arguments_in(
    parameters: Mapping[str, Mapping[str, Any]], typed: Mapping[str, Any]
) -> dict[str, Any]:
    """A parameter with a launch argument's name is that argument, so that all nodes agree on it."""
    found: dict[str, Any] = {}
    for node, written in parameters.items():
        for name, value in written.items():
            if name in ARGUMENTS and name not in _NEVER_FROM_THE_FILE and value != "":
                require(
                    found.setdefault(name, value) == value or name in typed,
                    f"the parameter file gives {node} another {name} than it gives another node: "
                    "all nodes share one, so write it once",
                )
    if found.get("port") == SIMULATED_PORT:  # a simulated run's bridge, as `ros2 param dump` has it
        if "robot" in found:
            found.setdefault("protocol", found["robot"])
        found["robot"] = "sim"
        del found["port"]
    return found
