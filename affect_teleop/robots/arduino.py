"""The ros_arduino_bridge protocol: lines of ASCII, with a servo as the gripper.

It has no checksum. A reply that makes no sense means that commands may be garbled too, so the link
is dropped and made again, stopped.

Opening the port resets most boards. A Mega 2560's bootloader then listens for a second, and once it
has heard a byte it stays until the line has been quiet for 7 s. So the driver keeps quiet after
opening, and again whenever the board has long been silent, as it is after a reset of its own.
"""

import math
import re
from collections import deque
from time import monotonic

from affect_teleop.robots.arduino_stall import FRAMES_PER_S, WheelWatch
from affect_teleop.robots.driver import Driver, LinkError
from affect_teleop.robots.port import Port
from affect_teleop.robots.report import Pose, Report, counter_step
from affect_teleop.robots.settings import BridgeSettings

BAUD = 57600

_BOOT_S = 2.0
_BOOTLOADER_S = 8.0
_WATCHDOG_S = 2.0  # after its last speed, the firmware stops the wheels by itself
_PERSIST_S = _WATCHDOG_S + 1.0  # of unanswered stops, before keeping quiet
_POLL_S = 0.08
_MARK_S = 1.0  # longer than any reply can take on a link that is not dropped
_REPLY_S = 0.25
_LONGEST_REPLY = 32
_COUNTS = re.compile(rb"(-?\d{1,10}) (-?\d{1,10})")
_IMPOSSIBLE_MPS = 5.0
_JITTER_S = 0.2  # by which the time between two counts may be misjudged
_GARBLED = "the replies are garbled; check the cable and `baud`"
_SILENT = "no ros_arduino_bridge answers; check its power, its cable and `baud`"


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
        self._polled_s = self._marked_s = -math.inf
        self._polls_s: deque[float] = deque()  # when each unanswered request for counts was sent
        self._mark = b"%d" % BAUD  # the board's reply to `b`
        self._targets = (0, 0)
        self._wheels = {side: WheelWatch(self._rig.ticks_per_m) for side in ("left", "right")}
        self._unanswered_since_s = math.inf
        self._servo_deg: float | None = None  # None without a gripper
        self._is_servo_moving = False

    def connect(self, port: Port) -> str:
        port.set_baud(self.settings.baud or BAUD)
        self._keep_quiet_for_bootloader(port)
        port.send(self._RESYNC, pause_s=0.05)
        port.discard_input()
        self.pending, self._counts, self._servo_deg = b"", None, None
        self._polls_s.clear()
        self._mark = self._ask(port, b"b\r")
        if not self._mark.isdigit() or self._ask(port, self.STOP) != b"OK":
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
        ticks_per_mps = self._rig.ticks_per_m / FRAMES_PER_S * 1.000001
        ahead = int(linear_mps * ticks_per_mps)
        turn = int(angular_radps * self._rig.track_m / 2 * ticks_per_mps)
        self._targets = (ahead - turn, ahead + turn)
        return b"m %d %d\r" % self._targets

    def upkeep(self, gripper_action: str, now_s: float) -> bytes:
        elapsed_s = now_s - self._polled_s
        if elapsed_s < _POLL_S:
            return b""
        self._polled_s = now_s
        self._polls_s.append(now_s)
        requests = self._step_servo(gripper_action, min(elapsed_s, 2 * _POLL_S))
        # Replies are matched to polls by their order, which a lost one would upset for good.
        if now_s >= self._marked_s + _MARK_S and len(self._polls_s) > 1:
            self._marked_s = now_s
            requests += b"b\r"
        return requests + b"e\r"

    def feed(self, data: bytes, now_s: float) -> list[Report]:
        reports = []
        for line in self._lines(data):
            if counts := _COUNTS.fullmatch(line):
                # The board counts when it is asked. Its replies may be held up, and come in bursts.
                counted_s = self._polls_s.popleft() if self._polls_s else now_s
                reports.append(self._report(int(counts[1]), int(counts[2]), counted_s))
            elif line == self._mark:
                while self._polls_s and self._polls_s[0] < self._marked_s:
                    self._polls_s.popleft()
            elif line != b"OK":
                raise LinkError(_GARBLED)
        return reports

    def _keep_quiet_for_bootloader(self, port: Port) -> None:
        """Waits only briefly, and then fails the attempt, so that the bridge can still close."""
        now_s = monotonic()
        if now_s < port.opened_s + _BOOT_S:
            # Not every board resets, and stopping its wheels is worth the longer wait for a Mega.
            was_just_lost = any(self._targets) and now_s < self._polled_s + _WATCHDOG_S
            if was_just_lost or self.may_be_moving:
                port.write(self._RESYNC)
            self.may_be_moving = False
            self._targets, self._unanswered_since_s = (0, 0), math.inf
            port.read()
            raise LinkError("waiting for the board to start")
        if now_s < self._unanswered_since_s + _PERSIST_S:
            self._unanswered_since_s = min(self._unanswered_since_s, now_s)
        elif now_s < self._unanswered_since_s + _PERSIST_S + _BOOTLOADER_S:
            port.read()
            raise LinkError(_SILENT)
        else:
            self._unanswered_since_s = now_s

    def _lines(self, data: bytes) -> list[bytes]:
        *lines, rest = (self.pending + data).split(b"\r\n")
        self.pending = rest[-_LONGEST_REPLY:]
        return [line[-_LONGEST_REPLY:] for line in lines]

    def _ask(self, port: Port, request: bytes) -> bytes:
        port.write(request)
        for data in port.read_for(_REPLY_S):
            for line in self._lines(data):
                self._unanswered_since_s = math.inf
                return line
        raise LinkError(_SILENT)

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

    def _report(self, left: int, right: int, counted_s: float) -> Report:
        rig = self._rig
        old_left, old_right, then_s = self._counts or (left, right, counted_s)
        self._counts = (left, right, counted_s)
        steps = counter_step(left, old_left, bits=32), counter_step(right, old_right, bits=32)
        left_m, right_m = (ticks / rig.ticks_per_m for ticks in steps)
        if max(abs(left_m), abs(right_m)) > _IMPOSSIBLE_MPS * (counted_s - then_s + _JITTER_S):
            raise LinkError("the encoder counts jumped; the board was reset or the line is noisy")
        distance_m, turn_rad = (left_m + right_m) / 2, (right_m - left_m) / rig.track_m
        self._pose = self._pose.driven(distance_m, turn_rad)
        elapsed_s = max(counted_s - then_s, _POLL_S)
        for wheel, target, ticks in zip(self._wheels.values(), self._targets, steps, strict=True):
            wheel.observe(target, ticks, elapsed_s)
        ends: dict[float | None, str] = {rig.open_deg: "open", rig.closed_deg: "closed"}
        return Report(
            pose=self._pose,
            linear_mps=distance_m / elapsed_s,
            angular_radps=turn_rad / elapsed_s,
            gripper="moving" if self._is_servo_moving else ends.get(self._servo_deg, "unknown"),
            stall=self._stall(),
        )

    def _stall(self) -> str:
        sides = [side for side, wheel in self._wheels.items() if wheel.is_stalled]
        if len(sides) == 1:
            return f"the {sides[0]} wheel has stalled, or its encoder is dead or reversed"
        return "both wheels have stalled, or their motors or encoders are cut off" if sides else ""
