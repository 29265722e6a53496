"""The files that `ros2 run` starts."""

import subprocess
import sys
from pathlib import Path

import pytest
from rcl_interfaces.srv import DescribeParameters

from support.rig import set_parameter

LIBEXEC = Path(__file__).parents[2] / "libexec"


def test_there_is_one_for_each_documented_node():
    nodes = "physiology engagement joystick arbiter bridge speech console simulator recorder"
    assert {path.name for path in LIBEXEC.iterdir()} == set(nodes.split())


@pytest.mark.realtime
def test_a_node_describes_its_parameters_and_keeps_them_in_range(ros):
    ros.start(sys.executable, LIBEXEC / "arbiter", "--ros-args", "-p", "max_linear_mps:=1")
    client = ros.node.create_client(DescribeParameters, "arbiter/describe_parameters")
    assert client.wait_for_service(20)
    request = DescribeParameters.Request(names=["slow_share"])
    (descriptor,) = client.call(request, timeout_sec=20).descriptors
    (bounds,) = descriptor.floating_point_range
    assert (bounds.from_value, bounds.to_value) == (0.01, 0.9)
    assert "share of full speed" in descriptor.description
    assert [set_parameter(ros, "slow_share", value) for value in (0.1, 1.0, 2)] == [
        True,
        False,
        False,
    ]


@pytest.mark.realtime
def test_a_parameter_out_of_range_ends_the_node_with_one_line(ros):
    words = [sys.executable, LIBEXEC / "bridge", "--ros-args", "-p", "command_timeout_s:=9.0"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert done.stderr.endswith("affect-teleop: command_timeout_s must be from 0.15 to 1\n")
