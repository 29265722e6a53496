"""The simulator's parameters."""

from dataclasses import dataclass

from affect_teleop.errors import require, suggest

# Each `protocol` value, and its subclass of `emulator.Emulator` as pkgutil.resolve_name takes it.
EMULATORS = {
    "pioneer": "affect_teleop.simulator.pioneer:PioneerEmulator",
    "arduino": "affect_teleop.simulator.arduino:ArduinoEmulator",
}

# What the bridge must be told about the emulated robots, as a user would about a real one.
BRIDGE_PARAMETERS = {"arduino.ticks_per_m": 2000.0, "arduino.track_m": 0.36}


@dataclass(frozen=True)
class SimulatorSettings:
    protocol: str = "pioneer"  # which robot is emulated
    port: str = ""  # where to put the link to its pseudo-terminal
    scripted_driver: bool = False  # fetch cans until a person takes over

    def __post_init__(self) -> None:
        require(
            self.protocol in EMULATORS,
            f"there is no protocol {self.protocol}: {suggest(self.protocol, EMULATORS)}",
        )
