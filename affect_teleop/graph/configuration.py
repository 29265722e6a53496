"""Joins the launch arguments and the parameter file into the settings of each node."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affect_teleop.errors import error_context, require
from affect_teleop.graph.arguments import ARGUMENTS, NODE_SETTINGS, LaunchSettings, has_port
from affect_teleop.graph.parameter_file import ROS_PARAMETERS, ParameterFile
from affect_teleop.robots.port import SIMULATED_PORT
from affect_teleop.robots.settings import load_driver
from affect_teleop.settings import flatten, updated

DEFAULTS: dict[str, Any] = {node: kind() for node, kind in NODE_SETTINGS.items()}

# The settings that other nodes take from the arbiter's section, so that users write them once.
_FULL_SPEED = ("max_linear_mps", "max_angular_radps")
FROM_ARBITER = {
    "joystick": _FULL_SPEED,
    "bridge": _FULL_SPEED,
    "speech": ("phrases",),
    "engagement": ("low_below", "high_from"),
}


class Configuration:
    """What the user has asked for, on the command line and in the parameter file.

    `typed` holds the launch arguments of the command line. `outer_namespace` is the namespace that
    an including launch file has pushed.

    Attributes
    ----------
    given
        The launch arguments that have a value, from the command line or the file.
    launch
        Those of them that the launcher acts on itself, with their defaults.
    namespace, full_namespace
        The run's namespace, without and with the outer one.
    notes
        What the user should be told before the start.
    """

    def __init__(self, typed: Mapping[str, Any], outer_namespace: str = "") -> None:
        self._outer_namespace = f"/{outer_namespace.strip('/')}".rstrip("/")
        self._from_file: dict[str, dict[str, Any]] = {node: {} for node in DEFAULTS}
        self.notes: list[str] = []
        self.given = self._read_file(typed) if "config" in typed else dict(typed)
        if self.given.get("study"):
            self.given.setdefault("scripted_driver", False)
        if self.given.get("study") or self.given.get("record"):
            # A drive can be replayed as it ran only if its own recording holds the baseline.
            self.given.setdefault("reuse_baseline", False)
        self.launch = _with_known(LaunchSettings(), self.given)
        for name in ("condition", "plan"):
            require(
                self.launch.is_recorded or name not in self.given,
                f"{name} belongs to a recorded drive: add study:=DIR or record:=DIR",
            )
        self.namespace = self._own_namespace(self.given)
        self.full_namespace = self._full_namespace(self.given)

    @property
    def arguments(self) -> dict[str, Any]:
        """The value of every launch argument, given or not."""
        return {name: entry.value for name, entry in ARGUMENTS.items()} | self.given

    def settings(self, node: str, **chosen: Any) -> Any:
        """A node's checked settings.

        The launcher's `chosen` values outrank the command line, which outranks the file. Values
        for which the node has no setting are left out.
        """
        inherited = {
            name: value
            for name, value in self._from_file["arbiter"].items()
            if name.startswith(FROM_ARBITER.get(node, ()))
        }
        values = inherited | self._from_file[node] | self.given | chosen
        with error_context(node):
            return _with_known(DEFAULTS[node], values)

    def ros_parameters(self, node: str) -> dict[str, bool]:
        """What the file says about the parameters that ROS gives every node."""
        written = self._from_file[node]
        return {name: written[name] is True for name in ROS_PARAMETERS if name in written}

    def _read_file(self, typed: Mapping[str, Any]) -> dict[str, Any]:
        """Read the parameter file, and give the launch arguments with those that it adds."""
        if has_port(typed.get("robot", "")):
            load_driver(typed["robot"])  # a broken driver's settings would seem to be mistyped
        file = ParameterFile(Path(typed["config"]), DEFAULTS)
        # Which sections apply depends on the namespace. That depends on the robot, which the file
        # may name. So we first look for the robot in the sections that would apply to a real one.
        namespace_if_real = self._full_namespace({"robot": "none", **typed})
        robot = _arguments_in(file.parameters(namespace_if_real), typed).get("robot", "sim")
        namespace = self._full_namespace({"robot": robot, **typed})
        self._from_file = file.parameters(namespace)
        if others := file.sections_for_others(namespace):
            self.notes.append(
                f"in the namespace {namespace}, these do not apply: {', '.join(others)}"
            )
        values = _arguments_in(self._from_file, typed) | {"robot": robot}
        if not has_port(typed.get("robot", robot)):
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
        is_pushed_already = "namespace" in values and self._outer_namespace.endswith(namespace)
        return "/" if is_pushed_already else namespace


def _with_known(defaults: Any, values: Mapping[str, Any]) -> Any:
    known = flatten(defaults)
    return updated(defaults, {name: value for name, value in values.items() if name in known})


def _arguments_in(
    parameters: Mapping[str, Mapping[str, Any]], typed: Mapping[str, Any]
) -> dict[str, Any]:
    """The launch arguments that a file gives.

    A parameter that has an argument's name counts as that argument, so that all nodes agree on it.
    The exception is `network`, because only the command line may open ROS to other hosts.
    """
    found: dict[str, Any] = {}
    for node, written in parameters.items():
        for name, value in written.items():
            if name not in ARGUMENTS or name == "network" or value == "":
                continue
            require(
                found.setdefault(name, value) == value or name in typed,
                f"the parameter file gives {node} another {name} than it gives another node: "
                "all nodes share one, so write it once",
            )
    # In a simulated run, `ros2 param dump` shows the bridge with the emulated robot and this port.
    if found.get("port") == SIMULATED_PORT:
        if "robot" in found:
            found.setdefault("protocol", found["robot"])
        found["robot"] = "sim"
        del found["port"]
    return found
