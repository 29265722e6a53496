"""The driver for Pioneer robots, whose firmware is P2OS, AROS or ARCOS.

The firmware's watchdog halts the robot after 2 s of silence. But it remembers the last speeds, and
any packet revives them. So every attempt to connect starts with STOP, and the keep-alive is the
present speeds, never the PULSE command.

The one exception is the first attempt on a socket that stays silent, and so has no open session to
revive. Such a socket may lead to MobileSim or AMRISim, the maker's simulator. That takes STOP for a
step of the handshake, hangs up at the CLOSE, and may then move to the next port. This has been
tried with AMRISim's own protocol code, without its world.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from affect_teleop.errors import require, suggest
from affect_teleop.robots.driver import (
    BridgeSettings,
    Driver,
    LinkError,
    Port,
    Pose,
    Report,
    Settings,
    setting,
)
from affect_teleop.robots.pioneer_models import PIONEER_MODELS, PioneerModel, find_model
from affect_teleop.robots.pioneer_packets import FrameReader, StatusDecoder, command

_BAUDS = (9600, 38400, 19200, 115200, 57600)  # in the order in which they are tried

# The commands, by the names in the operations manual. The first three are the handshake.
_SYNC0 = 0
_SYNC1 = 1
_SYNC2 = 2
_OPEN = 1
_CLOSE = 2
_ENABLE = 4  # the motors
_SETA = 5  # acceleration, or deceleration if it is negative
_SETV = 6  # top speed
_SETRV = 10  # top turn rate
_VEL = 11
_CONFIG = 18
_RVEL = 21
_SETRA = 23  # as SETA, for turning
_STOP = 29
_GRIPPER = 33
_BUMPSTALL = 44  # which bumpers stall the motors
_E_STOP = 55

_BUMPSTALL_BITS = {"front": 1, "rear": 2}
_GRIPPER_CODES = {"open": 1, "close": 2, "raise": 4, "lower": 5, "hold": 15}
_HALT_GRIPPER = command(_GRIPPER, _GRIPPER_CODES["hold"])

# Both are a hair too large, so that 0.29 m/s does not round down to 289 mm/s in floating point.
_MM_PER_M = 1000.000001
_DEG_PER_RAD = 57.29578

_STOPS_AFTER_CLOSE = 9  # they take about 0.2 s
_COMMAND_PAUSE_S = 0.005
_REPLY_S = 0.6
_LISTEN_S = 0.3  # an open session sends three status packets in this time
_GRIPPER_REPEAT_S = 0.3  # no command is acknowledged, so noise may have destroyed the last one

# There are only a few thousand speed commands, and building one would delay the stick's response.
_speed_command = functools.cache(command)


@dataclass(frozen=True)
class PioneerSettings(Settings):
    """The bridge's parameters `pioneer.*`."""

    subclass: str = setting("", "the robot's model, only if it gives a wrong name itself")
    acceleration_mps2: float = setting(0.6, "how fast the robot speeds up", bounds=(0.1, 2.0))
    deceleration_mps2: float = setting(
        1.0, "how fast the robot slows in an ordinary stop", bounds=(0.5, 2.0)
    )
    turn_acceleration_radps2: float = setting(
        3.0, "how fast a turn speeds up and slows", bounds=(1.0, 5.0)
    )

    def check(self) -> None:
        require(
            not self.subclass or find_model(self.subclass) is not None,
            f"there is no pioneer.subclass {self.subclass}: "
            f"{suggest(self.subclass, PIONEER_MODELS)}",
        )


class PioneerDriver(Driver):
    """Drives the Pioneer 2 and 3, the PeopleBot, the AmigoBot, the PatrolBot and the PowerBot.

    Connecting finds the baud rate, closes any session that an earlier client left open, sets the
    speed caps and ramps, makes either bumper stall the motors, and turns the motors on. The robot
    names its subclass, which decides the units and the positions of the sonars.
    """

    Settings = PioneerSettings
    EMULATOR = "affect_teleop.simulator.pioneer:PioneerEmulator"

    STOP = command(_STOP)
    BRAKE = command(_E_STOP)
    FAREWELL = (STOP + _HALT_GRIPPER + command(_ENABLE, 0), command(_CLOSE))

    own_settings: PioneerSettings

    def __init__(self, settings: BridgeSettings) -> None:
        super().__init__(settings)
        self._bauds = (settings.baud,) if settings.baud else _BAUDS
        self._baud_search = itertools.cycle(self._bauds)
        self._heard_baud: int | None = None
        self._silent_attempts = 0
        self._tried_port: Port | None = None
        self._frames = FrameReader()
        self._decoder = StatusDecoder(PIONEER_MODELS["p3dx-sh"], Pose())  # replaced on connecting
        self._gripper_action = "hold"
        self._gripper_sent_s = -math.inf
        self._is_gripper_moving = False

    def connect(self, port: Port) -> str:
        baud = self._next_baud()
        is_new_socket = port.is_socket and port is not self._tried_port
        self._tried_port = port
        if not is_new_socket or any(port.read_for(_LISTEN_S)):
            self._end_old_session(port, baud)
        name, subclass = self._shake_hands(port, baud)
        self._open_session(port, self._model_of(subclass))
        self._await_status(port, baud)
        remarks = [f"no {side} bumper" for side in self._disable_absent_bumpers(port, baud)]
        return f"{name} ({', '.join([subclass, *remarks])})"

    def motion(self, linear_mps: float, angular_radps: float) -> bytes:
        linear_mmps = int(linear_mps * _MM_PER_M)
        angular_degps = int(angular_radps * _DEG_PER_RAD)
        return _speed_command(_VEL, linear_mmps) + _speed_command(_RVEL, angular_degps)

    def upkeep(self, gripper_action: str, now_s: float) -> bytes:
        previous = self._gripper_action
        if gripper_action == previous:
            is_at_rest = previous == "hold" and not self._is_gripper_moving
            if is_at_rest or now_s < self._gripper_sent_s + _GRIPPER_REPEAT_S:
                return b""
        self._gripper_action = gripper_action
        self._gripper_sent_s = now_s
        data = command(_GRIPPER, _GRIPPER_CODES[gripper_action])
        # An action runs on to its end position, so one that gives way to another must be halted.
        if gripper_action != previous and "hold" not in (previous, gripper_action):
            return _HALT_GRIPPER + data
        return data

    def feed(self, data: bytes, now_s: float) -> list[Report]:
        reports = []
        for payload in self._frames.feed(data):
            if report := self._decoder.decode(payload):
                reports.append(report)
                self._is_gripper_moving = "moving" in (report.gripper, report.lift)
        return reports

    def _next_baud(self) -> int:
        # A rate that has worked gets only three attempts in four, since a reboot may change it.
        if self._heard_baud is not None and self._silent_attempts % 4 < 3:
            return self._heard_baud
        return next(self._baud_search)

    def _end_old_session(self, port: Port, baud: int) -> None:
        # The robot may be running at any rate, and must not wait for the search to get there.
        possible_bauds = self._bauds if self._heard_baud is None else (self._heard_baud,)
        for possible_baud in possible_bauds:
            port.set_baud(possible_baud)
            port.send(self.STOP)
        port.set_baud(baud)
        port.send(self.STOP + _HALT_GRIPPER + command(_CLOSE))
        # CLOSE needs a pause, which is filled with stops. A pulled cable may come back during it,
        # and an open session would take the SYNC0 that follows for a PULSE.
        for _ in range(_STOPS_AFTER_CLOSE):
            port.send(self.STOP)
        port.discard_input()

    def _shake_hands(self, port: Port, baud: int) -> tuple[str, str]:
        """Run the handshake, and give the robot's name and subclass."""
        self._frames = FrameReader()
        self._sync(port, baud, _SYNC0)
        self._sync(port, baud, _SYNC1)
        identity = self._sync(port, baud, _SYNC2).decode("ascii", "replace")
        # The robot sends its name, class and subclass. The padding stands in for missing ones.
        name, _, subclass, *_ = f"{identity}\0\0".split("\0")
        return name, subclass

    def _sync(self, port: Port, baud: int, step: int) -> bytes:
        port.write(command(step))
        reply = next(self._await_payloads(port, baud), None)
        if reply is None:
            self._silent_attempts += 1
            raise LinkError("no Pioneer answers; check its power, its cable and `baud`")
        if reply[0] != step:
            raise LinkError("the robot is still in an old session, which is being closed")
        return reply[1:]

    def _await_payloads(self, port: Port, baud: int) -> Iterator[bytes]:
        """Yield what arrives within the time for a reply. Any payload proves the baud rate."""
        for data in port.read_for(_REPLY_S):
            for payload in self._frames.feed(data):
                self._heard_baud = baud
                self._silent_attempts = 0
                yield payload

    def _model_of(self, subclass: str) -> PioneerModel:
        stated = self.own_settings.subclass
        model = find_model(stated or subclass)
        if model is None:
            raise LinkError(
                f"the units of a Pioneer {subclass!r} are unknown; set pioneer.subclass only if "
                "it is a known model under another name, or else use its own driver and robot:=none"
            )
        own = find_model(subclass)
        if own and (own.range_mm_per_count, own.sonars) != (model.range_mm_per_count, model.sonars):
            raise LinkError(
                f"the robot is a {subclass}, whose sonar would be misread as that of a {stated}; "
                "remove pioneer.subclass"
            )
        return model

    def _open_session(self, port: Port, model: PioneerModel) -> None:
        self.top_linear_mps = model.top_mmps / 1000
        self.top_angular_radps = math.radians(model.top_degps)
        cap_mmps = math.ceil(self.settings.max_linear_mps * 1000)
        cap_degps = math.ceil(math.degrees(self.settings.max_angular_radps))
        ramps = self.own_settings
        turn_degps2 = round(math.degrees(ramps.turn_acceleration_radps2))
        for packet in (
            command(_OPEN),
            command(_SETV, min(cap_mmps, model.top_mmps)),
            command(_SETRV, min(cap_degps, model.top_degps)),
            command(_SETA, round(ramps.acceleration_mps2 * 1000)),
            command(_SETA, -round(ramps.deceleration_mps2 * 1000)),
            command(_SETRA, turn_degps2),
            command(_SETRA, -turn_degps2),
            command(_BUMPSTALL, sum(_BUMPSTALL_BITS.values())),
            self.motion(0.0, 0.0),
            _HALT_GRIPPER,
            command(_ENABLE, 1),
        ):
            port.send(packet, _COMMAND_PAUSE_S)
        self._gripper_action = "hold"
        self._decoder = StatusDecoder(model, self._decoder.pose)

    def _await_status(self, port: Port, baud: int) -> None:
        # Packets from before ENABLE still say that the motors are off, so they are passed over.
        report = None
        for payload in self._await_payloads(port, baud):
            report = self._decoder.decode(payload) or report
            if report and not report.fault:
                return
        if report is None:
            raise LinkError("the robot answered, but sends no status")

    def _disable_absent_bumpers(self, port: Port, baud: int) -> list[str]:
        """Give the sides that have no bumper, and keep them from stalling the motors.

        The inputs of a bumper that is not fitted may all read as pressed, for ever.
        """
        if self._decoder.stuck_bumpers:
            port.write(command(_CONFIG, 1))
            for payload in self._await_payloads(port, baud):
                if self._decoder.read_config(payload):
                    break
        absent = self._decoder.absent_bumpers
        if absent:
            fitted_bits = sum(bit for side, bit in _BUMPSTALL_BITS.items() if side not in absent)
            port.send(command(_BUMPSTALL, fitted_bits), _COMMAND_PAUSE_S)
        return sorted(absent)
