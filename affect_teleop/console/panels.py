"""Draws the console's panels of text, and the prompts and help that appear over the world."""

from affect_teleop import palette
from affect_teleop.console import wording
from affect_teleop.console.interaction import Interaction
from affect_teleop.console.state import ConsoleState
from affect_teleop.ui import widgets
from affect_teleop.ui.canvas import CENTRE, RIGHT, Box, Canvas
from affect_teleop.ui.traces import draw_traces

_FOOTER_KEYS = [
    ("↑ ↓ ← →", "hold to drive"),
    ("Enter", "go on"),
    ("Space", "emergency stop"),
    ("Q E", "grip, release"),
    ("R F", "raise, lower"),
    ("H", "help"),
]
_FOOTER_TRIAL_KEYS = [("F2 F3", "start, end trial")]
# Each row of the help has an action, its keys, and its gamepad controls.
_DRIVING_HELP = [
    ("Drive", "hold arrows or W A S D", "left stick, holding LB"),
    ("Go on after a stop", "Enter", "A"),
    ("Emergency stop", "Space or Esc", "B"),
    ("Clear it", "hold Enter for 2 s", "hold A for 2 s"),
    ("Grip, release", "Q, E", "X, Y"),
    ("Raise, lower", "R, F", "pad up, down"),
]
_TRIAL_HELP = [
    ("Start, end a trial", "F2, F3", ""),
    ("Ask for ratings now", "F4", ""),
    ("Marker, typed note", "M, N", ""),
]


def draw_header(
    canvas: Canvas, box: Box, state: ConsoleState, now_s: float, *, is_experimenter: bool
) -> None:
    """Draw the title, the trial, and the badges that warn of an unusual run."""
    width = canvas.text("affect_teleop", box, 19, bold=True)
    _, box = box.cut_left(width, gap=24)
    if is_experimenter:
        for text, colour in wording.badges(state, now_s):
            box = widgets.badge(canvas, box, text, colour)
    canvas.text(wording.trial_summary(state, now_s, is_experimenter=is_experimenter), box, 16)


def draw_behavior(
    canvas: Canvas, box: Box, state: ConsoleState, now_s: float, *, is_experimenter: bool
) -> None:
    """Draw what the robot is doing and why, and how to go on."""
    status = state.behavior.fresh(now_s)
    headline = wording.headline(state, now_s, is_experimenter=is_experimenter)
    inside = widgets.card(canvas, box).inset(0, 4)
    title, inside = inside.cut_top(50, gap=6)
    canvas.fill(title, headline.colour, radius=6)
    title = title.inset(14, 0)
    ink = palette.ink_on(headline.colour)
    canvas.text(headline.title, title, 23, ink, bold=True)
    if is_experimenter and status:
        if status.stop_in_s is not None and not status.is_estopped:
            canvas.text(f"stops in {status.stop_in_s:.0f} s", title, 18, ink, align=RIGHT)
        row, inside = inside.cut_bottom(18, gap=2)
        label, bar = row.cut_left(150, gap=8)
        canvas.text(f"Speed allowed {status.speed_share:.0%}", label, 13, palette.MUTED)
        widgets.meter(canvas, bar.inset(0, 5), status.speed_share, headline.colour)
    if headline.advice:
        row, inside = inside.cut_bottom(38)
        canvas.text(headline.advice, row, 13, bold=True)
    canvas.text(headline.reason, inside, 15)


def draw_caption(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    """Draw the robot's last sentence. It has its own strip, so that it never hides the robot."""
    if caption := state.caption.fresh(now_s):
        canvas.fill(box, palette.INK, radius=8)
        canvas.text(f"“{caption}”", box.inset(12, 0), 15, palette.CARD, align=CENTRE)
    else:
        earlier = state.caption.last
        hint = f"Said earlier: “{earlier}”" if earlier else "What the robot says appears here"
        canvas.text(hint, widgets.card(canvas, box), 13, palette.MUTED, align=CENTRE)


def draw_robot(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    """Draw who is driving, the link, the battery and the gripper."""
    inside = widgets.card(canvas, box, "Robot", state.robot.last.name if state.robot.last else "")
    facts = wording.robot_facts(state, now_s)
    for row, fact in zip(inside.rows(len(facts)), facts, strict=True):
        name, value = row.cut_left(70)
        canvas.text(fact.name, name, 13, palette.MUTED)
        if fact.is_problem:
            canvas.text(f"✕ {fact.value}", value, 13, palette.RED)
        else:
            canvas.text(fact.value, value, 13)


def draw_signals(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    """Draw each channel's trace and quality."""
    source = state.physiology.last
    inside = widgets.card(canvas, box, "Signals", source.label if source else "")
    checked = dict(state.own_quality)
    if quality := state.quality.fresh(now_s):
        checked |= quality.faults
    if source:
        checked |= source.faults
    # The three rows of an accelerometer that no model uses would crowd out the others.
    shown = {
        channel: reason
        for channel, reason in state.traces.reasons(checked, now_s).items()
        if reason is not None or not channel.startswith("acc_")
    }
    draw_traces(canvas, inside, state.traces, shown)


def draw_footer(
    canvas: Canvas,
    box: Box,
    state: ConsoleState,
    now_s: float,
    *,
    interaction: Interaction,
    do_keys_drive: bool,
) -> None:
    """Draw the note that is being typed, or the keys, or else why the keys do not work."""
    if interaction.note is not None:
        hint, field = box.cut_right(330)
        canvas.text(f"Note: {interaction.note[-80:]}▏", field, 15)
        widgets.key_help(canvas, hint, [("Enter", "save"), ("Esc", "emergency stop")])
    elif not do_keys_drive:
        text = "In this run the keys neither drive nor stop the robot"
        canvas.text(text, box, 14, palette.MUTED, align=CENTRE)
    elif state.operator.fresh(now_s) is None:
        text = "✕ Nothing is listening to the keys or the gamepad"
        canvas.text(text, box, 14, palette.RED, bold=True, align=CENTRE)
    elif not interaction.is_focused:
        text = "Click this window to use its keys, the emergency stop included"
        canvas.text(text, box, 14, bold=True, align=CENTRE)
    else:
        trial_keys = _FOOTER_TRIAL_KEYS if interaction.runs_trials else []
        widgets.key_help(canvas, box, _FOOTER_KEYS + trial_keys)


def draw_overlays(
    canvas: Canvas, box: Box, state: ConsoleState, interaction: Interaction, now_s: float
) -> None:
    """Draw the baseline's prompt, and a rating prompt or the help, over the world."""
    source = state.physiology.fresh(now_s)
    trial = state.trial.last
    if source and source.prompt:
        strip, _ = box.inset(24, 40).cut_top(64)
        widgets.banner(canvas, strip, source.prompt, palette.BLUE, 19)
    if interaction.rating or interaction.is_help_shown:
        canvas.fill(box, palette.RULE, radius=8)
    if interaction.rating and trial:
        heading = f"The robot waits while you answer · {len(trial.questions)} to go"
        interaction.rating.draw(canvas, box, heading)
    elif interaction.is_help_shown:
        _draw_help(canvas, box, _DRIVING_HELP + (_TRIAL_HELP if interaction.runs_trials else []))


def _draw_help(canvas: Canvas, area: Box, entries: list[tuple[str, str, str]]) -> None:
    box = Box.around(area.centre, 720, 50 + 30 * (len(entries) + 1))
    inside = widgets.card(canvas, box, "Controls", "H closes this")
    table = [("", "Keyboard", "Gamepad, as shipped"), *entries]
    for number, (row, entry) in enumerate(zip(inside.rows(len(table)), table, strict=True)):
        for cell, text in zip(row.columns(3), entry, strict=True):
            canvas.text(text, cell, 15, bold=number == 0)
        if number:
            canvas.stroke(row.at(0, 0), row.at(1, 0), palette.PAGE)
