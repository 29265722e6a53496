"""The simulated robot's moving parts. An emulator sets their goals, and the world moves them."""

from dataclasses import dataclass

from affect_teleop.simulator.geometry import towards

RADIUS_M = 0.27
GRIP_REACH_M = 0.36  # from the centre to the middle of the paddles
LIFT_TRAVEL_M = 0.07

_LIFT_MPS = 0.02
_PADDLE_TRAVEL_S = 1.5


@dataclass
class Axis:
    """A speed, in m/s or rad/s, that ramps to its goal."""

    acceleration: float
    deceleration: float
    speed: float = 0.0
    goal: float = 0.0
    travelled: float = 0.0

    def ramp(self, elapsed_s: float) -> None:
        is_slowing = (self.goal - self.speed) * self.speed < 0
        rate = self.deceleration if is_slowing else self.acceleration
        self.speed = towards(self.speed, self.goal, rate * elapsed_s)

    def brake(self) -> None:
        self.speed = self.goal = 0.0


@dataclass
class Gripper:
    opening: float = 1.0  # from 0, shut, to 1
    goal_opening: float = 1.0
    least_opening: float = 0.0  # above 0 with something between the paddles
    height_m: float = 0.0
    goal_height_m: float = 0.0

    @property
    def is_closed(self) -> bool:
        return self.opening <= self.least_opening

    @property
    def are_paddles_moving(self) -> bool:
        return self.opening != self._reachable_opening

    @property
    def _reachable_opening(self) -> float:
        # What has slipped between paddles that are nearly shut does not prise them open.
        return max(self.goal_opening, min(self.least_opening, self.opening))

    def halt_paddles(self) -> None:
        self.goal_opening = self.opening

    def halt_lift(self) -> None:
        self.goal_height_m = self.height_m

    def move(self, elapsed_s: float) -> None:
        self.opening = towards(self.opening, self._reachable_opening, elapsed_s / _PADDLE_TRAVEL_S)
        self.height_m = towards(self.height_m, self.goal_height_m, elapsed_s * _LIFT_MPS)
