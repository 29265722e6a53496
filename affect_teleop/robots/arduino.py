"""The ros_arduino_bridge protocol: lines of ASCII, with a servo as the gripper.

It has no checksum. A reply that makes no sense means that commands may be garbled too, so the link
is dropped and made again, stopped.

Opening the port resets most boards. A Mega 2560's bootloader then listens for a second, and once it
has heard a byte it stays until the line has been quiet for 7 s. So the driver keeps quiet after
opening, and again whenever the board has long been silent, as it is after a reset of its own.

Finds a stall of an Arduino base, which shows only as counts that do not follow the command.

The firmware raises a motor's power for as long as its wheel lags, and the slower the speed asked
for, the slower it raises it. A healthy wheel may therefore stand for seconds before it creeps off.
A wheel counts as stalled only once the firmware must have reached full power. A dead or reversed
encoder looks the same, and matters more, because its wheel then really runs at full power.
"""

import math
import re
from collections import deque
from time import monotonic

from affect_teleop.robots.driver import Driver, LinkError
from affect_teleop.robots.port import Port
from affect_teleop.robots.report import Pose, Report, counter_step
from affect_teleop.robots.settings import BridgeSettings

FRAMES_PER_S = 30  # speeds are in encoder ticks per frame of the firmware's PID loop

_FULL_POWER = 255
_POWER_PER_TICK = 20 / 50  # Kp / Ko, added each frame and rounded down, in the stock firmware
_SPAN_S = 0.4  # speeds are compared over this time
_LEAST_SPANS = 2  # however fast the power rises, a base needs time to gather speed
_FOLLOWING_SHARE = 0.1  # of the speed asked for
# A wheel that is gathering speed, or braking before it reverses, shows it from span to span.
_GAINING_MPS = 0.05
_BRAKING_SHARE = 0.75


class WheelWatch:
    """Watches one wheel. It reads no clock."""

    def __init__(self, ticks_per_m: float) -> None:
        self._gaining_ticks = _GAINING_MPS * ticks_per_m / FRAMES_PER_S
        self._direction = 0
        self._start_push(direction=0)

    @property
    def is_stalled(self) -> bool:
        return self._power_share >= 1

    def observe(self, target_ticks: int, moved_ticks: int, elapsed_s: float) -> None:
        """`target_ticks` is the speed asked for, per frame; `moved_ticks` is for all the time."""
        direction = (target_ticks > 0) - (target_ticks < 0)
        if direction != self._direction or not direction:
            self._start_push(direction)
            return
        frames = elapsed_s * FRAMES_PER_S
        self._frames += frames
        self._asked_ticks += abs(target_ticks) * frames
        self._moved_ticks += moved_ticks * direction
        if self._frames >= _SPAN_S * FRAMES_PER_S:
            self._judge_span()
            self._start_span()

    def _start_push(self, direction: int) -> None:
        self._was_reversed, self._direction = direction * self._direction < 0, direction
        self._previous_speed: float | None = None
        self._power_share = 0.0  # of the rise to full power, since the wheel last followed
        self._start_span()

    def _start_span(self) -> None:
        self._frames = self._asked_ticks = self._moved_ticks = 0.0

    def _judge_span(self) -> None:
        target, speed = self._asked_ticks / self._frames, self._moved_ticks / self._frames
        previous, self._previous_speed = self._previous_speed, speed
        is_following = speed > _FOLLOWING_SHARE * target
        is_reversed = speed < -_FOLLOWING_SHARE * target
        self._was_reversed = is_reversed or (self._was_reversed and not is_following)
        is_gaining = previous is not None and (
            speed > previous + self._gaining_ticks
            or (previous < -_FOLLOWING_SHARE * target and speed > previous * _BRAKING_SHARE)
        )
        if is_following or is_gaining:
            self._power_share = 0.0
        else:
            rise = int(_POWER_PER_TICK * round(target - speed)) * self._frames
            # A motor that was driven the other way may have to rise from full power in reverse.
            whole_rise = 2 * _FULL_POWER if self._was_reversed else _FULL_POWER
            self._power_share += min(rise / whole_rise, 1 / _LEAST_SPANS)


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
