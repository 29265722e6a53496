import pytest

from affect_teleop.robots import arduino
from affect_teleop.simulator.arduino import ArduinoEmulator
from affect_teleop.simulator.pioneer import PioneerEmulator


@pytest.fixture
def quick_boot(monkeypatch):
    """Shortens the robots' start, and the Arduino driver's wait for it."""
    monkeypatch.setattr(ArduinoEmulator, "BOOT_S", 0.05)
    monkeypatch.setattr(PioneerEmulator, "BOOT_S", 0.05)
    monkeypatch.setattr(arduino, "_BOOT_S", 0.25)
