"""The arbiter's parameters."""

from dataclasses import dataclass

from affect_teleop.behavior.phrases import Phrases
from affect_teleop.errors import require

RANGE_TOPICS = ("range", "scan")

# Outside these bounds a rule would no longer protect anyone, or would stop a healthy robot.
_BOUNDS = {
    "max_linear_mps": (0.01, 3.0),
    "max_angular_radps": (0.01, 6.3),
    "rise_margin": (0.0, 2.0),
    "rise_hold_s": (0.5, 60.0),
    "slow_share": (0.01, 0.9),
    "slow_ramp_s": (0.1, 10.0),
    "stop_after_s": (1.0, 120.0),
    "caution_share": (0.01, 0.9),
    "estimate_timeout_s": (1.5, 10.0),
    "unknown_allowance_s": (0.0, 300.0),
    "stress_above": (0.01, 0.99),
    "stress_below": (0.01, 0.99),
    "stress_hold_s": (0.5, 120.0),
    "lift_ramp_s": (0.2, 10.0),
    "command_timeout_s": (0.1, 1.0),
    "gripper_run_s": (0.5, 30.0),
    "creep_mps": (0.0, 0.2),
    "clearance_m": (0.05, 5.0),
    "reaction_s": (0.1, 3.0),
    "braking_mps2": (0.1, 5.0),
    "half_width_m": (0.05, 2.0),
    "range_timeout_s": (0.2, 5.0),
}


@dataclass(frozen=True)
class PolicySettings:
    adapt: bool = True

    max_linear_mps: float = 0.5
    max_angular_radps: float = 1.0

    low_below: float = 3.5
    high_from: float = 6.5
    rise_margin: float = 0.3
    rise_hold_s: float = 2.0

    slow_share: float = 0.2
    slow_ramp_s: float = 2.5  # leaves the robot half a second to be that slow by 3 s
    stop_after_s: float = 10.0
    lift_ramp_s: float = 1.0

    caution_share: float = 0.5  # while engagement is unknown or stress is high
    estimate_timeout_s: float = 3.0
    unknown_allowance_s: float = 30.0
    stress_above: float = 0.8
    stress_below: float = 0.7
    stress_hold_s: float = 10.0

    command_timeout_s: float = 0.25
    gripper_run_s: float = 4.0  # a Pioneer's lift needs 3.5 s from end to end

    creep_mps: float = 0.05
    clearance_m: float = 0.25
    reaction_s: float = 0.5  # a Pioneer's sonar reading can be 0.42 s old on arrival
    braking_mps2: float = 0.5
    half_width_m: float = 0.25
    scan_yaw_deg: float | None = None  # never guessed: many scanners are mounted turned
    range_timeout_s: float = 1.0
    range_sensors: tuple[str, ...] = ()  # nothing moves until these have been heard

    phrases: Phrases = Phrases()

    def __post_init__(self) -> None:
        for name, (least, most) in _BOUNDS.items():
            value = getattr(self, name)
            require(least <= value <= most, f"{name} must be from {least} to {most}, not {value}")
        require(
            1 < self.low_below < self.high_from <= 9 - self.rise_margin,
            "low_below must be above 1 and under high_from, and high_from + rise_margin at most 9",
        )
        require(self.stress_below < self.stress_above, "stress_below must be under stress_above")
        require(self.slow_share <= self.caution_share, "slow_share must not exceed caution_share")
        require(self.slow_ramp_s <= self.stop_after_s, "slow_ramp_s must not exceed stop_after_s")
        require(
            set(self.range_sensors) <= set(RANGE_TOPICS),
            f"range_sensors may name only {' and '.join(RANGE_TOPICS)}",
        )


@dataclass(frozen=True)
class ArbiterSettings(PolicySettings):
    stamped: bool = False
    state_dir: str = ""


@dataclass(frozen=True)
class WitnessSettings:
    stamped: bool = False
