"""The Pioneer protocol (P2OS, AROS, ARCOS).

Its watchdog keeps the last speeds, and any packet revives them. So every attempt to connect starts
with STOP, and the keep-alive is the present speeds, never PULSE.

The one exception is the first attempt on a socket that stays silent, and so has no open session to
revive. It may lead to MobileSim, the maker's simulator, which takes STOP for a step of the
handshake, hangs up at the CLOSE, and may then move to another port.

The Pioneer's framing: FA FB, a count, the payload, and its checksum.

Turns the Pioneer's standard status packets (SIPs) into reports, and reads its configuration.
"""

import functools
import itertools
import math
import re
import struct
from collections.abc import Iterator

from affect_teleop.robots.driver import Driver, LinkError
from affect_teleop.robots.pioneer_models import MODELS, Model, find_model
from affect_teleop.robots.port import Port
from affect_teleop.robots.report import SONAR_MAX_RANGE_M, Echo, Pose, Report, counter_step
from affect_teleop.robots.settings import BridgeSettings

HEADER = b"\xfa\xfb"
_POSITIVE, _NEGATIVE = 0x3B, 0x1B
_INTEGER_COMMAND = struct.Struct("<BBH")
# Short frames occur by chance inside a status packet (FA FB 03 00 00 00 is a possible pose).
_LEAST_CONVINCING_BYTES = 20


def checksum(payload: bytes) -> bytes:
    pairs = len(payload) // 2
    total: int = sum(struct.unpack_from(f">{pairs}H", payload)) & 0xFFFF
    return (total ^ payload[-1] if len(payload) % 2 else total).to_bytes(2, "big")


def frame(payload: bytes) -> bytes:
    return b"%b%c%b%b" % (HEADER, len(payload) + 2, payload, checksum(payload))


def command(number: int, argument: int | None = None) -> bytes:
    if argument is None:
        return frame(bytes([number]))
    sign = _NEGATIVE if argument < 0 else _POSITIVE
    return frame(_INTEGER_COMMAND.pack(number, sign, abs(argument)))


class FrameReader:
    """Finds the valid frames in a stream, and never keeps more than the length of one."""

    def __init__(self) -> None:
        self.pending = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads that these bytes complete."""
        stream = self.pending + data
        payloads = []
        unfinished = None  # where the first frame that may yet be completed starts
        position = 0
        while (start := stream.find(HEADER, position)) >= 0:
            position = start + 1
            end = start + 3 + int.from_bytes(stream[start + 2 : start + 3], "big")
            if end > len(stream):
                # Noise can claim any length, so the search goes on behind it.
                unfinished = start if unfinished is None else unfinished
                continue
            payload = stream[start + 3 : end - 2]
            least_bytes = 1 if unfinished is None else _LEAST_CONVINCING_BYTES
            if len(payload) >= least_bytes and checksum(payload) == stream[end - 2 : end]:
                payloads.append(payload)
                unfinished, position = None, end
        self.pending = stream[position:][-1:] if unfinished is None else stream[unfinished:]
        return payloads


_STATUS_TYPES = (0x32, 0x33)  # stopped, moving

_HEAD = struct.Struct("<xHHhhhBBBxxHxB")
_SONAR = struct.Struct("<BH")
_ACCESSORIES = struct.Struct("<BxxBx")
_WIDE_BATTERY = struct.Struct("<H")
_RAD_PER_COUNT = math.tau / 4096
_MOTORS_ON, _STOP_BUTTON = 1 << 0, 1 << 5
_BEAMS = 0b1100

_BUMPERS = {(False, False): "", (True, False): "front", (False, True): "rear", (True, True): "both"}
_STALLS = {
    (False, False): "",
    (True, False): "the left motor has stalled",
    (False, True): "the right motor has stalled",
    (True, True): "both motors have stalled",
}
_STALLED = 0b1  # in the byte of each bumper, whose other bits are its segments
_FIVE_SEGMENTS = 0b111110

_CONFIG_TYPE = b"\x20"
# Three texts, 11 bytes, the robot's name and 47 bytes, then the segments of each bumper.
_PIONEER_STATUS_CONFIG = re.compile(
    _CONFIG_TYPE + rb"(?:[^\0]*\0){3}.{11}[^\0]*\0.{47}(.)(.)", re.DOTALL
)


class StatusDecoder:
    """Lasts for one connection. The pose carries on from `pose`, whatever the robot's counts."""

    def __init__(self, model: Model, pose: Pose) -> None:
        self.pose = pose
        # Of "front" and "rear", those whose every segment has read as pressed in every packet.
        self.stuck_bumpers = {"front", "rear"}
        self.undeclared_bumpers: set[str] = set()  # those that the robot says it does not have
        self._model = model
        self._origin: Pose | None = None
        self._counts = (0, 0)
        self._x_m = self._y_m = 0.0

    def decode(self, payload: bytes) -> Report | None:
        """None for a packet of another type, or one too short for what it claims."""
        if payload[0] not in _STATUS_TYPES or len(payload) < _HEAD.size:
            return None
        x, y, heading, left, right, battery, rear, front, flags, count = _HEAD.unpack_from(payload)
        sonars_end = _HEAD.size + count * _SONAR.size
        tail_start = sonars_end + _ACCESSORIES.size
        if len(payload) < tail_start:
            return None
        gripper, inputs = _ACCESSORIES.unpack_from(payload, sonars_end)
        if len(payload) >= tail_start + _WIDE_BATTERY.size:
            (battery,) = _WIDE_BATTERY.unpack_from(payload, tail_start)
        self._move(x, y, heading * _RAD_PER_COUNT)
        model = self._model
        paddles = _position(gripper, "open", "closed")
        return Report(
            pose=self.pose,
            linear_mps=(left + right) / 2 * model.mmps_per_count / 1000,
            angular_radps=(right - left) / 2 * model.mmps_per_count * model.turn_per_mm,
            bumper=_BUMPERS[self._is_pressed("front", front), self._is_pressed("rear", rear)],
            echoes=self._echoes(payload[_HEAD.size : sonars_end]),
            battery_v=battery / 10,
            gripper=paddles,
            lift=_position(gripper >> 4, "up", "down"),
            has_load={"open": False, "closed": bool(inputs & _BEAMS)}.get(paddles),
            fault=_fault(flags),
            stall=_STALLS[bool(rear & _STALLED), bool(front & _STALLED)],
        )

    @property
    def absent_bumpers(self) -> set[str]:
        """Neither sign is enough alone: a bumper may be unplugged, or fitted and never declared."""
        return self.stuck_bumpers & self.undeclared_bumpers

    def read_config(self, payload: bytes) -> bool:
        """False for a packet of another type. Before AROS 1.6 it says nothing of bumpers."""
        if config := _PIONEER_STATUS_CONFIG.match(payload):
            segments = {"front": config[1], "rear": config[2]}
            self.undeclared_bumpers = {side for side, count in segments.items() if not ord(count)}
        return payload.startswith(_CONFIG_TYPE)

    def _is_pressed(self, side: str, bits: int) -> bool:
        if bits & _FIVE_SEGMENTS != _FIVE_SEGMENTS:
            self.stuck_bumpers.discard(side)
        return bits > _STALLED and side not in self.absent_bumpers

    def _move(self, x: int, y: int, heading_rad: float) -> None:
        if self._origin is None:
            self._origin, self._counts = self.pose.ahead(0, 0, -heading_rad), (x, y)
        m_per_count = self._model.mm_per_count / 1000
        self._x_m += counter_step(x, self._counts[0], bits=15) * m_per_count
        self._y_m += counter_step(y, self._counts[1], bits=15) * m_per_count
        self._counts = (x, y)
        self.pose = self._origin.ahead(self._x_m, self._y_m, heading_rad)

    def _echoes(self, readings: bytes) -> tuple[Echo, ...]:
        mounts = self._model.sonars
        echoes = []
        for sonar, counts in _SONAR.iter_unpack(readings):
            range_mm = round(counts * self._model.range_mm_per_count)
            range_m = range_mm / 1000 if range_mm < SONAR_MAX_RANGE_M * 1000 else math.inf
            if sonar < len(mounts) and (mount := mounts[sonar]):
                echoes.append(Echo(sonar, mount, range_m))
        return tuple(echoes)


def _position(bits: int, first_end: str, second_end: str) -> str:
    if bits & 0b100:
        return "moving"
    return {0b01: first_end, 0b10: second_end}.get(bits & 0b11, "unknown")


def _fault(flags: int) -> str:
    if flags & _STOP_BUTTON:
        return "the robot's STOP button is pressed: release it, then press its MOTORS button"
    return "" if flags & _MOTORS_ON else "the robot's motors are off: press its MOTORS button"


BAUDS = (9600, 38400, 19200, 115200, 57600)

_SYNC0, _SYNC1, _SYNC2 = 0, 1, 2
_OPEN, _CLOSE, _ENABLE, _SETA, _SETV, _SETRV, _VEL, _RVEL, _SETRA = 1, 2, 4, 5, 6, 10, 11, 21, 23
_CONFIG, _STOP, _GRIPPER, _BUMPSTALL, _E_STOP = 18, 29, 33, 44, 55
_BUMPSTALL_BITS = {"front": 1, "rear": 2}
_GRIPPER_CODES = {"open": 1, "close": 2, "raise": 4, "lower": 5, "hold": 15}
_HALT_GRIPPER = command(_GRIPPER, _GRIPPER_CODES["hold"])

_STOPS_AFTER_CLOSE = 9  # about 0.2 s
_REPLY_S = 0.6
_LISTEN_S = 0.3  # an open session sends three status packets in this time
_GRIPPER_REPEAT_S = 0.3  # nothing is acknowledged, so noise may have eaten the last one

_speed_command = functools.cache(command)  # a few thousand at most, and on the hot path


class PioneerDriver(Driver):
    STOP = command(_STOP)
    BRAKE = command(_E_STOP)
    FAREWELL = (STOP + _HALT_GRIPPER + command(_ENABLE, 0), command(_CLOSE))

    def __init__(self, settings: BridgeSettings) -> None:
        super().__init__(settings)
        self._bauds = (settings.baud,) if settings.baud else BAUDS
        self._search = itertools.cycle(self._bauds)
        self._heard_baud: int | None = None
        self._silent_attempts = 0
        self._tried_port: Port | None = None
        self._frames = FrameReader()
        self._decoder = StatusDecoder(MODELS["p3dx-sh"], Pose())  # until the robot names its own
        self._gripper_action = "hold"
        self._gripper_sent_s = -math.inf
        self._is_gripper_moving = False

    def connect(self, port: Port) -> str:
        baud = self._next_baud()
        is_new_socket, self._tried_port = port.is_socket and port is not self._tried_port, port
        if not is_new_socket or any(port.read_for(_LISTEN_S)):
            self._end_old_session(port, baud)
        self._frames = FrameReader()
        self._sync(port, baud, _SYNC0)
        self._sync(port, baud, _SYNC1)
        identity = self._sync(port, baud, _SYNC2).decode("ascii", "replace")
        name, _, subclass, *_ = f"{identity}\0\0".split("\0")
        self._open(port, baud, self._model_of(subclass))
        absent = self._find_absent_bumpers(port, baud)
        return f"{name} ({', '.join([subclass, *(f'no {side} bumper' for side in absent)])})"

    def motion(self, linear_mps: float, angular_radps: float) -> bytes:
        # Towards zero, but for the error of floating point: 0.29 x 1000 is not below 290.
        mmps, degps = int(linear_mps * 1000.000001), int(angular_radps * 57.29578)
        return _speed_command(_VEL, mmps) + _speed_command(_RVEL, degps)

    def upkeep(self, gripper_action: str, now_s: float) -> bytes:
        previous = self._gripper_action
        if gripper_action == previous:
            is_at_rest = previous == "hold" and not self._is_gripper_moving
            if is_at_rest or now_s < self._gripper_sent_s + _GRIPPER_REPEAT_S:
                return b""
        self._gripper_action, self._gripper_sent_s = gripper_action, now_s
        # An action runs on to its end, so one that gives way to another must be halted.
        gives_way = previous not in ("hold", gripper_action) and gripper_action != "hold"
        halt = _HALT_GRIPPER if gives_way else b""
        return halt + command(_GRIPPER, _GRIPPER_CODES[gripper_action])

    def feed(self, data: bytes, now_s: float) -> list[Report]:
        reports = [*filter(None, map(self._decoder.decode, self._frames.feed(data)))]
        if reports:
            self._is_gripper_moving = "moving" in (reports[-1].gripper, reports[-1].lift)
        return reports

    def _next_baud(self) -> int:
        """A rate that has worked gets three attempts in four; a reboot may have changed it."""
        if self._heard_baud is not None and self._silent_attempts % 4 < 3:
            return self._heard_baud
        return next(self._search)

    def _end_old_session(self, port: Port, baud: int) -> None:
        # The robot may be running at any rate, and must not wait for the search to get there.
        for each in self._bauds if self._heard_baud is None else (self._heard_baud,):
            port.set_baud(each)
            port.send(self.STOP)
        port.set_baud(baud)
        port.send(self.STOP + _HALT_GRIPPER + command(_CLOSE))
        # CLOSE needs a pause, during which the cable may come back: SYNC0 would then be a PULSE.
        for _ in range(_STOPS_AFTER_CLOSE):
            port.send(self.STOP)
        port.discard_input()

    def _sync(self, port: Port, baud: int, step: int) -> bytes:
        port.write(command(step))
        reply = next(self._payloads(port, baud), None)
        if reply is None:
            self._silent_attempts += 1
            raise LinkError("no Pioneer answers; check its power, its cable and `baud`")
        if reply[0] != step:
            raise LinkError("the robot is still in an old session, which is being closed")
        return reply[1:]

    def _payloads(self, port: Port, baud: int) -> Iterator[bytes]:
        for data in port.read_for(_REPLY_S):
            for payload in self._frames.feed(data):
                self._heard_baud, self._silent_attempts = baud, 0
                yield payload

    def _model_of(self, subclass: str) -> Model:
        stated = self.settings.pioneer.subclass
        own, model = find_model(subclass), find_model(stated or subclass)
        if model is None:
            raise LinkError(
                f"the units of a Pioneer {subclass!r} are unknown; set pioneer.subclass only if "
                "it is a known model under another name, or else use its own driver and robot:=none"
            )
        if own and (own.range_mm_per_count, own.sonars) != (model.range_mm_per_count, model.sonars):
            raise LinkError(
                f"the robot is a {subclass}, whose sonar would be misread as that of a {stated}; "
                "remove pioneer.subclass"
            )
        return model

    def _find_absent_bumpers(self, port: Port, baud: int) -> list[str]:
        """The inputs of a bumper that is not fitted may all read as pressed, for ever."""
        decoder = self._decoder
        if decoder.stuck_bumpers:
            port.write(command(_CONFIG, 1))
            any(map(decoder.read_config, self._payloads(port, baud)))
        if absent := decoder.absent_bumpers:
            fitted = sum(bit for side, bit in _BUMPSTALL_BITS.items() if side not in absent)
            port.send(command(_BUMPSTALL, fitted), pause_s=0.005)
        return sorted(absent)

    def _open(self, port: Port, baud: int, model: Model) -> None:
        settings, ramps = self.settings, self.settings.pioneer
        self.top_linear_mps = model.top_mmps / 1000
        self.top_angular_radps = math.radians(model.top_degps)
        turn_degps2 = round(math.degrees(ramps.turn_acceleration_radps2))
        for packet in (
            command(_OPEN),
            command(_SETV, min(math.ceil(settings.max_linear_mps * 1000), model.top_mmps)),
            command(
                _SETRV, min(math.ceil(math.degrees(settings.max_angular_radps)), model.top_degps)
            ),
            command(_SETA, round(ramps.acceleration_mps2 * 1000)),
            command(_SETA, -round(ramps.deceleration_mps2 * 1000)),
            command(_SETRA, turn_degps2),
            command(_SETRA, -turn_degps2),
            command(_BUMPSTALL, sum(_BUMPSTALL_BITS.values())),
            self.motion(0.0, 0.0),
            _HALT_GRIPPER,
            command(_ENABLE, 1),
        ):
            port.send(packet, pause_s=0.005)
        self._gripper_action = "hold"
        self._decoder = StatusDecoder(model, self._decoder.pose)
        # Packets from before ENABLE still say that the motors are off.
        report = None
        for payload in self._payloads(port, baud):
            report = self._decoder.decode(payload) or report
            if report and not report.fault:
                return
        if report is None:
            raise LinkError("the robot answered, but sends no status")
