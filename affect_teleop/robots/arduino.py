"""The ros_arduino_bridge protocol: lines of ASCII, with a servo as the gripper.

It has no checksum. A reply that makes no sense means that commands may be garbled too, so the link
is dropped and made again, stopped.
"""

import math
import re

from affect_teleop.robots.driver import Driver, LinkError
from affect_teleop.robots.port import Port
from affect_teleop.robots.report import Pose, Report, counter_step
from affect_teleop.robots.settings import BridgeSettings

BAUD = 57600

_FRAMES_PER_S = 30  # speeds are in encoder ticks per frame of the firmware's PID loop
_POLL_S = 0.08
_REPLY_S = 0.25
_LONGEST_REPLY = 32
_COUNTS = re.compile(rb"(-?\d{1,10}) (-?\d{1,10})")
_IMPOSSIBLE_MPS = 5.0
_JITTER_S = 0.2  # by which one reply may seem to follow another too soon
_GARBLED = "the replies are garbled; check the cable and `baud`"


class ArduinoDriver(Driver):
    STOP = BRAKE = b"m 0 0\r"
    _RESYNC = b"\r" + STOP  # the CR ends whatever half of a request the firmware holds
    FAREWELL = (_RESYNC,)

    def __init__(self, settings: BridgeSettings) -> None:
        super().__init__(settings)
        self._rig = settings.arduino
        self.pending = b""
        self._pose = Pose()
        self._counts: tuple[int, int, float] | None = None  # left, right, and when
        self._polled_s = -math.inf
        self._servo_deg: float | None = None  # None without a gripper
        self._is_servo_moving = False

    def connect(self, port: Port) -> str:
        port.set_baud(self.settings.baud or BAUD)
        port.send(self._RESYNC, pause_s=0.05)
        port.discard_input()
        self.pending, self._counts, self._servo_deg = b"", None, None
        if not self._ask(port, b"b\r").isdigit() or self._ask(port, self.STOP) != b"OK":
            raise LinkError(_GARBLED)
        if self._rig.servo >= 0:
            angle = self._ask(port, b"t %d\r" % self._rig.servo)
            if angle.isdigit() and int(angle) <= 180:
                self._servo_deg = float(angle)
            elif angle != b"Invalid Command":  # which a build without servos says
                raise LinkError(_GARBLED)
        return "ros_arduino_bridge" + (" (no gripper)" if self._servo_deg is None else "")

    def motion(self, linear_mps: float, angular_radps: float) -> bytes:
        # Whole ticks, towards zero but for the error of floating point.
        ticks_per_mps = self._rig.ticks_per_m / _FRAMES_PER_S * 1.000001
        ahead = int(linear_mps * ticks_per_mps)
        turn = int(angular_radps * self._rig.track_m / 2 * ticks_per_mps)
        return b"m %d %d\r" % (ahead - turn, ahead + turn)

    def upkeep(self, gripper_action: str, now_s: float) -> bytes:
        elapsed_s = now_s - self._polled_s
        if elapsed_s < _POLL_S:
            return b""
        self._polled_s = now_s
        return self._step_servo(gripper_action, min(elapsed_s, 2 * _POLL_S)) + b"e\r"

    def feed(self, data: bytes, now_s: float) -> list[Report]:
        reports = []
        for line in self._lines(data):
            if counts := _COUNTS.fullmatch(line):
                reports.append(self._report(int(counts[1]), int(counts[2]), now_s))
            elif line != b"OK":
                raise LinkError(_GARBLED)
        return reports

    def _lines(self, data: bytes) -> list[bytes]:
        *lines, rest = (self.pending + data).split(b"\r\n")
        self.pending = rest[-_LONGEST_REPLY:]
        return [line[-_LONGEST_REPLY:] for line in lines]

    def _ask(self, port: Port, request: bytes) -> bytes:
        port.write(request)
        for data in port.read_for(_REPLY_S):
            for line in self._lines(data):
                return line
        raise LinkError("no ros_arduino_bridge answers; check its power, its cable and `baud`")

    def _step_servo(self, action: str, elapsed_s: float) -> bytes:
        """A servo cannot be halted, so it is led in small steps, and `hold` takes no more."""
        rig = self._rig
        goal_deg = {"open": rig.open_deg, "close": rig.closed_deg}.get(action)
        self._is_servo_moving = False
        if self._servo_deg is None or goal_deg is None or goal_deg == self._servo_deg:
            return b""
        step_deg = rig.servo_degps * elapsed_s
        self._servo_deg = min(max(goal_deg, self._servo_deg - step_deg), self._servo_deg + step_deg)
        self._is_servo_moving = True
        return b"s %d %d\r" % (rig.servo, round(self._servo_deg))

    def _report(self, left: int, right: int, now_s: float) -> Report:
        rig = self._rig
        old_left, old_right, then_s = self._counts or (left, right, now_s)
        self._counts = (left, right, now_s)
        left_m = counter_step(left, old_left, bits=32) / rig.ticks_per_m
        right_m = counter_step(right, old_right, bits=32) / rig.ticks_per_m
        if max(abs(left_m), abs(right_m)) > _IMPOSSIBLE_MPS * (now_s - then_s + _JITTER_S):
            raise LinkError("the encoder counts jumped; the board was reset or the line is noisy")
        distance_m, turn_rad = (left_m + right_m) / 2, (right_m - left_m) / rig.track_m
        self._pose = self._pose.driven(distance_m, turn_rad)
        elapsed_s = max(now_s - then_s, _POLL_S)
        ends: dict[float | None, str] = {rig.open_deg: "open", rig.closed_deg: "closed"}
        return Report(
            pose=self._pose,
            linear_mps=distance_m / elapsed_s,
            angular_radps=turn_rad / elapsed_s,
            gripper="moving" if self._is_servo_moving else ends.get(self._servo_deg, "unknown"),
        )
