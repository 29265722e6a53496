"""Which nodes run, and with what. Mistakes are found here, before any node starts."""

import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from affect_teleop.behavior.joy_mapping import JoystickSettings
from affect_teleop.behavior.settings import RANGE_TOPICS, ArbiterSettings
from affect_teleop.behavior.voice import SpeechSettings, check_phrases
from affect_teleop.console.settings import ConsoleSettings
from affect_teleop.errors import UserError, install_advice
from affect_teleop.graph.arguments import ARGUMENTS, Arguments, parse_texts
from affect_teleop.graph.config_file import ROS_PARAMETERS, read_config
from affect_teleop.graph.plan import NodePlan, Plan
from affect_teleop.graph.recording import NewDrive
from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.settings import flatten, require, updated
from affect_teleop.signals.sources.settings import SourceSettings
from affect_teleop.simulator.settings import SimulatorSettings
from affect_teleop.study.drives.filing import model_of
from affect_teleop.study.drives.settings import RecorderSettings
from affect_teleop.study.trials.plan import TrialSettings, load_plan

DEFAULTS: dict[str, Any] = {
    "physiology": SourceSettings(),
    "engagement": EngagementSettings(),
    "joystick": JoystickSettings(),
    "arbiter": ArbiterSettings(),
    "bridge": BridgeSettings(),
    "simulator": SimulatorSettings(),
    "speech": SpeechSettings(),
    "console": ConsoleSettings(),
    "recorder": RecorderSettings(),
    "trials": TrialSettings(),
}


def describe_graph(texts: Mapping[str, str], state_dir: Path) -> Plan:
    """`texts` are the launch arguments as typed; `state_dir` lasts as long as the graph."""
    graph = _Graph(parse_texts(texts), state_dir)
    if graph.arguments.side != "operator":
        graph.add_robot_side()
    if graph.arguments.side != "robot":
        graph.add_signals()
        graph.add_operator_side()
    _check_rclpy()
    graph.start_drive()
    arguments = graph.arguments
    # A demo must never reach a real base that listens to /cmd_vel.
    namespace = arguments.namespace or ("sim" if arguments.robot == "sim" else "")
    return Plan(
        nodes=graph.nodes,
        namespace="/" + namespace.strip("/"),
        remappings=arguments.remappings,
        network=arguments.network,
        notes=graph.notes,
    )


class _Graph:
    def __init__(self, given: Mapping[str, Any], state_dir: Path) -> None:
        self._state_dir = state_dir
        self._config = read_config(Path(given["config"]), DEFAULTS) if "config" in given else {}
        # A parameter with an argument's name is that argument, so that all nodes agree on it.
        from_config = {
            name: value
            for parameters in self._config.values()
            for name, value in parameters.items()
            if name in ARGUMENTS
        }
        values = from_config | dict(given)
        if values.get("study"):
            values.setdefault("scripted_driver", False)
        if values.get("study") or values.get("record"):
            values.setdefault("reuse_baseline", False)  # or it could not replay as it ran
        self._given = set(values)
        self.arguments = updated(Arguments(), values)
        self._drive: NewDrive | None = None
        self._parameters: dict[str, dict[str, Any]] = {}
        self.nodes: list[NodePlan] = []
        self.notes: list[str] = []

    def add_robot_side(self) -> None:
        arguments = self.arguments
        # Whoever names a sensor's topic counts on it, so a slip there must not lift the limit.
        remapped = {old.rpartition("/")[2] for old, _ in arguments.remappings} & set(RANGE_TOPICS)
        configured = self._settings("arbiter").range_sensors
        self._add("arbiter", range_sensors=sorted({*configured, *remapped}))
        self.nodes.append(NodePlan("witness", "witness", {}))
        if arguments.robot == "sim":
            port = str(self._state_dir / "serial")
            has_script = arguments.scripted_driver and arguments.joystick == "gamepad"
            self._add("simulator", port=port, scripted_driver=has_script)
            self._add("bridge", port=port, robot=arguments.protocol)
        elif arguments.robot != "none":
            from affect_teleop.robots.port import check_port

            bridge = self._add("bridge")
            check_port(bridge)
            is_measured = "arduino.ticks_per_m" in self._config.get("bridge", {})
            if bridge.robot == "arduino" and not is_measured:
                self.notes.append(
                    f"assuming {bridge.arduino.ticks_per_m:g} encoder ticks a metre, and a base "
                    "with fewer goes too fast: set arduino.ticks_per_m in config:=FILE"
                )

    def add_signals(self) -> None:
        from affect_teleop.signals.sources.presets import resolved

        arguments = self.arguments
        is_simulated = arguments.robot == "sim"
        require(
            is_simulated or bool(arguments.source or arguments.recording or arguments.sensor),
            f"robot:={arguments.robot} is real, so name what reads the operator: sensor:=NAME, "
            "recording:=FILE, or source:=lsl, serial, topics, synthetic or none",
        )
        if arguments.source == "none":
            for name in ("recording", "model", "stress_model"):
                require(name not in self._given, f"source:=none uses no {name}: drop one of them")
            self._add_recording("none")
            return
        source = resolved(self._settings("physiology")).source
        self._add_recording(source)
        model = arguments.model or self._unnamed_model(source)

        from affect_teleop.models.live.check import check

        engagement = self._add("engagement", source=source, model=model)
        check(engagement, self._add("physiology", source=source))

    def add_operator_side(self) -> None:
        arguments = self.arguments
        if arguments.joystick != "none":
            self._add("joystick")
        elif arguments.side == "operator":
            self.nodes.append(NodePlan("echo", "echo", {}))
        if arguments.speech:
            check_phrases(self._add("speech").phrases)
        if _has_display():
            if arguments.console:
                self._add("console")
            if arguments.participant_window:
                self._add("console", name="participant", view="participant")
        elif arguments.console or arguments.participant_window:
            self.notes.append("there is no display, so the console stays closed")
        self.nodes.append(NodePlan("story", "story", {}))

    def start_drive(self) -> None:
        """Last, so that a refused launch leaves no folder behind."""
        if self._drive:
            self._drive.create(self._parameters)
            self.notes.append(f"recording in {self._drive.folder}")

    def _add_recording(self, source: str) -> None:
        if self.arguments.is_recorded:
            self._drive = drive = NewDrive(self.arguments, source)
            study = str(drive.study.root.absolute()) if drive.study else ""
            self._add("recorder", record=str(drive.folder), source=source)
            load_plan(self._add("trials", record=str(drive.folder), study=study))
            self.nodes.sort(key=lambda node: node.name != "recorder")  # first, to hear the others

    def _unnamed_model(self, source: str) -> str:
        if self._drive and self._drive.study:
            return str(model_of(self._drive.study, self.arguments.person))
        robot, bundled = self.arguments.robot, "synthetic" if source == "synthetic" else "starter"
        require(
            robot == "sim",
            f"robot:={robot} is real, so name the model: model:=FILE or model:={bundled}",
        )
        self.notes.append(f"using the bundled {bundled} model; model:=FILE names another")
        return bundled

    def _settings(self, node: str, **chosen: Any) -> Any:
        defaults = DEFAULTS[node]
        shared = {name: getattr(self.arguments, name) for name in self._given}
        shared["state_dir"] = str(self._state_dir)
        configured = self._config.get("arbiter", {}) | self._config.get(node, {})
        # What the arbiter shares with others, such as full speed, is written once.
        values = {
            name: value
            for name, value in (configured | shared).items()
            if name in flatten(defaults)
        }
        try:
            return updated(defaults, values | chosen)
        except UserError as error:
            raise UserError(f"{node}: {error}") from None

    def _add(self, node: str, name: str = "", **chosen: Any) -> Any:
        settings, defaults = self._settings(node, **chosen), flatten(DEFAULTS[node])
        self._parameters[name or node] = values = flatten(settings)
        changed = {key: value for key, value in values.items() if value != defaults[key]}
        configured = self._config.get(node, {})
        changed |= {key: configured[key] is True for key in ROS_PARAMETERS if key in configured}
        self.nodes.append(NodePlan(name or node, node, changed))
        return settings


def _check_rclpy() -> None:
    rclpy = find_spec("rclpy")
    if not (rclpy and rclpy.origin):
        raise UserError(f"ROS 2 is missing: source an installation, or {install_advice('ros')}")
    require(
        Path(rclpy.origin).with_name("experimental").is_dir(),
        "this rclpy has no events executor: bring ROS 2 Jazzy up to date, or use a later release",
    )


def _has_display() -> bool:
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    return sys.platform != "linux" or any(os.environ.get(name) for name in variables)
