"""What appears over the world for a while: prompts and help."""

from affect_teleop.console.interaction import Interaction
from affect_teleop.console.state import ConsoleState
from affect_teleop.ui import theme, widgets
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import Canvas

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


def draw_overlays(
    canvas: Canvas, box: Box, state: ConsoleState, interaction: Interaction, now_s: float
) -> None:
    source, trial = state.physiology.fresh(now_s), state.trial.last
    if source and source.prompt:
        widgets.banner(canvas, box.inset(24, 40).cut_top(64)[0], source.prompt, theme.BLUE, 19)
    if interaction.rating or interaction.is_help_shown:
        canvas.fill(box, theme.RULE, radius=8)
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
            canvas.stroke(row.at(0, 0), row.at(1, 0), theme.PAGE)
