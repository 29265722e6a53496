"""Drivers from another package, which Python finds by that package's real metadata."""

import sys

import pytest

from affect_teleop import plugins
from affect_teleop.errors import UserError
from affect_teleop.robots.settings import BridgeSettings, load_driver
from affect_teleop.settings import flatten, updated
from affect_teleop.simulator.settings import SimulatorSettings
from support.link_bench import Bench
from support.wire import Wire

MODULE = """
from dataclasses import dataclass

from affect_teleop.robots.driver import Driver, Report, Settings, setting
from affect_teleop.simulator.emulator import Emulator


class Plain(Driver):  # as release 0.1.0 described a driver: no settings, and no emulator
    STOP = BRAKE = b"0 0\\n"
    FAREWELL = (STOP,)

    def __init__(self, settings):
        super().__init__(settings)
        self.baud = settings.baud or 115200

    def connect(self, port):
        port.set_baud(self.baud)
        port.send(self.STOP)
        return "rover"

    def motion(self, linear_mps, angular_radps):
        return b"%d %d\\n" % (linear_mps * 1000, angular_radps * 1000)

    def upkeep(self, gripper_action, now_s):
        return b""

    def feed(self, data, now_s):
        return [Report()] * data.count(b"!")


class Rover(Plain):
    EMULATOR = "outside_robots:RoverEmulator"

    @dataclass(frozen=True)
    class Settings(Settings):
        steps_per_m: int = setting(1000, "the firmware's unit of length", bounds=(1, 10000))

    def motion(self, linear_mps, angular_radps):
        return super().motion(linear_mps * self.own_settings.steps_per_m / 1000, angular_radps)


class RoverEmulator(Emulator):
    BOOT_S = 0.0
    DRIVER_SETTINGS = {"steps_per_m": 2000}

    def __init__(self, world):
        super().__init__(world, 115200)
        self._reset()

    def _reset(self):
        self._pending = b""

    def _run(self, data, now_s):
        *lines, self._pending = (self._pending + data).split(b"\\n")
        for line in lines:
            linear, angular = map(int, line.split())
            self.setpoint = (linear / 2000, angular / 1000)
        return b"!" * len(lines)

    def _may_drive(self, now_s):
        return True


class Unfinished(Driver):
    STOP = b""


class Misdirected(Plain):
    EMULATOR = "outside_robots:Nothing"
"""
ENTRY_POINTS = """[affect_teleop.robots]
plain = outside_robots:Plain
rover = outside_robots:Rover
unfinished = outside_robots:Unfinished
misdirected = outside_robots:Misdirected
missing = no_such_module:Driver
"""


def forget_plugins():
    plugins._all_entry_points.cache_clear()
    plugins.load.cache_clear()
    sys.modules.pop("outside_robots", None)


@pytest.fixture(autouse=True)
def outside_package(tmp_path, monkeypatch):
    (tmp_path / "outside_robots.py").write_text(MODULE)
    metadata = tmp_path / "outside_robots-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: outside_robots\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    forget_plugins()
    yield
    forget_plugins()


def test_its_settings_are_parameters_of_the_bridge_and_are_checked():
    parameters = flatten(BridgeSettings())
    assert (parameters["rover.steps_per_m"], parameters["arduino.servo"]) == (1000, 0)
    with pytest.raises(UserError, match=r"rover\.steps_per_m must be from 1 to 10000"):
        updated(BridgeSettings(), {"rover.steps_per_m": 0})


def test_a_driver_needs_no_settings_of_its_own():
    driver = load_driver("plain")(BridgeSettings(robot="plain", baud=19200))
    assert (driver.baud, driver.own_settings) == (19200, None)


@pytest.mark.parametrize(
    ("robot", "cause"),
    [("missing", "cannot be loaded"), ("unfinished", "lacks BRAKE, FAREWELL, connect, feed")],
)
def test_a_broken_driver_blocks_only_itself(robot, cause):
    with pytest.raises(UserError, match=cause):
        BridgeSettings(robot=robot)
    assert BridgeSettings(robot="rover").robot == "rover"


@pytest.mark.parametrize(
    ("protocol", "cause"), [("plain", "names no emulator"), ("misdirected", "cannot be loaded")]
)
def test_a_robot_without_a_working_emulator_can_be_driven_but_not_simulated(protocol, cause):
    assert BridgeSettings(robot=protocol).robot == protocol
    with pytest.raises(UserError, match=cause):
        SimulatorSettings(protocol=protocol)


@pytest.mark.realtime
def test_it_drives_its_own_emulator_in_the_emulator_s_units_and_within_the_caps(tmp_path):
    with Wire(tmp_path, "rover") as wire:
        with Bench(wire, "rover") as bench:
            bench.drive(3.0)
            assert wire.setpoint == (0.5, 0.0)
        assert wire.setpoint == (0.0, 0.0)
