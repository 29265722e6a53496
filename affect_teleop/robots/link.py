"""Keeps a robot connected, and keeps it stopped whenever anything is in doubt.

Software cannot cover a dead host, or a cable that no longer reaches the robot. Only the firmware's
watchdog stops the robot then. If just the wire towards the robot breaks and its reports continue,
the link cannot tell.
"""

import contextlib
import math
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from affect_teleop.robots.driver import Driver, Echo, LinkError, Report
from affect_teleop.robots.gate import SafetyGate
from affect_teleop.robots.port import (
    PORT_ERRORS,
    Port,
    device_of,
    explain,
    is_simulated,
    require_simulator,
    stable_name,
)
from affect_teleop.robots.settings import BridgeSettings, load_driver
from affect_teleop.status import RobotStatus

_KEEP_ALIVE_S = 0.1  # for a Pioneer at 9600 baud, this keeps the line busy for 19 ms in every 100
_LEAST_GAP_S = 0.005  # between two writes, as the Pioneer's manual asks
_CLOCK_MARGIN = 1.01  # so that a UART which runs a little slow collects no backlog
_OVERDUE_S = 0.11  # robots report ten times a second
_SILENCE_S = 0.5  # a robot that sends no report for this long counts as lost
_REOPEN_S = 0.1
_FAREWELL_PAUSE_S = 0.1


class Pacer:
    """Decides what goes on the line and when, for one connection. It reads no clock.

    A changed command is written at once if the line is idle. Otherwise nothing is stored: the gate
    is asked again when the line is free, so that no queue can form in front of a stop.
    """

    def __init__(self, driver: Driver, gate: SafetyGate, byte_s: float) -> None:
        self._driver = driver
        self._gate = gate
        self._byte_s = byte_s * _CLOCK_MARGIN
        self._last_motion = b""
        self._repeat_at_s = -math.inf
        self._idle_at_s = -math.inf
        self._was_busy = False

    @property
    def due_s(self) -> float:
        """When `take` must be called next, unless a command comes first."""
        if self._was_busy:
            return self._idle_at_s
        return min(self._repeat_at_s, self._gate.next_expiry_s)

    def take(self, now_s: float) -> bytes:
        """The bytes to write now."""
        self._was_busy = now_s < self._idle_at_s
        if self._was_busy:
            return b""
        gate, driver = self._gate, self._driver
        gate.expire(now_s)
        data = b""
        if gate.owes_stop:
            data = driver.BRAKE if gate.owes_brake else driver.STOP
            gate.owes_stop = gate.owes_brake = False
        motion = driver.motion(*gate.velocity)
        if data or motion != self._last_motion or now_s >= self._repeat_at_s:
            data += motion
            self._last_motion = motion
            self._repeat_at_s = now_s + _KEEP_ALIVE_S
        data += driver.upkeep(gate.gripper_action, now_s)
        if data:
            self._idle_at_s = now_s + max(len(data) * self._byte_s, _LEAST_GAP_S)
        return data


class _Connection(NamedTuple):
    port: Port
    pacer: Pacer


class Link:
    """The connection to one robot, which is made again whenever it is lost.

    Commands are written from the caller's thread, so that they wait for no other. The link has two
    threads of its own. The reader connects, and then blocks on the port. The timekeeper sleeps
    until a deferred command, a keep-alive or a timeout is due.

    Parameters
    ----------
    settings
        The bridge's settings.
    on_report
        Called in the reader's thread with each report, after the gate has acted on it.
    on_silence
        Called in the reader's thread while a report is overdue, and when a connection ends.
    is_restart
        Whether an earlier bridge has died, and may have left the robot moving.
    """

    def __init__(
        self,
        settings: BridgeSettings,
        on_report: Callable[[Report], None],
        on_silence: Callable[[], None] = lambda: None,
        *,
        is_restart: bool = False,
    ) -> None:
        self._settings = settings
        self._device = device_of(settings.port, settings.state_dir)
        self._driver: Driver = load_driver(settings.robot)(settings)
        self._driver.may_be_moving = is_restart
        self._on_report = on_report
        self._on_silence = on_silence
        self._closing = threading.Event()

        # The lock guards all that follows, and the driver once it has connected.
        self._lock = threading.Lock()
        self._wake_timekeeper = threading.Condition(self._lock)
        self._timekeeper_wakes_s = math.inf
        self._gate = SafetyGate(settings)
        self._gate.set_fault(f"connecting on {self._port_label}")
        self._connection: _Connection | None = None
        self._robot_name = ""
        self._latest_report: Report | None = None  # of this connection
        self._latest_echoes: dict[int, Echo] = {}
        self._has_sonar = False  # outlasts a connection, so that sonar which falls silent is missed

        self._threads = [
            threading.Thread(target=self._keep_open, name="link reader", daemon=True),
            threading.Thread(target=self._keep_time, name="link timekeeper", daemon=True),
        ]

    def start(self) -> None:
        """Begin to connect."""
        for thread in self._threads:
            thread.start()

    @property
    def is_alive(self) -> bool:
        """False once an unexpected error has ended one of the link's threads."""
        return all(thread.is_alive() for thread in self._threads)

    def drive(self, linear_mps: float, angular_radps: float) -> bool:
        """Command the wheels. False means that a speed was not a finite number."""
        with self._lock:
            was_idle = self._gate.is_idle
            is_valid = self._gate.ask_velocity(linear_mps, angular_radps, monotonic())
            self._transmit_unless_still_idle(was_idle)
        return is_valid

    def grip(self, action: str) -> bool:
        """Command the gripper. False means that there is no such action."""
        with self._lock:
            was_idle = self._gate.is_idle
            is_valid = self._gate.ask_gripper(action, monotonic())
            self._transmit_unless_still_idle(was_idle)
        return is_valid

    def brake(self) -> None:
        """Stop the wheels and the gripper as hard as the robot can."""
        with self._lock:
            self._gate.brake()
            self._transmit()

    def status(self) -> RobotStatus:
        """The state of the link and of the robot."""
        with self._lock:
            is_connected = self._latest_report is not None
            report = self._latest_report or Report()
            echoes = sorted(self._latest_echoes.values())
            note = self._gate.note()
            stall = self._gate.stall if is_connected else ""
        return RobotStatus(
            name=self._robot_name,
            is_connected=is_connected,
            note=note,
            battery_v=report.battery_v,
            gripper=report.gripper,
            lift=report.lift,
            has_load=report.has_load,
            sonar=[
                [*echo.mount, None if math.isinf(echo.range_m) else echo.range_m] for echo in echoes
            ],
            fault=report.fault or stall,
            max_linear_mps=min(self._settings.max_linear_mps, self._driver.top_linear_mps),
            max_angular_radps=min(self._settings.max_angular_radps, self._driver.top_angular_radps),
            has_sonar=self._has_sonar,
            bumper=report.bumper,
        )

    def close(self) -> None:
        """Stop the robot, send the driver's farewell, and close the port."""
        try:
            with self._lock:
                self._closing.set()
                self._wake_timekeeper.notify()
                self._gate.set_fault("the bridge is closing")
                self._transmit()
        finally:
            # The reader sends the farewell, which must go out even if the driver has just failed.
            for thread in self._threads:
                thread.join()

    def _transmit_unless_still_idle(self, was_idle: bool) -> None:
        # The keep-alive repeats a standstill anyway, and waking the timekeeper costs time.
        if not (was_idle and self._gate.is_idle):
            self._transmit()

    def _transmit(self) -> None:
        """Write whatever is due. The caller holds the lock."""
        if self._connection is None:
            return
        port, pacer = self._connection
        try:
            if data := pacer.take(monotonic()):
                port.write(data)
        except PORT_ERRORS as error:
            self._lose_connection(error)
        if pacer.due_s < self._timekeeper_wakes_s:
            self._wake_timekeeper.notify()

    def _lose_connection(self, error: Exception) -> None:
        """Forget the commands and the robot's state. The caller holds the lock."""
        self._connection = None
        self._latest_report = None
        self._latest_echoes = {}
        self._gate.set_fault(f"no link on {self._port_label}: {explain(error)}")

    @property
    def _port_label(self) -> str:
        return "the simulator's port" if is_simulated(self._settings.port) else self._device

    def _keep_time(self) -> None:
        with self._lock:
            while not self._closing.is_set():
                connection = self._connection
                self._timekeeper_wakes_s = connection.pacer.due_s if connection else math.inf
                wait_s = self._timekeeper_wakes_s - monotonic()
                self._wake_timekeeper.wait(min(wait_s, threading.TIMEOUT_MAX))
                self._transmit()

    def _keep_open(self) -> None:
        while not self._closing.is_set():
            try:
                with contextlib.closing(self._open_port()) as port:
                    self._keep_connected(port)
            except PORT_ERRORS as error:
                with self._lock:
                    self._lose_connection(error)
                self._on_silence()
                self._closing.wait(_REOPEN_S)

    def _open_port(self) -> Port:
        if is_simulated(self._settings.port):
            require_simulator(Path(self._device), self._settings.port)
        else:
            self._device = stable_name(self._device)
        return Port(self._device)

    def _keep_connected(self, port: Port) -> None:
        # A silent robot is no reason to reopen the port: an Arduino would reset and drop its load.
        try:
            while not self._closing.is_set():
                try:
                    self._robot_name = self._driver.connect(port)
                    self._listen(port)
                except LinkError as error:
                    with self._lock:
                        self._lose_connection(error)
                self._on_silence()
        finally:
            with self._lock:
                self._connection = None
            for data in self._driver.FAREWELL:
                port.send(data, _FAREWELL_PAUSE_S)

    def _listen(self, port: Port) -> None:
        with self._lock:
            self._gate.owes_stop = self._gate.owes_brake = False  # connecting stopped the robot
            self._connection = _Connection(port, Pacer(self._driver, self._gate, port.byte_s))
            self._transmit()
        heard_s = monotonic()
        while self._connection and not self._closing.is_set():
            data = port.read()
            now_s = monotonic()
            # This comes before decoding, because the bytes are old if this process was frozen.
            if now_s - heard_s > _SILENCE_S:
                raise LinkError("the robot fell silent; check its cable and power")
            with self._lock:
                reports = self._driver.feed(data, now_s)
            for report in reports:
                heard_s = now_s
                self._take_report(report, now_s)
                self._on_report(report)
            if now_s - heard_s > _OVERDUE_S:
                self._on_silence()

    def _take_report(self, report: Report, now_s: float) -> None:
        with self._lock:
            if self._connection is None or self._closing.is_set():
                return
            self._latest_report = report
            for echo in report.echoes:
                self._latest_echoes[echo.sonar] = echo
                self._has_sonar = True
            velocity_before = self._gate.velocity
            self._gate.observe(report, now_s)
            if self._gate.owes_stop or self._gate.velocity != velocity_before:
                self._transmit()
