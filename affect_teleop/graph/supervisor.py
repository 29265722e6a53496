"""Runs the graph for `affect-teleop run`, and starts again any process that dies.

This does the job of `ros2 launch`, which cannot be installed from any package registry.
"""

import contextlib
import math
import os
import select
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
from affect_teleop.settings import spelling

_LONGEST_WAIT_S = 0.5
_EXIT_PATIENCE_S = 5.0

# A process that dies sooner than this after its start has died quickly. After a few such deaths
# in a row, each restart waits a second longer than the last.
_HEALTHY_AFTER_S = 5.0
_IMMEDIATE_RESTARTS = 3
_MAX_RESTART_DELAY_S = 10.0

# These nodes load large libraries, which on few cores would delay the start of the others.
_STARTS_LATER = ("physiology", "console")
_HEAD_START_S = 0.7
# These nodes are ended last, so that they see the robot's final stop.
_ENDS_LAST = ("simulator", "recorder")


def run_graph(texts: Mapping[str, str], duration_s: float = math.inf) -> int:
    """Run until a signal comes, the console is closed or the time is up. Gives the exit status."""
    with contextlib.ExitStack() as held:
        state_dir = held.enter_context(new_state_dir())
        with spelling("launch"):
            plan = describe_graph(texts, state_dir, claim=partial(claim, held=held))
        for note in plan.notes:
            _say(note)
        signals: list[int] = []
        catch_ending_signals(signals)
        end_s = time.monotonic() + duration_s
        children: list[_Child] = []
        try:
            later = [process for process in plan.processes if process.has_any(_STARTS_LATER)]
            first = [process for process in plan.processes if process not in later]
            children.extend(_Child(process, plan, state_dir) for process in first)
            time.sleep(_HEAD_START_S if later else 0.0)
            children.extend(_Child(process, plan, state_dir) for process in later)
            return _supervise(children, signals, end_s)
        finally:
            _end([child for child in children if not child.plan.has_any(_ENDS_LAST)])
            _end([child for child in children if child.plan.has_any(_ENDS_LAST)])


class _Child:
    """One process of the graph, across its restarts."""

    def __init__(self, plan: ProcessPlan, graph: Plan, state_dir: Path) -> None:
        self.plan = plan
        self.was_restarted = False
        self._environment = os.environ | graph.environment(state_dir)
        self._words = [
            *(sys.executable, *plan.python_arguments),
            *("--ros-args", "--remap", f"__ns:={graph.namespace}"),
            *graph.ros_arguments(plan, state_dir),
        ]
        self._quick_deaths = 0
        self._restart_at_s: float | None = None
        self._start()

    def _start(self) -> None:
        # In a session of its own, the process does not get the terminal's Ctrl-C. That lets us end
        # the processes in order.
        self.process = subprocess.Popen(
            self._words, env=self._environment, stdin=subprocess.DEVNULL, start_new_session=True
        )
        self._started_at_s = time.monotonic()

    def restart_when_due(self, status: int) -> None:
        """Call this for as long as the process is dead."""
        now_s = time.monotonic()
        if self._restart_at_s is None:
            _say(f"{self.plan.name} ended with status {status}; starting it again")
            died_quickly = now_s - self._started_at_s < _HEALTHY_AFTER_S
            self._quick_deaths = self._quick_deaths + 1 if died_quickly else 0
            delay_s = max(self._quick_deaths - _IMMEDIATE_RESTARTS, 0)
            self._restart_at_s = now_s + min(delay_s, _MAX_RESTART_DELAY_S)
        if now_s >= self._restart_at_s:
            self._restart_at_s = None
            self.was_restarted = True
            self._start()


def _supervise(children: list[_Child], signals: list[int], end_s: float) -> int:
    # Python writes a byte to this pipe for each signal, and SIGCHLD tells of a child's death.
    wakeups, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer)
    signal.signal(signal.SIGCHLD, lambda _number, _frame: None)
    while not signals and time.monotonic() < end_s:
        for child in children:
            status = child.process.poll()
            if status is None:
                continue
            if child.plan.ends_run(status, was_restarted=child.was_restarted):
                return status
            child.restart_when_due(status)
        if select.select([wakeups], [], [], _LONGEST_WAIT_S)[0]:
            os.read(wakeups, 1024)
    return 0


def _end(children: list[_Child]) -> None:
    for child in children:
        child.process.terminate()
        child.process.send_signal(signal.SIGCONT)  # a frozen bridge must still stop the motors
    deadline_s = time.monotonic() + _EXIT_PATIENCE_S
    for child in children:
        try:
            child.process.wait(max(deadline_s - time.monotonic(), 0.0))
        except subprocess.TimeoutExpired:
            child.process.kill()
            child.process.wait()


def _say(text: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not prevent a restart
        print(f"affect-teleop: {text}", file=sys.stderr)
