"""From the state of every input device to one operator's request."""

import uuid
from dataclasses import dataclass

from affect_teleop.joystick.mapping import BUTTONS, JoystickSettings
from affect_teleop.status import BehaviorStatus, Controls, JoystickMessage, OperatorStatus

SCRIPT = "script"
_SILENT_AFTER_S = 0.25
_HELD_UP_S = 1.0  # a queue of messages, or SDL's of events, covers a shorter pause
_RESET_AFTER_S = 2.0
_LIFT_FROM = 0.5


@dataclass
class _Device:
    controls: Controls
    heard_at_s: float
    is_armed: bool = False
    fault: str = ""
    pressed_at_s: float | None = None  # of acknowledge, until it is released or has reset

    @property
    def is_centred(self) -> bool:
        return not (self.fault or self.controls.forward or self.controls.left)


@dataclass(frozen=True)
class Intent:
    linear_mps: float
    angular_radps: float
    gripper: str  # empty when there is nothing to send
    acknowledges: bool
    resets: bool
    status: OperatorStatus

    @property
    def command(self) -> JoystickMessage:
        motion = {name: value for name, value in vars(self).items() if name != "status"}
        return JoystickMessage(**vars(self.status), **motion)


class Stick:
    """Merges the gamepad, `joy`, the console's keys and the scripted driver."""

    def __init__(self, settings: JoystickSettings) -> None:
        self._settings = settings
        self.start_afresh()
        self._asked_at_s: float | None = None
        self._devices: dict[str, _Device] = {}
        self._driver = ""
        self._loss = "no input device yet"
        self._has_human = False
        self._is_acknowledged = False
        self._is_estop_unconfirmed = False
        self._is_lifting = False
        self._behavior = BehaviorStatus()
        self.heartbeat_s: float | None = None

    def start_afresh(self) -> None:
        """An emergency press may have been missed. The arbiter stops for a new sender."""
        self._sender = uuid.uuid4().hex

    def observe_behavior(self, status: BehaviorStatus) -> None:
        self._behavior = status
        if status.is_estopped:
            self._is_estop_unconfirmed = False

    def observe(self, now_s: float, name: str, controls: Controls, fault: str = "") -> bool:
        """Gives whether the controls have changed."""
        if name == SCRIPT and self._has_human:
            return False
        self._forget_silent(now_s)
        # A button that is down when a device appears was not freshly pressed.
        device = self._devices.setdefault(name, _Device(controls, now_s))
        if controls.acknowledge and not device.controls.acknowledge:
            device.pressed_at_s, self._is_acknowledged = now_s, True
        elif not controls.acknowledge:
            device.pressed_at_s = None
        has_changed = controls != device.controls
        device.controls, device.heard_at_s, device.fault = controls, now_s, fault
        # A press is reported until the arbiter confirms it, so that no lost packet can lose it.
        self._is_estop_unconfirmed |= controls.estop

        device.is_armed = device.is_centred or (device.is_armed and not fault)
        is_touched = any(getattr(controls, button) for button in BUTTONS)
        if name != SCRIPT and (is_touched or (device.is_armed and not device.is_centred)):
            self._has_human = True
            self._devices.pop(SCRIPT, None)
        return has_changed

    def unplug(self, name: str, why: str) -> None:
        if self._devices.pop(name, None) and name == self._driver:
            self._loss = why

    def intent(self, now_s: float) -> Intent:
        """It is asked many times a second, unless this process is frozen."""
        if self._asked_at_s is not None and now_s - self._asked_at_s >= _HELD_UP_S:
            self.start_afresh()
        self._asked_at_s = now_s
        self._forget_silent(now_s)
        device = self._choose_driver()
        is_driving = device is not None and device.is_armed and device.controls.enable
        is_driving = is_driving and not self._is_estop_unconfirmed
        controls = device.controls if device and is_driving else Controls()
        is_centred = all(each.is_centred for each in self._devices.values())
        acknowledges = self._is_acknowledged and (is_centred or self._behavior.behavior != "stop")
        self._is_acknowledged = False
        status = OperatorStatus(
            device=self._driver if device else "",
            is_centred=is_centred,
            is_estop_held=self._is_estop_unconfirmed
            or any(each.controls.estop for each in self._devices.values()),
            note=self._note(),
            heartbeat_s=self.heartbeat_s,
            sender=self._sender,
            max_linear_mps=self._settings.max_linear_mps,
            max_angular_radps=self._settings.max_angular_radps,
        )
        return Intent(
            controls.forward * self._settings.max_linear_mps,
            controls.left * self._settings.max_angular_radps,
            self._gripper_action(controls),
            acknowledges,
            self._take_reset(now_s),
            status,
        )

    def _forget_silent(self, now_s: float) -> None:
        for name, device in list(self._devices.items()):
            if now_s - device.heard_at_s >= _SILENT_AFTER_S:
                remedy = ": it must repeat at 10 Hz or more" if name == "joy" else ""
                self.unplug(name, f"{name} fell silent{remedy}")

    def _choose_driver(self) -> _Device | None:
        """Whoever holds a dead-man's switch, and among several the one who drives already."""
        if self._devices:
            self._driver = max(
                self._devices,
                key=lambda name: (self._devices[name].controls.enable, name == self._driver),
            )
        return self._devices.get(self._driver)

    def _note(self) -> str:
        for name, device in self._devices.items():
            if not device.is_armed:
                return f"{name}: {device.fault or 'centre the stick to arm it'}"
        return "" if self._devices else self._loss

    def _gripper_action(self, controls: Controls) -> str:
        """While the dead-man's switch is held, a tap opens or closes all the way.

        The lift moves only while it is asked to.
        """
        was_lifting, self._is_lifting = self._is_lifting, False
        if controls.open != controls.close:
            return "open" if controls.open else "close"
        if abs(controls.lift) >= _LIFT_FROM:
            self._is_lifting = True
            return "raise" if controls.lift > 0 else "lower"
        return "hold" if was_lifting or not controls.enable else ""

    def _take_reset(self, now_s: float) -> bool:
        for device in self._devices.values():
            if device.pressed_at_s is not None and now_s - device.pressed_at_s >= _RESET_AFTER_S:
                device.pressed_at_s = None
                return True
        return False
