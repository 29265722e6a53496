"""What the panels say about the state, apart from how it is drawn."""

import math
from dataclasses import dataclass

from affect_teleop import palette
from affect_teleop.console.state import ConsoleState
from affect_teleop.palette import Colour
from affect_teleop.status import RobotStatus
from affect_teleop.ui.canvas import clock, sentence

BEHAVIOR_COLOURS = {
    "follow": palette.BLUE,
    "announce": palette.SKY,
    "slow": palette.AMBER,
    "stop": palette.RED,
}
SYMBOLS = {"follow": "▶", "announce": "♪", "slow": "▼", "stop": "■"}
_DEVICES = {"gamepad": "gamepad", "keys": "keyboard", "joy": "joy topic", "script": "script"}
_GO_ON = "Let go of the controls, then press Enter or the gamepad's A."
_RESET = "Let go of the controls, then hold Enter or the gamepad's A for 2 s."


@dataclass(frozen=True)
class Headline:
    title: str
    colour: Colour
    reason: str = ""
    advice: str = ""


@dataclass(frozen=True)
class Fact:
    name: str
    value: str
    is_fault: bool = False


def headline(state: ConsoleState, now_s: float, *, is_experimenter: bool) -> Headline:
    """The participant learns only what they must act on, in the same words in every condition."""
    status, robot = state.behavior.fresh(now_s), state.robot.fresh(now_s)
    if status is None:
        return Headline("?  NO STATUS", palette.MUTED, "The robot's controller is not reporting.")
    if status.is_estopped:
        return Headline("✕  EMERGENCY STOP", palette.RED, _RESET)
    if state.robot.last and not (robot and robot.is_connected):
        note = robot.note if robot else ""
        return Headline("✕  NO LINK", palette.RED, sentence(note or "the robot is not reporting"))
    is_waiting = status.behavior == "stop" and status.needs_acknowledgement
    advice = _GO_ON if is_waiting else sentence(status.guard)
    if not is_experimenter:
        if status.behavior == "stop":
            return Headline("■  STOPPED", palette.RED, advice)
        return Headline("▶  DRIVING", palette.BLUE, advice)
    title = f"{SYMBOLS.get(status.behavior, '?')}  {status.behavior.upper()}"
    colour = BEHAVIOR_COLOURS.get(status.behavior, palette.MUTED)
    return Headline(title, colour, sentence(status.reason), advice)


def robot_facts(state: ConsoleState, now_s: float) -> list[Fact]:
    robot = state.robot.fresh(now_s)
    if robot is None:
        link = Fact("Link", "no status", is_fault=state.robot.last is not None)
    else:
        value = robot.note or ("connected" if robot.is_connected else "down")
        link = Fact("Link", value, is_fault=bool(robot.note) or not robot.is_connected)
    # The last readings of a robot that has gone say nothing about it now.
    known = robot if robot and robot.is_connected else RobotStatus()
    battery = "unknown" if known.battery_v is None else f"{known.battery_v:.1f} V"
    gripper = [word for word in dict.fromkeys((known.gripper, known.lift)) if word != "unknown"]
    gripper += ["holding a load"] if known.has_load else []
    return [
        _driver(state, now_s),
        link,
        Fact("Battery", battery),
        Fact("Gripper", ", ".join(gripper) or "unknown"),
    ]


def _driver(state: ConsoleState, now_s: float) -> Fact:
    operator = state.operator.fresh(now_s)
    if operator is None:
        return Fact("Driver", "no status", is_fault=state.operator.last is not None)
    device = _DEVICES.get(operator.device, operator.device or "nobody")
    if operator.note:
        return Fact("Driver", operator.note, is_fault=True)
    return Fact("Driver", "script; any driving key takes over" if device == "script" else device)


def estimate_summary(state: ConsoleState, now_s: float) -> tuple[str, str]:
    """The index as a figure, and a line on what lies behind it."""
    index, detail = state.index.fresh(now_s), state.detail.fresh(now_s)
    if index is None:
        silent_s = now_s - state.index.received_s
        return "?", f"No estimate for {silent_s:.0f} s" if state.index.points else "No estimate yet"
    if math.isnan(index):
        return "?", f"Unknown: {detail.reason}" if detail and detail.reason else "Unknown"
    parts = []
    if detail and math.isfinite(detail.confidence):
        parts.append(f"confidence {detail.confidence:.0%}")
    stress = state.stress.fresh(now_s)
    if stress is not None and math.isfinite(stress):
        parts.append(f"stress {stress:.0%}")
    elif state.stress.last is not None:
        parts.append("stress unknown")
    if detail and detail.drivers:
        parts.append(f"led by {detail.drivers}")
    return f"{index:.1f}", " · ".join(parts)


def badges(state: ConsoleState, now_s: float) -> list[tuple[str, Colour]]:
    """Those about the source stay once they were earned, however old."""
    source, detail = state.physiology.last, state.detail.last
    label = source.label if source else detail.source if detail else ""
    candidates = (
        (
            "SYNTHETIC",
            palette.AMBER,
            (source and source.synthetic) or (detail and detail.is_synthetic),
        ),
        ("REPLAY", palette.AMBER, label.lower().startswith("replay")),
        ("NOT ADAPTING", palette.INK, state.behavior.last and not state.behavior.last.adapt),
        # Only a recorded drive has trials.
        ("✕ NOT RECORDING", palette.RED, state.trial.last and not state.is_recording.fresh(now_s)),
    )
    return [(text, colour) for text, colour, applies in candidates if applies]


def trial_summary(state: ConsoleState, now_s: float, *, is_experimenter: bool) -> str:
    trial = state.trial.fresh(now_s)
    if trial is None:
        return "Trial: no status" if state.trial.last else ""
    number = f"Trial {trial.trial}" + (f" of {trial.trial_count}" if trial.trial_count else "")
    if trial.is_running:
        parts = [number, "" if trial.left_s is None else f"{clock(trial.left_s)} left"]
    else:
        parts = [f"{number} is over" if trial.trial else "No trial yet"]
    if is_experimenter:
        parts = [trial.person, trial.condition, *parts, trial.note]
    return " · ".join(filter(None, parts))
