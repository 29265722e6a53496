"""Keeps a robot connected, and stopped whenever anything is in doubt.

Commands are written from the caller's thread when the line is idle. One thread of the link's own
blocks on the port, and another sleeps until a deferred command, a keep-alive or a timeout is due.

Decides what goes on the line and when, so that no queue forms. It reads no clock.
"""

import contextlib
import math
import pkgutil
import threading
from collections.abc import Callable
from time import monotonic

from affect_teleop.robots.catalog import DRIVERS
from affect_teleop.robots.driver import Driver, LinkError
from affect_teleop.robots.gate import Gate
from affect_teleop.robots.port import PORT_ERRORS, Port, explain, stable_name
from affect_teleop.robots.report import Echo, Report
from affect_teleop.robots.settings import BridgeSettings
from affect_teleop.status import RobotStatus

KEEP_ALIVE_S = 0.1
_LEAST_GAP_S = 0.005  # between writes, as the Pioneer's manual asks
_CLOCK_MARGIN = 1.01  # a UART that runs a little slow must not collect a backlog


class Pacer:
    """One connection's output. Nothing is stored to be sent later: the gate is asked afresh."""

    def __init__(self, driver: Driver, gate: Gate, byte_s: float) -> None:
        self._driver = driver
        self._gate = gate
        self._byte_s = byte_s * _CLOCK_MARGIN
        self._motion = b""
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
        if data or motion != self._motion or now_s >= self._repeat_at_s:
            data += motion
            self._motion, self._repeat_at_s = motion, now_s + KEEP_ALIVE_S
        data += driver.upkeep(gate.gripper_action, now_s)
        if data:
            self._idle_at_s = now_s + max(len(data) * self._byte_s, _LEAST_GAP_S)
        return data


_SILENCE_S = 0.5  # without a report, after which the robot counts as lost
_REOPEN_S = 0.1
_FAREWELL_PAUSE_S = 0.1


class Link:
    def __init__(
        self,
        settings: BridgeSettings,
        on_report: Callable[[Report], None],
        *,
        is_restart: bool = False,
    ) -> None:
        """Starts connecting at once. `on_report` is called in the link's own thread."""
        self._settings = settings
        self._port_name = settings.port
        self._driver: Driver = pkgutil.resolve_name(DRIVERS[settings.robot])(settings)
        self._driver.may_be_moving = is_restart
        self._on_report = on_report
        self._closing = threading.Event()
        self._lock = threading.Lock()  # guards all that follows, and the driver once connected
        self._sooner = threading.Condition(self._lock)
        self._wakes_at_s = math.inf
        self._gate = Gate(settings)
        self._gate.set_fault(f"connecting on {settings.port}")
        self._output: tuple[Pacer, Port] | None = None
        self._robot_name = ""
        self._report: Report | None = None  # the latest of this connection
        self._echoes: dict[int, Echo] = {}
        self._has_sonar = False  # outlasts a connection: sonar that has gone quiet is missed
        self._threads = [
            threading.Thread(target=work, daemon=True)
            for work in (self._keep_open, self._keep_time)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def drive(self, linear_mps: float, angular_radps: float) -> bool:
        """False when the command was rejected."""
        with self._lock:
            is_valid = self._gate.ask_velocity(linear_mps, angular_radps, monotonic())
            self._transmit()
        return is_valid

    def grip(self, action: str) -> bool:
        """False when the action was rejected."""
        with self._lock:
            is_valid = self._gate.ask_gripper(action, monotonic())
            self._transmit()
        return is_valid

    def brake(self) -> None:
        with self._lock:
            self._gate.brake()
            self._transmit()

    def status(self) -> RobotStatus:
        with self._lock:
            report, echoes = self._report or Report(), sorted(self._echoes.values())
            note, is_connected = self._gate.note(), self._report is not None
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
                [*mount, None if math.isinf(range_m) else range_m] for _, mount, range_m in echoes
            ],
            fault=report.fault or stall,
            max_linear_mps=min(self._settings.max_linear_mps, self._driver.top_linear_mps),
            max_angular_radps=min(self._settings.max_angular_radps, self._driver.top_angular_radps),
            has_sonar=self._has_sonar,
            bumper=report.bumper,
        )

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            self._gate.set_fault("the bridge is closing")
            self._transmit()
            self._sooner.notify()
        for thread in self._threads:
            thread.join()

    def _transmit(self) -> None:
        if self._output is None:
            return
        pacer, port = self._output
        try:
            if data := pacer.take(monotonic()):
                port.write(data)
        except PORT_ERRORS as error:
            self._lose(error)
        if pacer.due_s < self._wakes_at_s:
            self._sooner.notify()

    def _keep_time(self) -> None:
        with self._lock:
            while not self._closing.is_set():
                self._wakes_at_s = self._output[0].due_s if self._output else math.inf
                self._sooner.wait(min(self._wakes_at_s - monotonic(), threading.TIMEOUT_MAX))
                self._transmit()

    def _lose(self, error: Exception) -> None:
        self._output, self._report, self._echoes = None, None, {}
        self._gate.set_fault(f"no link on {self._port_name}: {explain(error)}")

    def _keep_open(self) -> None:
        while not self._closing.is_set():
            try:
                self._port_name = stable_name(self._port_name)
                with contextlib.closing(Port(self._port_name)) as port:
                    self._keep_connected(port)
            except PORT_ERRORS as error:
                with self._lock:
                    self._lose(error)
                self._closing.wait(_REOPEN_S)

    def _keep_connected(self, port: Port) -> None:
        """A silent robot is no reason to reopen the port: an Arduino would drop its load."""
        try:
            while not self._closing.is_set():
                try:
                    self._robot_name = self._driver.connect(port)
                    self._listen(port)
                except LinkError as error:
                    with self._lock:
                        self._lose(error)
        finally:
            with self._lock:
                self._output = None
            for words in self._driver.FAREWELL:
                port.send(words, _FAREWELL_PAUSE_S)

    def _listen(self, port: Port) -> None:
        with self._lock:
            self._gate.owes_stop = self._gate.owes_brake = False  # connecting stopped the robot
            self._output = Pacer(self._driver, self._gate, port.byte_s), port
            self._transmit()
        heard_s = monotonic()
        while self._output and not self._closing.is_set():
            data = port.read()
            now_s = monotonic()
            # Checked first: after this process was frozen, what waits in the port is old.
            if now_s - heard_s > _SILENCE_S:
                raise LinkError("the robot fell silent; check its cable and power")
            with self._lock:
                reports = self._driver.feed(data, now_s)
            for report in reports:
                heard_s = now_s
                self._remember(report, now_s)
                self._on_report(report)

    def _remember(self, report: Report, now_s: float) -> None:
        with self._lock:
            if self._output and not self._closing.is_set():
                self._has_sonar |= bool(report.echoes)
                self._report = report
                self._echoes |= {echo.sonar: echo for echo in report.echoes}
                velocity = self._gate.velocity
                self._gate.observe(report, now_s)
                if self._gate.owes_stop or self._gate.velocity != velocity:
                    self._transmit()
