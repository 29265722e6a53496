"""The simulator's settings, and which emulator a `protocol` means."""

import inspect
import pkgutil
from dataclasses import dataclass
from typing import Any

from affect_teleop.errors import UserError, require
from affect_teleop.robots.settings import load_driver
from affect_teleop.settings import Settings, setting
from affect_teleop.simulator.emulator import Emulator


def load_emulator(protocol: str) -> Any:
    """The `Emulator` subclass that the driver of this name points to."""
    path = load_driver(protocol).EMULATOR
    require(bool(path), f"the driver of the robot {protocol} names no emulator to simulate it with")
    try:
        emulator = pkgutil.resolve_name(path)
    except Exception as error:  # somebody else's code can fail in any way
        raise UserError(
            f"the emulator {path} cannot be loaded ({error!r}): repair its package"
        ) from error
    is_emulator = isinstance(emulator, type) and issubclass(emulator, Emulator)
    require(
        is_emulator and not inspect.isabstract(emulator),
        f"{path} is no complete subclass of Emulator: repair its package",
    )
    return emulator


def bridge_parameters(protocol: str) -> dict[str, Any]:
    """The parameters with which a bridge drives this protocol's emulated robot."""
    measurements = load_emulator(protocol).DRIVER_SETTINGS
    return {"robot": protocol} | {
        f"{protocol}.{name}": value for name, value in measurements.items()
    }


@dataclass(frozen=True)
class SimulatorSettings(Settings):
    """The simulator's parameters."""

    protocol: str = setting(
        "pioneer",
        "which robot the simulator plays: pioneer, arduino or a plug-in with an emulator",
        is_launch_argument=True,
    )
    port: str = setting(
        "",
        "where the link to its pseudo-terminal goes; empty is where a bridge without a port looks",
        is_launch_argument=True,
    )
    scripted_driver: bool = setting(
        False, "a script drives the simulator until you take over", is_launch_argument=True
    )
    state_dir: str = setting("", "the run's folder, which holds the link", is_set_by_launcher=True)

    def check(self) -> None:
        load_emulator(self.protocol)
