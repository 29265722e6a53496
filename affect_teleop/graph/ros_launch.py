"""Starts the graph under `ros2 launch`, on its own or included from somebody else's launch file."""

import asyncio
import atexit
import contextlib
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, GroupAction, LogInfo, OpaqueFunction
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node

from affect_teleop.graph.arguments import ARGUMENTS, describe, split_words
from affect_teleop.graph.claims import claim
from affect_teleop.graph.description import describe_graph
from affect_teleop.graph.plan import Plan, ProcessPlan
from affect_teleop.graph.state_dir import new_state_dir
from affect_teleop.settings import spelling

_RESPAWN_DELAY_S = 0.2


def launch_description(file: str, fixed: Mapping[str, str]) -> Any:
    """The description for the launch file at `file`. It sets the `fixed` arguments itself."""
    declarations = [
        DeclareLaunchArgument(name, default_value="", description=describe(name))
        for name in ARGUMENTS
        if name not in fixed
    ]
    start = OpaqueFunction(function=_start, args=[Path(file).name, fixed])
    # The group keeps our defaults from replacing those of files that are included after ours.
    return LaunchDescription([GroupAction([*declarations, start])])


def _start(context: Any, file_name: str, fixed: Mapping[str, str]) -> list[Any]:
    held = contextlib.ExitStack()
    atexit.register(held.close)
    state_dir = held.enter_context(new_state_dir())
    configurations = context.launch_configurations
    with spelling("launch"):
        plan = describe_graph(
            _argument_texts(context, file_name) | dict(fixed),
            state_dir,
            outer_namespace=configurations.get("ros_namespace", ""),
            outer_remappings=configurations.get("ros_remaps", []),
            claim=partial(claim, held=held),
        )
    notes = [LogInfo(msg=note) for note in plan.notes]
    return [*notes, *_Run(plan, state_dir, held).actions]


def _argument_texts(context: Any, file_name: str) -> dict[str, str]:
    """Our launch arguments as text, with any mistyped ones, which `describe_graph` will refuse."""
    configurations = context.launch_configurations
    texts = {name: configurations[name] for name in ARGUMENTS if name in configurations}
    # A file that includes ours has arguments of its own, and those are not mistakes. So unknown
    # names count only where ours is the file on the command line.
    if not any(Path(word).name == file_name for word in sys.argv):
        return texts
    # `ros2 launch` passes its own --launch-prefix options along with the user's arguments.
    words = [word for word in context.argv if not word.startswith("launch-prefix")]
    return split_words(words) | texts


class _Run:
    """The launch actions of one run, which end together and leave other people's nodes running."""

    def __init__(self, plan: Plan, state_dir: Path, held: contextlib.ExitStack) -> None:
        self._held = held
        self._has_exited: set[str] = set()
        self.actions = [self._action(process, plan, state_dir) for process in plan.processes]

    def _action(self, process: ProcessPlan, plan: Plan, state_dir: Path) -> Any:
        # `Node` adds the namespace and the remappings of an including file to ours.
        return Node(
            executable=sys.executable,
            arguments=process.python_arguments,
            exec_name=process.name,
            namespace=plan.namespace.lstrip("/") or None,
            ros_arguments=plan.ros_arguments(process, state_dir),
            additional_env=plan.environment(state_dir),
            output="screen",
            respawn=True,
            respawn_delay=_RESPAWN_DELAY_S,
            on_exit=partial(self._on_exit, process),
        )

    def _on_exit(self, process: ProcessPlan, event: Any, context: Any) -> Any:
        was_restarted = process.name in self._has_exited
        self._has_exited.add(process.name)
        if context.is_shutdown or not process.ends_run(
            event.returncode, was_restarted=was_restarted
        ):
            return None
        # An including launch goes on, so our namespace and port are released as soon as we can.
        all_ended = asyncio.gather(*(action.get_asyncio_future() for action in self.actions))
        all_ended.add_done_callback(lambda _: self._held.close())
        return EmitEvent(event=ShutdownProcess(process_matcher=lambda it: it in self.actions))
