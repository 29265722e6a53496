"""The stall detector, against the stock firmware's PID loop on synthetic motors."""

import random

import pytest

from affect_teleop.robots.arduino import StallDetector

FRAME_S = 1 / 30


class Wheel:
    """A motor that needs some power to turn at all, and lags behind it."""

    def __init__(self, ticks_per_m, dead_power=70, lag_s=0.15, top_mps=0.9, encoder_sign=1):
        self.ticks_per_m, self.dead_power, self.lag_s = ticks_per_m, dead_power, lag_s
        self.top_mps, self.encoder_sign = top_mps, encoder_sign
        self.is_blocked = False
        self.detector = StallDetector(ticks_per_m)
        self.power = self.count = self.step = 0
        self.speed_mps = self.travelled_m = 0.0

    def drive(self, speed_mps, duration_s):
        """The time after which a stall is reported, or None."""
        target = int(speed_mps * self.ticks_per_m * FRAME_S)
        for poll in range(round(duration_s / 0.1)):
            before = self.count
            for _ in range(3):
                self._frame(target)
            self.detector.observe(target, self.count - before, 0.1)
            if self.detector.is_stalled:
                return (poll + 1) * 0.1
        return None

    def _frame(self, target):
        useful = max(abs(self.power) - self.dead_power, 0) / (255 - self.dead_power)
        goal_mps = useful * self.top_mps * (1 if self.power > 0 else -1)
        self.speed_mps += (goal_mps - self.speed_mps) * FRAME_S / self.lag_s
        self.speed_mps *= not self.is_blocked
        self.travelled_m += self.speed_mps * FRAME_S
        count = round(self.travelled_m * self.ticks_per_m) * self.encoder_sign
        step = count - self.count
        change = int((20 * (target - step) - 12 * (step - self.step)) / 50)
        self.power = min(max(self.power + change, -255), 255) if target else 0
        self.count, self.step = count, step


@pytest.mark.parametrize("ticks_per_m", [300, 1000, 2000, 6000, 17000])
def test_starting_creeping_and_reversing_are_no_stall(ticks_per_m):
    chance = random.Random(ticks_per_m)
    for _ in range(30):
        wheel = Wheel(
            ticks_per_m,
            dead_power=chance.randint(20, 120),
            lag_s=chance.uniform(0.05, 0.5),
            top_mps=chance.uniform(0.3, 1.2),
        )
        for _ in range(20):
            speed_mps = chance.choice([0, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0]) * chance.choice([1, -1])
            assert wheel.drive(speed_mps, chance.choice([0.2, 1, 3, 10])) is None


@pytest.mark.parametrize(
    ("ticks_per_m", "speed_mps", "within_s"),
    [(2000, 0.5, 1.3), (2000, -0.25, 2.0), (2000, 0.05, 9.5), (17000, 0.05, 1.3), (500, 0.5, 3.5)],
)
def test_a_blocked_wheel_is_found_as_the_firmware_reaches_full_power(
    ticks_per_m, speed_mps, within_s
):
    wheel = Wheel(ticks_per_m)
    wheel.drive(speed_mps, 5.1)
    wheel.is_blocked = True
    assert wheel.drive(speed_mps, within_s)
    assert abs(wheel.power) == 255
    assert wheel.drive(0, 0.1) is None


@pytest.mark.parametrize(("sign", "speed_mps"), [(0, 0.5), (-1, 0.5), (-1, -0.25)])
def test_a_wheel_that_runs_away_on_a_bad_encoder_is_found(sign, speed_mps):
    assert Wheel(2000, encoder_sign=sign).drive(speed_mps, 2.0)
