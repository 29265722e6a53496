import signal
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.rig import QUIET, JoyHand, drive_off
from support.ros import wait_until

pytestmark = [
    pytest.mark.realtime,
    pytest.mark.skipif(not find_spec("launch_ros"), reason="needs launch_ros"),
]
LAUNCH = Path(__file__).parents[2] / "launch"


def test_teleop_drives_and_stops_on_an_interrupt(ros, wire):
    words = ("robot:=pioneer", f"port:={wire.port}", "source:=none", "adapt:=false", *QUIET)
    launcher = ros.start(
        "ros2", "launch", "-n", LAUNCH / "teleop.launch.py", JoyHand.argument, *words
    )
    drive_off(JoyHand(ros), wire)
    launcher.send_signal(signal.SIGINT)
    assert launcher.wait(20) == 0
    assert wire.setpoint == (0, 0)
    assert "ERROR" not in launcher.output


def test_the_demo_drives(ros):
    launcher = ros.start("ros2", "launch", "-n", LAUNCH / "demo.launch.py", *QUIET)
    wait_until(lambda: "follow:" in launcher.output, 60)


def test_a_file_that_includes_ours_may_have_arguments_of_its_own(ros, tmp_path):
    parent = tmp_path / "parent.launch.py"
    parent.write_text(
        "from launch import LaunchDescription, actions\n"
        f"ours = actions.IncludeLaunchDescription({str(LAUNCH / 'teleop.launch.py')!r})\n"
        "generate_launch_description = lambda: LaunchDescription([ours])\n"
    )
    launcher = ros.start("ros2", "launch", "-n", parent, "mode:=mine", "source:=none", *QUIET)
    wait_until(lambda: "is connected" in launcher.output, 60)


def test_a_second_launch_is_refused_and_a_prefix_ends_no_node(ros, wire):
    words = ("robot:=pioneer", f"port:={wire.port}", "source:=none", "adapt:=false", *QUIET)
    words = (LAUNCH / "teleop.launch.py", JoyHand.argument, *words)
    ros.start("ros2", "launch", "-n", "--launch-prefix", "timeout 100", *words)
    drive_off(JoyHand(ros), wire)
    second = ros.start("ros2", "launch", "-n", *words)
    assert second.wait(20) != 0
    assert "another run is already driving" in second.output
    assert wire.setpoint == (0.5, 0.0)


def test_a_mistyped_argument_starts_nothing(ros):
    launcher = ros.start("ros2", "launch", LAUNCH / "teleop.launch.py", "recoding:=a.zip")
    assert launcher.wait(20) != 0
    assert "did you mean recording?" in launcher.output
    assert "process started" not in launcher.output
