"""Which nodes run, and with what. Mistakes are found here, before any node starts."""

import multiprocessing
import os
import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from affect_teleop.behavior.settings import RANGE_TOPICS
from affect_teleop.drives.filing import model_of
from affect_teleop.drives.trial_plan import load_plan
from affect_teleop.errors import UserError, install_advice, require
from affect_teleop.graph import SIMULATED_PORT
from affect_teleop.graph.arguments import parse_texts
from affect_teleop.graph.configuration import DEFAULTS, Configuration
from affect_teleop.graph.plan import NodePlan, Plan
from affect_teleop.graph.recording import NewDrive
from affect_teleop.models.live.settings import EngagementSettings
from affect_teleop.settings import flatten
from affect_teleop.simulator.settings import BRIDGE_PARAMETERS
from affect_teleop.sources.settings import SourceSettings, resolved
from affect_teleop.speech.voice import check_phrases


def describe_graph(
    texts: Mapping[str, str],
    state_dir: Path,
    *,
    outer_namespace: str = "",
    outer_remappings: Sequence[tuple[str, str]] = (),
    claim: Callable[[Plan], None] = lambda plan: None,
) -> Plan:
    """`texts` are the launch arguments as typed; `state_dir` lasts as long as the graph.

    `claim` may still refuse the finished plan, before a drive's folder is made.
    """
    configuration = Configuration(parse_texts(texts), outer_namespace)
    graph, arguments = _Graph(configuration, state_dir), configuration.arguments
    if arguments.side != "operator":
        graph.add_robot_side([*arguments.remappings, *outer_remappings])
    if arguments.side != "robot":
        graph.add_signals()
        graph.add_operator_side()
    _check_rclpy()
    # The leading underscore hides a topic from ROS's tools. Two hosts cannot share a random name.
    own_prefix = f"_run_{uuid.uuid4().hex[:8]}/"
    command_topic = f"{own_prefix if arguments.side == 'both' else '_run_lan/'}command"
    plan = Plan(
        nodes=graph.nodes,
        namespace=configuration.namespace,
        full_namespace=configuration.full_namespace,
        remappings=arguments.remappings,
        network=arguments.network,
        notes=graph.notes,
        port=arguments.port if arguments.side != "operator" else "",
        command_topic=command_topic if arguments.joystick != "none" else "",
        bridge_prefix=own_prefix if arguments.robot != "none" else "",
    )
    claim(plan)
    graph.start_drive()
    return plan


class _Graph:
    def __init__(self, configuration: Configuration, state_dir: Path) -> None:
        self._configuration = configuration
        self._settings = partial(configuration.settings, state_dir=str(state_dir))
        self.arguments = configuration.arguments
        self._drive: NewDrive | None = None
        self._parameters: dict[str, dict[str, Any]] = {}
        self.nodes: list[NodePlan] = []
        self.notes = list(configuration.notes)

    def add_robot_side(self, remappings: Sequence[tuple[str, str]]) -> None:
        arguments = self.arguments
        # Whoever names a sensor's topic counts on it, so a slip there must not lift the limit.
        remapped = {old.rpartition("/")[2] for old, _ in remappings} & set(RANGE_TOPICS)
        configured = self._settings("arbiter").range_sensors
        self._add("arbiter", range_sensors=sorted({*configured, *remapped}))
        self._add("witness")
        if arguments.robot == "sim":
            self._add("simulator", port=SIMULATED_PORT, scripted_driver=arguments.has_script)
            emulated: dict[str, Any] = {"robot": arguments.protocol, **BRIDGE_PARAMETERS}
            self._add("bridge", port=SIMULATED_PORT, **emulated)
        elif arguments.robot != "none":
            from affect_teleop.robots.port import check_port

            check_port(self._add("bridge"))

    def add_signals(self) -> None:
        arguments = self.arguments
        is_simulated = arguments.robot == "sim"
        named = (arguments.source, arguments.recording, arguments.sensor, arguments.sensor_host)
        require(
            is_simulated or any(named),
            f"robot:={arguments.robot} is real, so name what reads the operator: sensor:=NAME, "
            "recording:=FILE, or source:=lsl, serial, topics, synthetic or none",
        )
        if arguments.source == "none":
            for name in ("recording", "model", "stress_model"):
                is_given = name in self._configuration.given
                require(not is_given, f"source:=none uses no {name}: drop one of them")
            self._add_recording("none")
            return
        source = resolved(self._settings("physiology")).source
        self._add_recording(source)
        model = arguments.model or self._unnamed_model(source)
        engagement = self._add("engagement", source=source, model=model)
        physiology = self._add("physiology", source=source)
        # The check loads NumPy, the models and any recording. In a process of its own, that
        # memory is given back instead of staying with the launcher for the whole drive.
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as child:
            child.submit(_check_signals, engagement, physiology).result()

    def add_operator_side(self) -> None:
        arguments = self.arguments
        if arguments.joystick != "none":
            self._add("joystick", scripted_driver=arguments.has_script)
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

    def _add(self, node: str, name: str = "", **chosen: Any) -> Any:
        settings, defaults = self._settings(node, **chosen), flatten(DEFAULTS[node])
        self._parameters[name or node] = values = flatten(settings)
        changed = {key: value for key, value in values.items() if value != defaults[key]}
        changed |= self._configuration.ros_parameters(node)
        self.nodes.append(NodePlan(name or node, node, changed))
        return settings


def _check_signals(engagement: EngagementSettings, physiology: SourceSettings) -> None:
    """Raise `UserError` if the source cannot be opened, or the models cannot work on it."""
    import_module("affect_teleop.models.live.check").check(engagement, physiology)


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
