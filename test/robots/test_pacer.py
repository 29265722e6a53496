"""The gate and the pacer together, on a clock of our own."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affect_teleop.robots.gate import SafetyGate
from affect_teleop.robots.link import Pacer
from affect_teleop.robots.pioneer import PioneerDriver
from affect_teleop.robots.pioneer_packets import command
from affect_teleop.robots.settings import BridgeSettings

BYTE_S = 1 / 960
STOP, E_STOP, HALT_GRIPPER = command(29), command(55), command(33, 15)


def speeds(mmps, degps=0):
    return command(11, mmps) + command(21, degps)


class Line:
    def __init__(self):
        self.gate = SafetyGate(BridgeSettings())
        self.pacer = Pacer(PioneerDriver(BridgeSettings()), self.gate, BYTE_S)
        self.now_s, self.writes = 0.0, []
        self.drive(0.0)
        self.grip("hold")
        self.wait(0.05)

    def transmit(self):
        if data := self.pacer.take(self.now_s):
            self.writes.append((self.now_s, data))
        return data

    def drive(self, linear_mps, angular_radps=0.0):
        self.gate.ask_velocity(linear_mps, angular_radps, self.now_s)
        return self.transmit()

    def grip(self, action):
        self.gate.ask_gripper(action, self.now_s)
        return self.transmit()

    def wait(self, duration_s):
        """What is written meanwhile."""
        until_s, first = self.now_s + duration_s, len(self.writes)
        while self.pacer.due_s <= until_s:
            self.now_s = self.pacer.due_s
            self.transmit()
        self.now_s = until_s
        return [data for _, data in self.writes[first:]]


@pytest.fixture
def line():
    return Line()


def test_a_change_is_written_at_once_and_a_repeat_leaves_the_line_idle(line):
    assert line.drive(0.2) == speeds(200)
    line.wait(0.05)
    assert line.drive(0.2) == b""


def test_the_keep_alive_is_the_speeds_and_a_timeout_turns_them_to_zeros_for_good(line):
    line.drive(0.2)
    assert line.wait(0.249) == [speeds(200)] * 2
    assert line.wait(0.002) == [STOP + speeds(0)]
    assert line.wait(3.05) == [speeds(0)] * 30


def test_after_a_timeout_motion_waits_for_a_zero(line):
    line.drive(0.2)
    line.wait(0.3)
    assert line.drive(0.2) == b""
    line.drive(0.0)
    assert line.drive(0.2) == speeds(200)


def test_a_bridge_that_was_frozen_says_stop_first_whatever_was_waiting_for_it(line):
    line.drive(0.2, 0.5)
    line.now_s += 3.0
    assert line.grip("close") == STOP + speeds(0)


@pytest.mark.parametrize("bad", [(math.nan, 0.0), (0.1, math.inf), (-math.inf, math.nan)])
def test_a_command_that_is_no_number_is_no_sign_of_life(line, bad):
    line.drive(0.2)
    line.wait(0.23)
    assert line.drive(*bad) == b""
    assert line.wait(0.03) == [STOP + speeds(0)]


def test_an_ordinary_stop_ramps_and_an_emergency_does_not(line):
    line.drive(0.2)
    line.wait(0.03)
    assert line.drive(0.0) == speeds(0)
    line.wait(0.03)
    line.grip("raise")
    line.wait(0.03)
    line.gate.brake()
    assert line.drive(0.2) == E_STOP + speeds(0) + HALT_GRIPPER


def test_the_gripper_halts_when_its_topic_alone_goes_silent_or_talks_nonsense(line):
    line.grip("lower")
    for _ in range(6):
        line.wait(0.05)
        line.drive(0.1)
    assert line.gate.velocity == (0.1, 0.0)
    assert any(data.endswith(HALT_GRIPPER) for _, data in line.writes)

    for action in ("hold", "lower", "drop"):
        line.wait(0.03)
        line.grip(action)
    assert line.gate.gripper_action == "hold"


def test_a_zero_during_a_fault_does_not_arm_for_afterwards(line):
    line.gate.set_fault("no link")
    line.drive(0.0)
    line.gate.set_fault("")
    line.drive(0.2)
    assert line.gate.velocity == (0.0, 0.0)


@given(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))
def test_the_caps_keep_the_curvature(linear_mps, angular_radps):
    line = Line()
    line.drive(linear_mps, angular_radps)
    allowed_mps, allowed_radps = line.gate.velocity
    load = max(abs(allowed_mps) / 0.5, abs(allowed_radps))
    assert load == pytest.approx(min(1.0, max(abs(linear_mps) / 0.5, abs(angular_radps))))
    assert allowed_mps * angular_radps == pytest.approx(allowed_radps * linear_mps)


@pytest.mark.parametrize("commands", range(500, 520))
def test_at_1_khz_no_write_overlaps_another_and_the_newest_waits_one_pair_at_most(line, commands):
    for step in range(commands):
        line.wait(0.001)
        line.drive(0.1 + step % 300 / 1000)
    asked_s = line.now_s
    line.drive(0.0)
    line.wait(0.05)

    assert line.writes[-1][1] == speeds(0)
    assert line.writes[-1][0] - asked_s <= 18 * BYTE_S * 1.011
    for (start_s, data), (next_s, _) in itertools.pairwise(line.writes):
        assert next_s - start_s >= len(data) * BYTE_S
