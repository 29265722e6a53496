"""The bridge's parameters."""

from dataclasses import dataclass

from affect_teleop.errors import require, suggest
from affect_teleop.robots.catalog import DRIVERS
from affect_teleop.robots.pioneer_models import MODELS, find_model

_MEASUREMENTS = {
    "ticks_per_m": "arduino.ticks_per_m (encoder ticks per wheel turn / (pi x wheel diameter))",
    "track_m": "arduino.track_m (metres between the wheels)",
}


@dataclass(frozen=True)
class PioneerSettings:
    subclass: str = ""  # the robot's model, if it does not name it rightly itself
    acceleration_mps2: float = 0.6
    deceleration_mps2: float = 1.0  # of an ordinary stop
    turn_acceleration_radps2: float = 3.0  # both ways

    def __post_init__(self) -> None:
        require(
            not self.subclass or find_model(self.subclass) is not None,
            f"there is no pioneer.subclass {self.subclass}: {suggest(self.subclass, MODELS)}",
        )
        for name, least, most in (
            ("acceleration_mps2", 0.1, 2.0),
            ("deceleration_mps2", 0.5, 2.0),
            ("turn_acceleration_radps2", 1.0, 5.0),
        ):
            require(
                least <= getattr(self, name) <= most,
                f"pioneer.{name} must be from {least} to {most}",
            )


@dataclass(frozen=True)
class ArduinoSettings:
    # These two scale every speed, and the firmware cannot tell them. 0 means not stated.
    ticks_per_m: float = 0.0  # encoder ticks per wheel turn / (pi x wheel diameter)
    track_m: float = 0.0  # between the wheels
    servo: int = 0  # the gripper's servo: 0, 1, or -1 for none
    open_deg: int = 30
    closed_deg: int = 150
    servo_degps: float = 90.0  # how fast the gripper opens and closes

    def __post_init__(self) -> None:
        require(
            not self.ticks_per_m or 100 <= self.ticks_per_m <= 1e6,
            "arduino.ticks_per_m must be from 100 to 1000000",
        )
        require(
            not self.track_m or 0.05 <= self.track_m <= 2,
            "arduino.track_m must be from 0.05 to 2 (metres)",
        )
        require(self.servo in (-1, 0, 1), "arduino.servo must be 0, 1, or -1 for no gripper")
        angles_deg = {self.open_deg, self.closed_deg}
        require(
            len(angles_deg) == 2 and all(0 <= angle <= 180 for angle in angles_deg),
            "arduino.open_deg and arduino.closed_deg must be two different angles from 0 to 180",
        )
        require(10 <= self.servo_degps <= 360, "arduino.servo_degps must be from 10 to 360")


@dataclass(frozen=True)
class BridgeSettings:
    robot: str = "pioneer"  # the wire protocol
    port: str = ""  # a device or a pyserial URL
    baud: int = 0  # 0 tries the protocol's usual rates
    stamped: bool = False  # cmd_vel is TwistStamped
    command_timeout_s: float = 0.25  # of silence, after which the wheels or the gripper stop
    max_linear_mps: float = 0.5  # the bridge's own caps, whatever cmd_vel asks
    max_angular_radps: float = 1.0
    pioneer: PioneerSettings = PioneerSettings()
    arduino: ArduinoSettings = ArduinoSettings()

    def __post_init__(self) -> None:
        require(
            self.robot in DRIVERS, f"there is no robot {self.robot}: {suggest(self.robot, DRIVERS)}"
        )
        require(self.baud == 0 or self.baud >= 9600, "baud must be 9600 or more, or 0 to search")
        require(0.15 <= self.command_timeout_s <= 1, "command_timeout_s must be from 0.15 to 1")
        require(0 < self.max_linear_mps <= 2.2, "max_linear_mps must be above 0 and at most 2.2")
        require(0 < self.max_angular_radps <= 5, "max_angular_radps must be above 0 and at most 5")
        if self.robot == "arduino":
            unstated = [
                how for name, how in _MEASUREMENTS.items() if not getattr(self.arduino, name)
            ]
            require(
                not unstated,
                "an Arduino base cannot tell its size, and a guess could drive it too fast: "
                f"set {' and '.join(unstated)} under /**/bridge in the parameter file",
            )
