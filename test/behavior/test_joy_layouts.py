"""`joy` from a program, from `joy_node` and from `game_controller_node`."""

from pathlib import Path

import pytest

from affect_teleop.errors import UserError
from affect_teleop.graph.description import describe_graph
from affect_teleop.joystick.mapping import JoyMapping, JoystickSettings
from affect_teleop.status import Controls

PRESET = Path(__file__).parents[2] / "config" / "game_controller_node.yaml"
DRIVER = "joy"  # the frame that the stock drivers write


def read(size, *pressed, forward=0.0, frame_id="", **settings):
    axes = [forward * (index == 1) for index in range(size[0])]
    buttons = [int(index in pressed) for index in range(size[1])]
    mapping = JoyMapping(JoystickSettings(**{"joystick": "topic"} | settings))
    return mapping.read(0.0, axes, buttons, frame_id)


@pytest.mark.parametrize("size", [(2, 5), (8, 5), (6, 8), (8, 11), (8, 12)])
def test_a_program_drives_with_the_documented_indices_and_its_exact_values(size):
    assert read(size, 4, forward=1.0) == (Controls(forward=1.0, enable=True), "")
    assert read(size, 4, forward=0.145)[0].forward == pytest.approx(0.1)


@pytest.mark.parametrize("frame_id", ["", DRIVER])
@pytest.mark.parametrize(
    "size",
    [(6, 12), (8, 15), (8, 14), (6, 16), (6, 14), (6, 21)],
    ids=["F710 D", "Bluetooth Xbox", "PS4", "PS4 by HIDAPI", "Switch", "game_controller_node"],
)
def test_another_layout_does_not_drive_by_default(size, frame_id):
    controls, reason = read(size, 4, forward=1.0, frame_id=frame_id)
    assert controls == Controls()
    assert f"{size[0]} axes and {size[1]} buttons" in reason
    assert "layout: game_controller" in reason


def test_of_a_drivers_pads_only_the_wired_xbox_pad_drives_by_default():
    assert read((8, 11), 4, frame_id=DRIVER) == (Controls(enable=True), "")
    assert "layout" in read((2, 10), 4, frame_id=DRIVER)[1]


def test_stated_buttons_or_a_stated_layout_are_believed():
    assert read((6, 21), 9, enable_button=9, frame_id=DRIVER) == (Controls(enable=True), "")
    assert read((8, 15), 4, layout="raw", frame_id=DRIVER) == (Controls(enable=True), "")
    assert "layout" in read((6, 12), 4, axis_lift=5, open_button=-1)[1]


def test_the_preset_reads_game_controller_node_and_nothing_else(tmp_path):
    plan = describe_graph({"config": str(PRESET), "source": "none"}, tmp_path)
    (settings,) = [node.parameters for node in plan.nodes if node.name == "joystick"]
    assert settings["joystick"] == "topic"
    meanings = {index: read((6, 21), index, **settings)[0] for index in range(21)}
    assert {index: each for index, each in meanings.items() if each != Controls()} == {
        0: Controls(acknowledge=True),
        1: Controls(estop=True),
        2: Controls(close=True),
        3: Controls(open=True),
        9: Controls(enable=True),
        11: Controls(lift=1.0),
        12: Controls(lift=-1.0),
    }
    assert read((6, 21), forward=1.0, **settings) == (Controls(forward=1.0), "")
    for size in ((8, 11), (0, 0)):
        controls, reason = read(size, 9, forward=1.0, **settings)
        assert (controls, "not game_controller_node's" in reason) == (Controls(), True)


def test_a_worn_stick_behind_a_driver_is_centred_unless_a_dead_zone_is_stated():
    assert read((8, 11), forward=0.2, frame_id=DRIVER)[0].forward == 0
    assert read((8, 11), forward=1.0, frame_id=DRIVER)[0].forward == 1
    assert read((8, 11), forward=0.2, frame_id=DRIVER, deadzone=0.0)[0].forward == 0.2
    assert read((8, 11), forward=0.3, deadzone=0.3)[0].forward == 0


def test_a_mistyped_layout_is_refused():
    with pytest.raises(UserError, match="did you mean game_controller"):
        JoystickSettings(layout="gamecontroller")
