"""What every node shares: parameters, timers, QoS, status topics, services and diagnostics."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String
from std_srvs.srv import Trigger

from affect_teleop.errors import UserError, require
from affect_teleop.settings import Entry, describe_bounds, entries, flatten, updated
from affect_teleop.status import AnyStatus, Status

Settings = TypeVar("Settings")

# For commands and states, of which only the newest matters.
NEWEST = QoSProfile(depth=1)
# For subscribing to what is repeated anyway. A lost packet then never delays the next one.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# For presses, sentences and estimates, of which each one counts.
EVENTS = QoSProfile(depth=50)
# For a state that a late subscriber must be told too.
KEPT = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# For subscribing to other people's sensors. It matches a publisher with any QoS.
SENSOR = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
# For physiology. The deep queue loses nothing while the subscriber is busy.
SAMPLES = QoSProfile(depth=2000)

_LARGEST_INTEGER = 2**63 - 1


def with_info(callback: Callable[[Any, dict[str, Any]], None]) -> Callable[..., None]:
    """Wrap a subscription's callback so that it gets each message's info too, on any executor."""

    @functools.wraps(callback)  # rclpy reads from the signature that the info is wanted
    def receive(*taken: Any) -> None:
        # The events executor passes the message and its info as one tuple, the others as two.
        callback(*(taken[0] if len(taken) == 1 else taken))

    return receive


def _descriptor(entry: Entry, *, is_read_only: bool) -> Any:
    """What `ros2 param describe` and rqt show of a setting."""
    about = entry.description
    # With dynamic typing, a user may write 1 where 1.0 is meant. `updated` checks the type.
    descriptor = ParameterDescriptor(
        description=about.help, dynamic_typing=True, read_only=is_read_only
    )
    if about.choices:
        descriptor.additional_constraints = f"one of {', '.join(map(str, about.choices))}"
    if about.bounds:
        lowest, highest = about.bounds
        if about.unset is not None:
            descriptor.additional_constraints = f"{describe_bounds(about.bounds)}, or {about.unset}"
            lowest, highest = min(lowest, about.unset), max(highest, about.unset)
        if entry.kind is int:
            highest = min(highest, _LARGEST_INTEGER)
            descriptor.integer_range = [IntegerRange(from_value=int(lowest), to_value=int(highest))]
        else:
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(lowest), to_value=float(highest))
            ]
    return descriptor


class BaseNode(Node):  # type: ignore[misc]
    """The base of our nodes. A subclass only converts messages and calls the library."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        # Call this to end the process normally. The container provides it before it spins.
        self.end_process: Callable[[], None] = lambda: None
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", EVENTS)

    @classmethod
    def create_beside(cls, neighbours: "list[BaseNode]") -> "BaseNode":
        """Create the node in a process that holds these already. Override this to work with one."""
        return cls()  # type: ignore[call-arg]

    def declare_settings(
        self,
        defaults: Settings,
        on_change: Callable[[Settings], None] | None = None,
        read_only: tuple[str, ...] = (),
    ) -> Settings:
        """Declare each setting as a parameter, and give the settings that the node starts with.

        `on_change` is called with the new settings after each valid change. Without it, all the
        parameters are read-only; with it, those whose names begin as in `read_only`.
        """
        names = flatten(defaults)
        for entry in entries(defaults):
            is_read_only = on_change is None or entry.name.startswith(read_only)
            descriptor = _descriptor(entry, is_read_only=is_read_only)
            try:
                self.declare_parameter(entry.name, names[entry.name], descriptor)
            except InvalidParameterValueException:  # rclpy checks the range before we can
                assert entry.description.bounds
                bounds = describe_bounds(entry.description.bounds)
                raise UserError(f"{entry.name} must be {bounds}") from None

        def with_changes(parameters: list[Any]) -> Settings:
            values = {name: self.get_parameter(name).value for name in names}
            values |= {each.name: each.value for each in parameters if each.name in names}
            return updated(defaults, values)

        def check(parameters: list[Any]) -> Any:
            try:
                for each in parameters:  # rclpy would undeclare one that is set to nothing
                    require(each.value is not None, f"{each.name} cannot be deleted: give a value")
                with_changes(parameters)
            except UserError as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True)

        if on_change is not None:
            self.add_on_set_parameters_callback(check)
            self.add_post_set_parameters_callback(lambda changes: on_change(with_changes(changes)))
        return with_changes([])

    def every(self, period_s: float, callback: Callable[[], None]) -> Any:
        """Create a timer on the steady clock, which setting the computer's time cannot disturb."""
        # Without the lambda, rclpy would pass the timer's info to a callback that has a parameter.
        return self.create_timer(period_s, lambda: callback(), clock=self._steady_clock)

    def serve(self, name: str, action: Callable[[], str]) -> None:
        """Offer a `std_srvs/Trigger` service.

        `action` gives the message of a successful reply, or raises `UserError` to refuse.
        """

        def reply(_request: Any, response: Any) -> Any:
            try:
                response.message, response.success = action(), True
            except UserError as error:
                response.message, response.success = str(error), False
            return response

        self.create_service(Trigger, name, reply)

    def status_publisher(
        self, kind: type[Status], qos: Any = NEWEST, topic: str = ""
    ) -> Callable[[Status], None]:
        """A function that publishes a status as JSON, on `topic` or else on the class's own."""
        publisher = self.create_publisher(String, topic or kind.TOPIC, qos)
        return lambda status: publisher.publish(String(data=status.to_json()))

    def subscribe_status(
        self,
        kind: type[AnyStatus],
        callback: Callable[[AnyStatus], None],
        qos: Any = NEWEST,
        topic: str = "",
    ) -> None:
        """Call back with each status that arrives. Anything else on the topic is ignored."""

        # Most statuses repeat the one before, which then need not be parsed again. All the fields
        # are demanded because another program's topic may have the same name as ours.
        parse = functools.lru_cache(maxsize=1)(functools.partial(kind.from_json, is_whole=True))

        def receive(message: Any) -> None:
            try:
                status = parse(message.data)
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
        """Publish this node's health on /diagnostics, if anybody listens."""
        if not self._diagnostics.get_subscription_count():
            return
        name = self.get_fully_qualified_name()
        self._diagnostics.publish(self.diagnostic(name, message, values, level=level))

    def close(self) -> None:
        """Override this to stop or save things. It runs before the exit, and may still publish."""
