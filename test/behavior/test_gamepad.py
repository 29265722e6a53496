"""Virtual pads with SDL's real mappings, read as the joystick node reads them."""

import os

import pytest

from affect_teleop.joystick import gamepad
from affect_teleop.joystick.devices import InputDevices
from affect_teleop.joystick.gamepad import GamepadReader
from affect_teleop.joystick.mapping import JoyMapping, JoystickSettings
from affect_teleop.sdl import pygame
from affect_teleop.status import Controls
from support.sdl_pads import PADS, XBOX_WIRED, VirtualPad, bindings_of, sdl_table

F710_D = PADS["F710 set to D"]
# What SDL's own drivers for PS4, PS5 and Switch pads give, where they may open the device.
HIDAPI = (
    "a:b0,b:b1,x:b2,y:b3,back:b4,leftshoulder:b9,rightshoulder:b10,dpup:b11,dpdown:b12,"
    "leftx:a0,lefty:a1,"
)
MEANINGS = {
    ("a", 1): Controls(acknowledge=True),
    ("b", 1): Controls(estop=True),
    ("x", 1): Controls(close=True),
    ("y", 1): Controls(open=True),
    ("leftshoulder", 1): Controls(enable=True),
    ("lefty", -1): Controls(forward=1.0),
    ("lefty", 1): Controls(forward=-1.0),
    ("leftx", -1): Controls(left=1.0),
    ("dpup", 1): Controls(lift=1.0),
    ("dpdown", 1): Controls(lift=-1.0),
    ("back", 1): Controls(),
    ("rightshoulder", 1): Controls(),
}


class Bench:
    def __init__(self):
        self.pads = []
        self.configure()

    def configure(self, **values):
        settings = JoystickSettings(**values)
        self.gamepad, self.mapping = GamepadReader(settings), JoyMapping(settings)

    def plug(self, bindings="", **options):
        self.pads.append(VirtualPad(bindings, **options))
        self.gamepad.poll()
        return self.pads[-1]

    def controls(self):
        """None if no pad drives."""
        state = self.gamepad.poll()
        return state and self.mapping.read(0.0, *state)[0]

    def tap(self, setter, control, value=1):
        setter(control, value)
        controls = self.controls()
        setter(control, 0)
        self.controls()
        return controls


@pytest.fixture
def bench():
    bench = Bench()
    yield bench
    for pad in bench.pads:
        pad.unplug()
    bench.gamepad.poll()


@pytest.mark.parametrize("model", [*PADS, "HIDAPI"])
def test_each_control_does_the_same_on_every_common_pad(bench, model):
    pad = bench.plug(bindings_of(PADS[model]) if model in PADS else HIDAPI)
    assert bench.controls() == Controls()
    assert {press: bench.tap(pad.set, *press) for press in MEANINGS} == MEANINGS


@pytest.mark.parametrize("settings", [{}, {"layout": "raw", "estop_button": 2, "close_button": 1}])
def test_an_emergency_press_between_two_polls_is_not_lost_and_no_other_is_replayed(bench, settings):
    bench.configure(**settings)
    pad = bench.plug(bindings_of(F710_D))
    bench.controls()
    for value in (1, 0):
        for control in ("a", "b", "leftshoulder"):
            pad.set(control, value)
        pygame.event.pump()
    assert [bench.controls(), bench.controls()] == [Controls(estop=True), Controls()]


def test_two_runs_never_read_one_pad(bench, monkeypatch):
    bench.plug(bindings_of(F710_D))
    assert gamepad.device_path(0) == ""
    # A virtual pad has no path, so it is given one as a real pad has.
    monkeypatch.setattr(gamepad, "device_path", lambda index: f"{os.getpid()}/{index}")
    first, second = (GamepadReader(JoystickSettings(), is_exclusive=True) for _ in range(2))
    assert (first.poll(), second.poll(), second.pad) == (None, None, None)
    assert (first.pad is not None, "another run" in second.reason) == (True, True)
    bench.pads.append(VirtualPad(bindings_of(F710_D)))
    second.poll()
    assert second.pad.device.get_instance_id() != first.pad.device.get_instance_id()


def test_every_pad_in_sdls_table_stops_and_enables_rightly_or_does_not_drive(bench):
    driving = 0
    for _, bindings in sdl_table():
        pad = bench.plug(bindings, axes=16, buttons=128)
        if bench.controls() is None:
            assert not {"a", "b", "leftshoulder", "leftx", "lefty"} <= pad.bindings.keys()
            assert "--map-gamepad" in bench.gamepad.reason
        else:
            driving += 1
            assert bench.tap(pad.set, "b").estop, bindings
            assert bench.tap(pad.set, "leftshoulder").enable, bindings
            assert not any(vars(bench.controls()).values()), bindings
        pad.unplug()
        bench.controls()
    assert driving > 200


def test_a_nintendo_pad_goes_by_its_printed_letters(bench):
    pad = bench.plug(bindings_of(PADS["Switch Pro"]))
    # Linux numbers its bottom button, which is marked B, first.
    assert bench.tap(pad.set_own, "b0") == Controls(estop=True)
    assert bench.tap(pad.set_own, "b1") == Controls(acknowledge=True)


def test_an_unknown_pad_does_not_drive_until_it_is_mapped(bench):
    pad = bench.plug(name="Acme stick")
    assert bench.tap(pad.set_own, "b4") is None
    assert bench.gamepad.reason.startswith("Acme stick cannot drive")
    assert "doctor --map-gamepad" in bench.gamepad.reason
    pad.unplug()
    pad = bench.plug("a:b5,b:b6,leftshoulder:b0,leftx:a2,lefty:a3~,", product=pad.product)
    assert bench.tap(pad.set_own, "b6") == Controls(estop=True)
    assert bench.tap(pad.set_own, "a3") == Controls(forward=1.0)
    assert not bench.gamepad.reason


def test_an_unknown_device_does_not_hide_a_known_pad_and_its_refusal_leaves_with_it(bench):
    unknown = bench.plug()
    unknown.unplug()
    assert (bench.controls(), bench.gamepad.reason) == (None, "")
    bench.plug()
    bench.plug(bindings_of(F710_D), name="F710")
    assert (bench.controls(), bench.gamepad.name, bench.gamepad.reason) == (Controls(), "F710", "")


def test_a_second_pad_takes_over_only_after_the_first_was_missed(bench):
    first = bench.plug(bindings_of(XBOX_WIRED), name="first")
    second = bench.plug(bindings_of(F710_D), name="second")
    first.unplug()
    assert [bench.controls() for _ in range(3)] == [None, None, Controls()]
    assert bench.tap(second.set, "b") == Controls(estop=True)


@pytest.mark.parametrize("stop", ["", "b:b40,", "b:b1,oops,"])
def test_a_mapping_without_a_sound_emergency_stop_does_not_drive(bench, stop):
    bench.plug(f"a:b0,leftshoulder:b4,leftx:a0,lefty:a1,{stop}")
    assert bench.controls() is None
    assert "--map-gamepad" in bench.gamepad.reason


def test_indices_that_were_written_for_one_pad_keep_their_meaning(bench):
    bench.configure(acknowledge_button=1, estop_button=2, close_button=0, axis_lift=5)
    pad = bench.plug(bindings_of(F710_D), axes=4, buttons=12)
    for press, meaning in MEANINGS.items():
        assert vars(bench.tap(pad.set, *press)) == pytest.approx(vars(meaning), abs=1e-3)


def test_a_moved_button_on_an_xbox_pad_needs_no_layout(bench):
    bench.configure(enable_button=5)
    pad = bench.plug(bindings_of(XBOX_WIRED))
    assert bench.tap(pad.set, "rightshoulder") == Controls(enable=True)
    assert bench.tap(pad.set, "b") == Controls(estop=True)


@pytest.mark.parametrize("bindings", ["", HIDAPI])
def test_a_default_index_is_not_trusted_beside_moved_ones_on_another_pad(bench, bindings):
    bench.configure(close_button=10)
    bench.plug(bindings)
    assert bench.controls() is None
    assert all(words in bench.gamepad.reason for words in ("enable_button", "layout: raw"))


@pytest.mark.parametrize(("layout", "stop"), [("game_controller", "b2"), ("raw", "b1")])
def test_layout_says_whose_indices_they_are(bench, layout, stop):
    bench.configure(enable_button=5, layout=layout)
    pad = bench.plug(bindings_of(F710_D))
    assert bench.tap(pad.set_own, stop) == Controls(estop=True)
    assert bench.tap(pad.set, "rightshoulder") == Controls(enable=True)


def test_an_unknown_pad_drives_by_its_own_numbers_once_they_are_stated(bench):
    bench.configure(layout="raw")
    assert bench.tap(bench.plug().set_own, "b1") == Controls(estop=True)


def test_unused_controls_and_a_reversed_stick_leave_the_mapping_in_force(bench):
    bench.configure(axis_lift=-1, open_button=-1, invert_linear=True)
    pad = bench.plug(bindings_of(F710_D))
    assert bench.tap(pad.set, "b") == Controls(estop=True)
    assert bench.tap(pad.set, "lefty") == Controls(forward=1.0)


def test_a_stick_that_both_the_user_and_sdl_invert_is_inverted_once(bench):
    bench.configure(invert_linear=True)
    pad = bench.plug("a:b0,b:b1,x:b2,y:b3,leftshoulder:b4,leftx:a0,lefty:a1~,")
    assert bench.tap(pad.set, "lefty", -1).forward == pytest.approx(1.0, abs=1e-3)


def test_a_trigger_drives_on_any_pad(bench):
    bench.configure(layout="game_controller", axis_linear=5, trigger_axes=(5,))
    pad = bench.plug(bindings_of(PADS["PS4, older kernel"]))
    assert bench.controls() == Controls()
    assert bench.tap(pad.set, "righttrigger") == Controls(forward=1.0)


@pytest.mark.parametrize("rest", [0.06, -0.15, 0.235])
def test_a_worn_stick_arms_never_creeps_and_reaches_full_speed(bench, rest):
    pad, devices = bench.plug(bindings_of(XBOX_WIRED)), InputDevices(JoystickSettings())

    def speeds(forward):
        pad.set("lefty", -forward)
        devices.observe(0.0, "gamepad", bench.controls())
        command = devices.command(0.0)
        return command.linear_mps, command.angular_radps

    pad.set("leftx", rest)
    pad.set("leftshoulder")
    assert [speeds(forward) for forward in (rest, 1, rest, -1)] == [
        (0, 0),
        (0.5, 0),
        (0, 0),
        (-0.5, 0),
    ]
