"""The launch arguments, as `affect-teleop run` and `ros2 launch` both take them."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from affect_teleop.errors import UserError, require, suggest
from affect_teleop.robots.catalog import DRIVERS
from affect_teleop.simulator.settings import EMULATORS

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_ROS_NAME = r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*"
_PATHS = ("recording", "model", "stress_model", "record", "config", "study", "plan", "sensor")


def _argument(default: Any, summary: str, *choices: str) -> Any:
    return field(default=default, metadata={"summary": summary, "choices": choices})


@dataclass(frozen=True)
class Arguments:
    """A node whose settings have a field of the same name is given the value."""

    source: str = _argument(
        "",
        "where physiology comes from (default: replay with a recording, else synthetic)",
        *("synthetic", "replay", "lsl", "serial", "topics", "none"),
    )
    recording: str = _argument("", "a file or folder to replay")
    speed: float = _argument(1.0, "how fast to replay")
    baseline: str = _argument("", "the resting stretch, A:B in seconds")
    model: str = _argument("", "a model file, or the bundled starter or synthetic")
    stress_model: str = _argument("", "a second model, whose estimates go to `stress`")
    robot: str = _argument("sim", "what is driven", "sim", *DRIVERS, "none")
    port: str = _argument("", "the robot's serial device or pyserial URL")
    joystick: str = _argument("gamepad", "where commands come from", "gamepad", "topic", "none")
    adapt: bool = _argument(True, "false estimates and records, but does not act on it")
    console: bool = _argument(True, "open the window, where there is a display")
    speech: bool = _argument(True, "play the sentences aloud")
    stamped: bool = _argument(False, "true makes the velocity topics TwistStamped")
    record: str = _argument("", "a new folder to record the drive in")
    config: str = _argument("", "a parameter file like config/teleop.yaml")
    namespace: str = _argument("", "a ROS namespace (default: sim on the simulator, else /)")
    remap: tuple[str, ...] = _argument((), "topics to rename, as scan=/base/scan,cmd_vel=/drive")
    network: str = _argument("local", "local stays on this machine", "local", "lan")
    side: str = _argument("both", "the nodes to start on this host", "both", "operator", "robot")
    protocol: str = _argument("pioneer", "what the simulator speaks", *EMULATORS)
    scripted_driver: bool = _argument(
        True, "a script drives the simulator until you take over; in a study only if asked"
    )
    sensor: str = _argument("", "a preset from config/sensors, or the path of one")
    sensor_host: str = _argument("", "another computer that sends LSL streams")
    stream: str = _argument("", "which LSL stream, where several match")
    channels: tuple[str, ...] = _argument((), "what feeds our channels, as eda=GSR,ecg=II")
    units: tuple[str, ...] = _argument((), "units that the source does not say, as eda=kOhm")
    rate: float = _argument(0.0, "the sampling rate in Hz, where the source does not say")
    sensor_port: str = _argument("", "the serial sensor's device")
    sensor_baud: int = _argument(115200, "the serial sensor's baud rate")
    synthetic_channels: str = _argument("wearable", "what is simulated", "wearable", "laboratory")
    person: str = _argument("", "the operator's pseudonym")
    study: str = _argument("", "a study's folder: drive on this person's model, and record there")
    condition: str = _argument("", "the condition's name, kept with the drive and its ratings")
    plan: str = _argument("", "a YAML file of trials, like config/plans/example.yaml")
    first_trial: int = _argument(0, "the plan's trial to begin with (default: the next one due)")
    participant_window: bool = _argument(False, "open a second window, which hides the estimate")
    reuse_baseline: bool = _argument(
        True, "take this person's baseline of today; in a recorded drive only if asked"
    )
    rest_s: float = _argument(
        0.0, "the length of a guided baseline (default: what the model needs)"
    )

    def __post_init__(self) -> None:
        for name, argument in ARGUMENTS.items():
            value, choices = getattr(self, name), argument.metadata["choices"]
            if choices and value != argument.default and value not in choices:
                raise UserError(f"{name} cannot be {value!r}: {suggest(value, choices)}")
        require(
            bool(re.fullmatch(f"/?({_ROS_NAME}/?)?", self.namespace, re.ASCII)),
            f"namespace {self.namespace!r} is no ROS name: start with a letter, and use "
            "only letters, digits and underscores",
        )
        for rule in self.remap:
            require(
                bool(re.fullmatch(f"/?{_ROS_NAME}=/?{_ROS_NAME}", rule, re.ASCII)),
                f"cannot remap {rule!r}: write FROM=TO, as in scan=/base/scan",
            )
        require(
            self.side == "both" or self.network == "lan",
            f"side:={self.side} has to reach the other host: add network:=lan",
        )
        require(
            not self.port or self.robot in DRIVERS,
            f"robot:={self.robot} has no port: add robot:={' or '.join(DRIVERS)}",
        )
        require(bool(self.person or not self.study), "say who drives in the study: add person:=ID")
        for name in ("condition", "plan"):
            require(
                self.is_recorded or not getattr(self, name),
                f"{name} belongs to a recorded drive: add study:=DIR or record:=DIR",
            )

    @property
    def is_recorded(self) -> bool:
        return bool(self.record or self.study)

    @property
    def has_script(self) -> bool:
        return self.scripted_driver and self.robot == "sim" and self.joystick == "gamepad"

    @property
    def remappings(self) -> list[tuple[str, str]]:
        return [rule.partition("=")[::2] for rule in self.remap]


ARGUMENTS = {each.name: each for each in fields(Arguments)}
DEMO_ARGUMENTS = {"robot": "sim", "source": "synthetic"}


def describe(name: str) -> str:
    argument = ARGUMENTS[name]
    choices = " | ".join(argument.metadata["choices"])
    default = f" (default: {str(argument.default).lower()})" if argument.default else ""
    return f"{argument.metadata['summary']}{f': {choices}' if choices else ''}{default}"


def split_words(words: Iterable[str]) -> dict[str, str]:
    """`name:=value` words; a later one wins, as with `ros2 launch`."""
    texts = {}
    for word in words:
        name, separator, text = word.partition(":=")
        require(bool(name and separator), f"cannot read {word!r}: write arguments as name:=value")
        texts[name] = text
    return texts


def parse_texts(texts: Mapping[str, str]) -> dict[str, Any]:
    """Typed values for the arguments that were given. Empty text is not given."""
    for name in texts:
        if name not in ARGUMENTS:
            raise UserError(f"there is no argument {name}: {suggest(name, ARGUMENTS)}")
    return {name: _parse(name, text.strip()) for name, text in texts.items() if text.strip()}


def _parse(name: str, text: str) -> Any:
    argument = ARGUMENTS[name]
    kind: Any = type(argument.default)
    if kind is bool:
        require(text.lower() in _TRUTH, f"{name} must be true or false, not {text!r}")
        return _TRUTH[text.lower()]
    if kind is tuple:
        return [item.strip() for item in text.split(",")]
    if kind is str:
        if name in _PATHS:
            return os.path.expanduser(text)  # a shell leaves ~ alone after :=
        return text.lower() if argument.metadata["choices"] else text
    try:
        return kind(text)
    except ValueError:
        raise UserError(f"{name} must be a number like {argument.default}, not {text!r}") from None
