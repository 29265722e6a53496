"""What the gate makes of the robot's own bumps and stalls."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.robots.driver import Report
from affect_teleop.robots.gate import STILL, SafetyGate
from affect_teleop.robots.settings import BridgeSettings

STALL = "both motors have stalled"


class Robot:
    def __init__(self):
        self.gate, self.now_s = SafetyGate(BridgeSettings()), 0.0
        self.ask(0.0)

    def ask(self, linear_mps, angular_radps=0.0):
        self.gate.ask_velocity(linear_mps, angular_radps, self.now_s)
        return self.gate.velocity

    def report(self, **senses):
        self.now_s += 0.1
        self.gate.observe(Report(**senses), self.now_s)
        return self.gate.velocity

    def push(self, linear_mps, duration_s, **senses):
        for _ in range(round(duration_s * 10)):
            self.ask(linear_mps)
            self.report(**senses)
        return self.gate.velocity


@pytest.fixture
def robot():
    return Robot()


@pytest.mark.parametrize(("side", "into"), [("front", 1), ("rear", -1)])
def test_a_bump_stops_the_robot_which_may_back_away_but_not_spin(robot, side, into):
    robot.ask(0.4 * into, 0.5)
    assert robot.report(bumper=side) == STILL
    assert side in robot.gate.note()
    assert robot.ask(0.4 * into) == robot.ask(0.0, 1.0) == STILL
    robot.ask(0.0)
    assert robot.ask(-0.2 * into, 0.5) == (-0.2 * into, 0.5)
    assert robot.ask(-0.01 * into, -1.0) == pytest.approx((-0.01 * into, -0.04))


def test_a_robot_that_has_backed_free_may_turn_and_drive_on_without_a_zero(robot):
    robot.report(bumper="front")
    robot.push(-0.3, 0.2, bumper="front")
    robot.push(-0.3, 0.2)
    assert [robot.ask(0.0, 1.0), robot.ask(0.3)] == [(0.0, 1.0), (0.3, 0.0)]


def test_nothing_moves_between_two_bumps(robot):
    robot.report(bumper="both")
    robot.ask(0.0)
    assert robot.ask(0.2) == robot.ask(-0.2) == robot.ask(0.0, 0.5) == STILL


def test_a_released_bumper_waits_for_a_zero_but_does_not_interrupt_backing_away(robot):
    robot.report(bumper="front")
    robot.ask(0.0)
    robot.ask(-0.2)
    assert robot.report() == (-0.2, 0.0)
    assert robot.gate.note() == ""
    assert robot.ask(0.4) == robot.ask(0.0, 1.0) == STILL
    assert "centre the stick" in robot.gate.note()
    robot.ask(0.0)
    assert robot.ask(0.4) == (0.4, 0.0)


speeds = st.sampled_from([0.0, 0.01, -0.01, 0.4, -0.4, 3.0, -3.0])


@given(st.lists(st.sampled_from(["", "front", "rear", "both"]) | st.tuples(speeds, speeds)))
def test_no_corner_of_a_pressed_bumper_ever_moves_towards_its_bump(events):
    robot, bumper = Robot(), ""
    for event in events:
        if isinstance(event, str):
            linear_mps, angular_radps = robot.report(bumper=(bumper := event))
        else:
            linear_mps, angular_radps = robot.ask(*event)
        swing_mps = abs(angular_radps) * 0.21  # half the width of a P3-DX
        assert bumper not in ("front", "both") or linear_mps + swing_mps <= 0
        assert bumper not in ("rear", "both") or linear_mps - swing_mps >= 0


def test_a_stall_ends_the_push_and_is_shown_until_a_zero(robot):
    robot.push(0.3, 0.6)
    assert robot.report(stall=STALL) == STILL
    assert robot.push(0.3, 3.0) == STILL
    assert robot.gate.stall == robot.gate.note() == f"{STALL}: centre the stick, then back away"
    robot.ask(0.0)
    assert robot.gate.stall == robot.gate.note() == ""


def test_a_stall_that_is_reported_until_the_robot_moves_lets_it_try_but_not_for_ever(robot):
    robot.push(0.0, 3.0, stall=STALL)
    assert robot.gate.stall == ""
    assert robot.push(-0.3, 1.2, stall=STALL) == (-0.3, 0.0)
    assert robot.push(-0.3, 0.5, stall=STALL) == STILL


def test_the_stall_that_a_bump_causes_does_not_hinder_backing_away_at_once(robot):
    robot.push(0.3, 2.0)
    robot.report(bumper="front")
    robot.ask(0.0)
    assert robot.push(-0.3, 0.5, bumper="front", stall=STALL) == (-0.3, 0.0)
    assert robot.push(-0.3, 3.0) == (-0.3, 0.0)
