"""Runs nodes in a process, until it is told to end.

`ros2 run` starts one node with `run_node`. The launcher saves memory by giving several nodes one
process, as in::

    python -m affect_teleop.nodes.container affect_teleop.nodes.speech affect_teleop.nodes.story
"""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from importlib import import_module

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.utilities import remove_ros_args

from affect_teleop.errors import UserError
from affect_teleop.graph import EXIT_USER_ERROR
from affect_teleop.graph.state_dir import Launcher
from affect_teleop.nodes.base import BaseNode
from affect_teleop.process import catch_ending_signals
from affect_teleop.settings import spelling

# Python handles a signal during the next callback, or after this long without one.
_LONGEST_SPIN_S = 1.0


def run_node(create_node: Callable[[], BaseNode]) -> None:
    """Run one node in this process."""
    run_nodes(lambda: [create_node()])


def run_nodes(create_nodes: Callable[[], Iterable[BaseNode]]) -> None:
    """Spin until a signal comes, the launcher dies, or one of the nodes has finished."""
    signals: list[int] = []
    catch_ending_signals(signals)
    # Ctrl-Z would freeze the bridge with the motors running.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    launcher = Launcher()
    if not launcher.exists:
        _choose_network()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with spelling("launch"), ExitStack() as cleanup:
            nodes = []
            for node in create_nodes():
                cleanup.callback(node.destroy_node)
                cleanup.callback(node.close)
                nodes.append(node)
            _spin(nodes, signals, launcher)
    except UserError as error:
        print(f"affect-teleop: {error}", file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)
    finally:
        rclpy.try_shutdown()
    if launcher.has_ended():
        launcher.remove_state_dir()
    if launcher.exists and signals and signal.SIGINT not in signals:
        # The launcher would take status 0 to mean that the user wants the run to end.
        sys.exit(128 + signals[0])


def _choose_network() -> None:
    """Keep a node that runs alone off the network unless asked, as a launcher keeps its nodes.

    This is settled before ROS starts and reads any parameters, so only the command line counts.
    """
    # Imported here because it would add 2 MB to each launched process, which never needs it.
    from affect_teleop.graph.plan import network_environment

    if "network:=lan" in sys.argv:
        os.environ |= network_environment("lan")
        return
    os.environ |= network_environment("local")
    print(
        "affect-teleop: only this computer can reach the node; "
        "for other hosts, add --ros-args -p network:=lan",
        file=sys.stderr,
    )


def _spin(nodes: list[BaseNode], signals: list[int], launcher: Launcher) -> None:
    # Unlike the default executor's, this one's cost per message does not grow with the topics.
    executor = EventsExecutor()
    ending = Future()

    def end() -> None:
        # A task may be created from any thread, and from a signal handler.
        executor.create_task(lambda: ending.done() or ending.set_result(None))

    for node in nodes:
        executor.add_node(node)
        node.end_process = end
    catch_ending_signals(signals, then=end)
    launcher.call_when_ended(end)
    # Leaving the executor after each message would cost an idle graph 1 % of a core more.
    while not (signals or ending.done()):
        executor.spin_until_future_complete(ending, timeout_sec=_LONGEST_SPIN_S)


def _create_named_nodes() -> Iterator[BaseNode]:
    """Each module on the command line has a class with its name, as `speech` has `SpeechNode`."""
    earlier: list[BaseNode] = []
    for module in remove_ros_args(sys.argv)[1:]:
        class_name = f"{module.rpartition('.')[2].capitalize()}Node"
        node = getattr(import_module(module), class_name).create_beside(earlier)
        earlier.append(node)
        yield node


if __name__ == "__main__":
    run_nodes(_create_named_nodes)
