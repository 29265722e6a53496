import math

import pytest

from affect_teleop.errors import UserError
from affect_teleop.joystick.mapping import JoyMapping, JoystickSettings
from affect_teleop.joystick.stick import SCRIPT, Stick
from affect_teleop.status import BehaviorStatus, Controls

ACKNOWLEDGE, ESTOP, CLOSE, OPEN, ENABLE = range(5)


class Pad:
    def __init__(self, **settings):
        self.mapping = JoyMapping(JoystickSettings(**settings))
        self.stick = Stick(JoystickSettings(**settings))
        self.now_s = 0.0

    def send(self, *pressed, forward=0.0, left=0.0, lift=0.0):
        buttons = [int(index in pressed) for index in range(11)]
        return self.send_raw([left, forward, 0, 0, 0, 0, 0, lift], buttons)

    def send_raw(self, axes, buttons):
        self.now_s += 0.05
        self.stick.observe(self.now_s, "joy", *self.mapping.read(self.now_s, axes, buttons))
        return self.stick.intent(self.now_s)


@pytest.fixture
def pad():
    armed = Pad()
    armed.send()
    return armed


def test_forward_and_left_are_positive_and_the_dead_zone_has_no_step(pad):
    intent = pad.send(ENABLE, forward=1.0, left=-1.0)
    assert (intent.linear_mps, intent.angular_radps) == (0.5, -1.0)
    assert pad.send(ENABLE, forward=0.24).linear_mps == 0
    assert 0 < pad.send(ENABLE, forward=0.25).linear_mps < 0.01
    assert pad.send(ENABLE, forward=7.0).linear_mps == 0.5


def test_releasing_the_dead_mans_switch_stops_wheels_and_lift(pad):
    assert pad.send(ENABLE, forward=1.0, lift=1.0).gripper == "raise"
    intent = pad.send(OPEN, forward=1.0, lift=1.0)
    assert (intent.linear_mps, intent.gripper, intent.status.is_centred) == (0, "hold", False)


def test_releasing_the_dead_mans_switch_halts_a_gripper_that_a_tap_started(pad):
    assert [pad.send(*keys).gripper for keys in ([ENABLE, OPEN], [ENABLE], [])] == [
        "open",
        "",
        "hold",
    ]


def test_a_tap_closes_the_gripper_and_letting_go_does_not_halt_it(pad):
    assert [pad.send(ENABLE, *keys).gripper for keys in ([CLOSE], [], [OPEN, CLOSE])] == [
        "close",
        "",
        "",
    ]


def test_a_stick_that_starts_deflected_does_not_drive_until_it_has_been_centred():
    pad = Pad()
    intent = pad.send(ENABLE, forward=1.0)
    assert intent.linear_mps == 0
    assert "centre the stick" in intent.status.note
    pad.send(ENABLE)
    assert pad.send(ENABLE, forward=1.0).linear_mps == 0.5


def test_a_silent_source_means_zero_says_what_rate_it_needs_and_must_be_centred_again(pad):
    pad.send(ENABLE, forward=1.0)
    pad.now_s += 0.3
    intent = pad.stick.intent(pad.now_s)
    assert (intent.linear_mps, intent.gripper) == (0, "hold")
    assert "10 Hz" in intent.status.note
    assert pad.send(ENABLE, forward=1.0).linear_mps == 0


@pytest.mark.parametrize(
    ("axes", "buttons"),
    [([], []), ([0.0], [0, 0, 0, 0, 1]), ([0.0, 1.0], [0, 0]), ([0.0, math.nan], [0, 0, 0, 0, 1])],
)
def test_a_short_or_broken_message_disarms(pad, axes, buttons):
    pad.send(ENABLE, forward=1.0)
    intent = pad.send_raw(axes, buttons)
    assert (intent.linear_mps, "missing" in intent.status.note) == (0, True)
    assert pad.send(ENABLE, forward=1.0).linear_mps == 0


def test_a_pad_without_a_lift_axis_drives(pad):
    assert pad.send_raw([0.0, 1.0], [0, 0, 0, 0, 1]).linear_mps == 0.5


def test_an_untouched_trigger_is_released_and_not_half_pressed():
    pad = Pad(trigger_axes=(1,))
    speeds = [pad.send(ENABLE, forward=value).linear_mps for value in (0.0, 0.0, 1.0, -1.0, 0.0)]
    assert speeds == pytest.approx([0, 0, 0, 0.5, 0.171], abs=0.001)


@pytest.mark.parametrize("settings", [{}, {"joystick": "topic", "joy_frozen_after_s": 20.0}])
def test_a_pushed_stick_that_never_changes_is_disarmed_until_it_is_centred(settings):
    pad = Pad(**settings)
    pad.send()
    speeds = [pad.send(ENABLE, forward=1.0).linear_mps for _ in range(420)]
    assert (speeds[395], speeds[405], pad.send(ENABLE, forward=0.9).linear_mps) == (0.5, 0, 0)
    pad.send()
    assert pad.send(ENABLE, forward=1.0).linear_mps == 0.5


def test_a_frozen_pad_does_not_run_the_lift_for_ever(pad):
    actions = [pad.send(ENABLE, lift=1.0).gripper for _ in range(420)]
    assert (actions[395], actions[-1]) == ("raise", "hold")


def test_a_thumb_that_trembles_inside_the_dead_zone_keeps_driving(pad):
    intents = [pad.send(ENABLE, forward=1.0, left=tick // 100 / 1000) for tick in range(600)]
    assert {intent.linear_mps for intent in intents} == {0.5}


def test_acknowledge_counts_once_per_fresh_press_and_resets_when_held_for_two_seconds(pad):
    intents = [pad.send(ACKNOWLEDGE) for _ in range(100)]
    assert [n for n, intent in enumerate(intents) if intent.acknowledges] == [0]
    assert [n for n, intent in enumerate(intents) if intent.resets] in ([40], [41])


def test_a_frozen_process_counts_as_a_new_sender_and_a_silent_device_does_not(pad):
    sender = pad.send().status.sender
    for _ in range(50):
        pad.now_s += 0.05
        assert pad.stick.intent(pad.now_s).status.sender == sender
    assert pad.send().status.sender == sender
    pad.now_s += 1.0
    assert pad.send().status.sender != sender


def test_a_taped_down_button_acknowledges_nothing():
    pad = Pad()
    intents = [pad.send(ACKNOWLEDGE) for _ in range(100)]
    assert not any(intent.acknowledges or intent.resets for intent in intents)


def test_a_press_with_the_stick_pushed_counts_only_outside_stop(pad):
    assert not pad.send(ACKNOWLEDGE, forward=1.0).acknowledges
    pad.stick.observe_behavior(BehaviorStatus(behavior="slow"))
    pad.send(forward=1.0)
    assert pad.send(ACKNOWLEDGE, forward=1.0).acknowledges


def test_an_emergency_press_is_reported_until_the_arbiter_has_it(pad):
    pad.send(ENABLE, ESTOP, forward=1.0)
    intent = pad.send(ENABLE, forward=1.0)
    assert (intent.status.is_estop_held, intent.linear_mps) == (True, 0)
    pad.stick.observe_behavior(BehaviorStatus(is_estopped=True))
    assert not pad.send().status.is_estop_held


def test_the_script_drives_until_a_person_touches_anything(pad):
    def scripted(**controls):
        pad.stick.observe(pad.now_s, SCRIPT, Controls(**controls))

    scripted()
    scripted(enable=True, forward=1.0)
    assert pad.send().linear_mps == 0.5
    assert pad.send(ENABLE).linear_mps == 0
    scripted()
    scripted(enable=True, forward=1.0)
    assert pad.send().linear_mps == 0


@pytest.mark.parametrize(
    "settings", [{"enable_button": -1}, {"estop_button": 4}, {"axis_angular": 1}, {"deadzone": 1.0}]
)
def test_a_mapping_that_is_unsafe_is_refused(settings):
    with pytest.raises(UserError):
        JoystickSettings(**settings)
