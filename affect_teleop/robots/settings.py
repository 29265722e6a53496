"""The bridge's settings, which hold those of each robot's driver as a section."""

from dataclasses import dataclass, field
from math import inf
from typing import Any

from affect_teleop import plugins
from affect_teleop.errors import require
from affect_teleop.settings import Settings, setting

_DRIVER_ATTRIBUTES = ("STOP", "BRAKE", "FAREWELL", "check_settings")


def load_driver(robot: str) -> Any:
    """The `Driver` subclass that is registered under this name.

    An incomplete one is refused here, because it would otherwise fail at the robot's first stop.
    """
    driver = plugins.load(plugins.ROBOTS, robot)
    missing = [name for name in _DRIVER_ATTRIBUTES if not hasattr(driver, name)]
    missing += sorted(getattr(driver, "__abstractmethods__", ()))
    require(
        not missing,
        f"the driver of the robot {robot} lacks {', '.join(missing)}: make it a complete subclass "
        "of affect_teleop.robots.driver.Driver",
    )
    return driver


@dataclass(frozen=True)
class BridgeSettings(Settings):
    """The bridge's parameters. Those of a driver are named `<robot>.<field>`."""

    robot: str = setting(
        "pioneer", "the robot's driver: pioneer, arduino or a plug-in", is_launch_argument=True
    )
    port: str = setting(
        "",
        "the robot's serial device or pyserial URL; without one, a bridge that runs alone waits "
        "for the simulator",
        is_launch_argument=True,
    )
    baud: int = setting(
        0, "the line's baud rate; 0 tries the protocol's usual rates", bounds=(9600, inf), unset=0
    )
    stamped: bool = setting(
        False, "true makes the velocity topics TwistStamped", is_launch_argument=True
    )
    command_timeout_s: float = setting(
        0.25,
        "the wheels or the gripper stop after this long without a command, whatever the arbiter's "
        "own timeout is",
        bounds=(0.15, 1.0),
    )
    max_linear_mps: float = setting(
        0.5, "the highest speed that is sent, whatever cmd_vel asks", bounds=(0.0, 2.2)
    )
    max_angular_radps: float = setting(
        1.0, "the highest turn rate that is sent, whatever cmd_vel asks", bounds=(0.0, 5.0)
    )
    state_dir: str = setting(
        "", "the run's folder, which outlasts a restart of the bridge", is_set_by_launcher=True
    )
    robots: dict[str, Settings] = field(
        default_factory=lambda: plugins.default_settings(plugins.ROBOTS)
    )

    def check(self) -> None:
        require(self.max_linear_mps > 0, "max_linear_mps must be above 0")
        require(self.max_angular_radps > 0, "max_angular_radps must be above 0")
        load_driver(self.robot).check_settings(self)
