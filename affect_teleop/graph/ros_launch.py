"""The graph as a description for `ros2 launch`."""

import atexit
import contextlib
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from affect_teleop.graph.arguments import ARGUMENTS, describe, split_words
from affect_teleop.graph.claims import claim
from affect_teleop.graph.description import describe_graph
from affect_teleop.graph.plan import Plan, ProcessPlan
from affect_teleop.graph.state_dir import new_state_dir


def launch_description(file: str, fixed: Mapping[str, str]) -> Any:
    """`fixed` are the arguments that the launch `file` decides itself."""
    declarations = [
        DeclareLaunchArgument(name, default_value="", description=describe(name))
        for name in ARGUMENTS
        if name not in fixed
    ]
    return LaunchDescription(
        [*declarations, OpaqueFunction(function=_actions, args=[Path(file).name, fixed])]
    )


def _actions(context: Any, file_name: str, fixed: Mapping[str, str]) -> list[Any]:
    # A file that includes ours shares its own arguments with us. They are no typos of ours, so an
    # unknown name is refused only where ours is the file on the command line.
    is_top_file = any(Path(word).name == file_name for word in sys.argv)
    # `ros2 launch` passes its own --launch-prefix options along with the user's arguments.
    words = [word for word in context.argv if not word.startswith("launch-prefix")]
    typed = split_words(words) if is_top_file else {}
    given = context.launch_configurations
    texts = typed | {name: given[name] for name in ARGUMENTS if name in given}
    held = contextlib.ExitStack()
    atexit.register(held.close)
    state_dir = held.enter_context(new_state_dir())
    plan = describe_graph(
        texts | dict(fixed),
        state_dir,
        outer_namespace=given.get("ros_namespace", ""),
        claim=partial(claim, held=held),
    )
    nodes = [_node_action(node, plan, state_dir) for node in plan.processes]
    return [*(LogInfo(msg=note) for note in plan.notes), *nodes]


def _node_action(node: ProcessPlan, plan: Plan, state_dir: Path) -> Any:
    exits: list[int] = []

    def on_exit(event: Any, context: Any) -> Any:
        ends_run = node.ends_run(event.returncode, was_restarted=bool(exits))
        exits.append(event.returncode)
        return (
            Shutdown(reason=f"{node.name} ended") if ends_run and not context.is_shutdown else None
        )

    return Node(
        executable=sys.executable,
        arguments=node.python_arguments,
        exec_name=node.name,
        namespace=plan.namespace.lstrip("/") or None,  # relative, so that a pushed one applies
        ros_arguments=plan.ros_arguments(node, state_dir),
        additional_env=plan.environment(state_dir),
        output="screen",
        respawn=True,
        respawn_delay=0.2,
        on_exit=on_exit,
    )
