"""What every node shares: parameters from a dataclass, steady timers, QoS and a clean exit."""

import functools
import signal
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from affect_teleop.errors import UserError
from affect_teleop.graph import EXIT_USER_ERROR
from affect_teleop.graph.state_dir import Launcher
from affect_teleop.process import catch_ending_signals
from affect_teleop.settings import flatten, updated
from affect_teleop.status import AnyStatus, Status

Settings = TypeVar("Settings")

NEWEST = QoSProfile(depth=1)  # commands and states: an old one is worthless
# Subscribes to what is repeated anyway, so that a lost packet never holds up the next.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
EVENTS = QoSProfile(depth=50)  # presses, sentences and estimates: each one counts
KEPT = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # for late joiners
SENSOR = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher
SAMPLES = QoSProfile(depth=2000)  # physiology: rides out a busy subscriber

_EXIT_CHECK_S = 0.1


def with_info(callback: Callable[[Any, dict[str, Any]], None]) -> Callable[..., None]:
    """A subscription's callback that is given each message's info too, on any executor."""

    @functools.wraps(callback)  # rclpy reads from the signature that the info is wanted
    def receive(*taken: Any) -> None:
        # The events executor passes the message and its info as one tuple, the others as two.
        callback(*(taken[0] if len(taken) == 1 else taken))

    return receive


class Shell(Node):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.is_finished = False  # set it to end the process normally
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", EVENTS)

    def declare_settings(
        self,
        defaults: Settings,
        on_change: Callable[[Settings], None] | None = None,
        read_only: tuple[str, ...] = (),
    ) -> Settings:
        """Declare each field as a parameter. Without `on_change` they are all read-only."""
        names = flatten(defaults)
        for name, default in names.items():
            is_fixed = on_change is None or name.startswith(read_only)
            descriptor = ParameterDescriptor(dynamic_typing=True, read_only=is_fixed)
            self.declare_parameter(name, default, descriptor)

        def with_changes(parameters: list[Any]) -> Settings:
            values = {name: self.get_parameter(name).value for name in names}
            values |= {each.name: each.value for each in parameters if each.name in names}
            return updated(defaults, values)

        def check(parameters: list[Any]) -> Any:
            try:
                with_changes(parameters)
            except UserError as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True)

        if on_change is not None:
            self.add_on_set_parameters_callback(check)
            self.add_post_set_parameters_callback(lambda changes: on_change(with_changes(changes)))
        return with_changes([])

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """A timer that a step of the wall clock cannot disturb."""
        # Hidden in a lambda, or a callback with any parameter would be handed the timer's info.
        return self.create_timer(period_s, lambda: callback(), clock=self._steady_clock)

    def subscribe_with_info(
        self,
        kind: Any,
        topic: str,
        callback: Callable[[Any, dict[str, Any]], None],
        qos: Any,
        *,
        raw: bool = False,
    ) -> None:
        self.create_subscription(kind, topic, with_info(callback), qos, raw=raw)

    def status_publisher(
        self, kind: type[Status], qos: Any = NEWEST, topic: str = ""
    ) -> Callable[[Status], None]:
        publisher = self.create_publisher(String, topic or kind.TOPIC, qos)
        return lambda status: publisher.publish(String(data=status.to_json()))

    def subscribe_status(
        self,
        kind: type[AnyStatus],
        callback: Callable[[AnyStatus], None],
        qos: Any = NEWEST,
        topic: str = "",
    ) -> None:
        def receive(message: Any) -> None:
            try:
                # Another program's topic may share a name with ours.
                status = kind.from_json(message.data, is_whole=True)
            except (ValueError, RecursionError):
                self.get_logger().warning(f"ignoring malformed {kind.TOPIC}", once=True)
            else:
                callback(status)

        self.create_subscription(String, topic or kind.TOPIC, receive, qos)

    def diagnostic(
        self, name: str, message: str, values: Mapping[str, object], *, level: bytes
    ) -> Any:
        """One status as a stamped array; `level` is DiagnosticStatus.OK, WARN or ERROR."""
        status = DiagnosticStatus(
            level=level,
            name=name,
            message=message,
            hardware_id=self.get_fully_qualified_name(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        return array

    def diagnose(self, message: str, values: Mapping[str, object], *, level: bytes) -> None:
        """Publish this node's health on /diagnostics."""
        name = self.get_fully_qualified_name()
        self._diagnostics.publish(self.diagnostic(name, message, values, level=level))

    def close(self) -> None:
        """Runs on every way out that lets code run, while publishing still works."""


def run_node(make_node: Callable[[], Shell]) -> None:
    """Spin until a signal, the launcher's death or the node's own end."""
    signals = catch_ending_signals()
    # Ctrl-Z would freeze the bridge with the motors running.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    launcher = Launcher()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        try:
            # Unlike the default executor, its cost per message does not grow with the topics.
            executor = EventsExecutor()
            executor.add_node(node)
            while not (signals or node.is_finished or launcher.has_ended()):
                executor.spin_once(timeout_sec=_EXIT_CHECK_S)
        finally:
            node.close()
            node.destroy_node()
    except UserError as error:
        print(f"affect-teleop: {error}", file=sys.stderr)
        sys.exit(EXIT_USER_ERROR)
    finally:
        rclpy.try_shutdown()
    if launcher.has_ended():
        launcher.remove_state_dir()
    if launcher.exists and signals and signal.SIGINT not in signals:
        sys.exit(128 + signals[0])  # the launcher takes 0 for the user's wish to end
