"""Runs a graph without `ros2 launch`: one process per node, each restarted if it dies."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from affect_teleop.graph.claims import claim
from affect_teleop.graph.description import describe_graph
from affect_teleop.graph.plan import Plan, ProcessPlan
from affect_teleop.graph.state_dir import new_state_dir
from affect_teleop.process import catch_ending_signals

_POLL_S = 0.05
_HEALTHY_AFTER_S = 5.0
_MAX_RESTART_DELAY_S = 10.0
_EXIT_PATIENCE_S = 5.0
_OUTLASTS_THE_REST = ("simulator", "recorder")  # so that they see the final stop
# These load large libraries, which on few cores would hold up the way to the motors.
_STARTS_LATER = ("physiology", "engagement", "speech", "console")
_HEAD_START_S = 0.7


class _Child:
    def __init__(self, node: ProcessPlan, plan: Plan, state_dir: Path) -> None:
        self.node = node
        self.was_restarted = False
        self._environment = os.environ | plan.environment(state_dir)
        self._words = [
            *(sys.executable, *node.python_arguments, "--ros-args"),
            *("--remap", f"__ns:={plan.namespace}"),
            *plan.ros_arguments(node, state_dir),
        ]
        self._quick_deaths = 0
        self._restart_at_s: float | None = None
        self._start()

    def _start(self) -> None:
        # In its own session, a node misses the terminal's signals, and we end them in order.
        self.process = subprocess.Popen(
            self._words, env=self._environment, stdin=subprocess.DEVNULL, start_new_session=True
        )
        self._started_at_s = time.monotonic()

    def revive(self, status: int) -> None:
        """At once, unless it keeps dying."""
        now_s = time.monotonic()
        if self._restart_at_s is None:
            _say(f"{self.node.name} ended with status {status}; starting it again")
            is_quick = now_s - self._started_at_s < _HEALTHY_AFTER_S
            self._quick_deaths = self._quick_deaths + 1 if is_quick else 0
            self._restart_at_s = now_s + min(max(self._quick_deaths - 3, 0), _MAX_RESTART_DELAY_S)
        if now_s >= self._restart_at_s:
            self._restart_at_s, self.was_restarted = None, True
            self._start()


def run_graph(texts: Mapping[str, str], duration_s: float = math.inf) -> int:
    """Run until a signal, the console's closing or the time's end; gives the exit status."""
    with contextlib.ExitStack() as held:
        state_dir = held.enter_context(new_state_dir())
        plan = describe_graph(texts, state_dir, claim=partial(claim, held=held))
        for note in plan.notes:
            _say(note)
        signals = catch_ending_signals()
        children: list[_Child] = []
        try:
            end_s = time.monotonic() + duration_s
            for is_later in (False, True):
                time.sleep(_HEAD_START_S * is_later)
                nodes = (
                    each
                    for each in plan.processes
                    if (each.nodes[0].module in _STARTS_LATER) == is_later
                )
                children.extend(_Child(node, plan, state_dir) for node in nodes)
            while not signals and time.monotonic() < end_s:
                for child in children:
                    if (status := child.process.poll()) is None:
                        continue
                    if child.node.ends_run(status, was_restarted=child.was_restarted):
                        return status
                    child.revive(status)
                time.sleep(_POLL_S)
            return 0
        finally:
            for is_last in (False, True):
                _end(
                    [c.process for c in children if (c.node.name in _OUTLASTS_THE_REST) == is_last]
                )


def _end(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
        process.send_signal(signal.SIGCONT)  # a frozen bridge must still stop the motors
    deadline_s = time.monotonic() + _EXIT_PATIENCE_S
    for process in processes:
        try:
            process.wait(max(deadline_s - time.monotonic(), 0.0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _say(text: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not stop a restart
        print(f"affect-teleop: {text}", file=sys.stderr)
