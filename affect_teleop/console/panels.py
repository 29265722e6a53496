"""The console's header, and its cards of words and traces."""

from affect_teleop.console import wording
from affect_teleop.console.state import ConsoleState
from affect_teleop.ui import theme, widgets
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import CENTRE, RIGHT, Canvas
from affect_teleop.ui.traces_view import draw_traces


def draw_header(
    canvas: Canvas, box: Box, state: ConsoleState, now_s: float, *, is_experimenter: bool
) -> None:
    width = canvas.text("affect_teleop", box, 19, bold=True)
    box = box.cut_left(width, gap=24)[1]
    if is_experimenter:
        for text, colour in wording.badges(state, now_s):
            box = widgets.badge(canvas, box, text, colour)
    canvas.text(wording.trial_summary(state, now_s, is_experimenter=is_experimenter), box, 16)


def draw_behavior(
    canvas: Canvas, box: Box, state: ConsoleState, now_s: float, *, is_experimenter: bool
) -> None:
    status = state.behavior.fresh(now_s)
    headline = wording.headline(state, now_s, is_experimenter=is_experimenter)
    inside = widgets.card(canvas, box).inset(0, 4)
    title, inside = inside.cut_top(50, gap=6)
    canvas.fill(title, headline.colour, radius=6)
    title, ink = title.inset(14, 0), theme.ink_on(headline.colour)
    canvas.text(headline.title, title, 23, ink, bold=True)
    if is_experimenter and status:
        if status.stop_in_s is not None and not status.is_estopped:
            canvas.text(f"stops in {status.stop_in_s:.0f} s", title, 18, ink, align=RIGHT)
        row, inside = inside.cut_bottom(18, gap=2)
        label, bar = row.cut_left(150, gap=8)
        canvas.text(f"Speed allowed {status.speed_share:.0%}", label, 13, theme.MUTED)
        widgets.meter(canvas, bar.inset(0, 5), status.speed_share, headline.colour)
    if headline.advice:
        row, inside = inside.cut_bottom(38)
        canvas.text(headline.advice, row, 13, bold=True)
    canvas.text(headline.reason, inside, 15)


def draw_caption(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    """Beside the world, never over it, where it could hide the robot."""
    if caption := state.caption.fresh(now_s):
        canvas.fill(box, theme.INK, radius=8)
        canvas.text(f"“{caption}”", box.inset(12, 0), 15, theme.CARD, align=CENTRE)
    else:
        earlier = state.caption.last
        hint = f"Said earlier: “{earlier}”" if earlier else "What the robot says appears here"
        canvas.text(hint, widgets.card(canvas, box), 13, theme.MUTED, align=CENTRE)


def draw_robot(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    inside = widgets.card(canvas, box, "Robot", state.robot.last.name if state.robot.last else "")
    facts = wording.robot_facts(state, now_s)
    for row, fact in zip(inside.rows(len(facts)), facts, strict=True):
        name, value = row.cut_left(70)
        canvas.text(fact.name, name, 13, theme.MUTED)
        if fact.is_fault:
            canvas.text(f"✕ {fact.value}", value, 13, theme.RED)
        else:
            canvas.text(fact.value, value, 13)


def draw_signals(canvas: Canvas, box: Box, state: ConsoleState, now_s: float) -> None:
    source, quality = state.physiology.last, state.quality.fresh(now_s)
    inside = widgets.card(canvas, box, "Signals", source.label if source else "")
    judged = {**state.own_faults, **(quality.faults if quality else {})}
    faults = state.traces.faults(judged | (source.faults if source else {}), now_s)
    shown = {name: fault for name, fault in faults.items() if not _is_idle_movement(name, fault)}
    draw_traces(canvas, inside, state.traces, shown)


def _is_idle_movement(channel: str, fault: str | None) -> bool:
    """Three rows that no model uses would crowd out the others."""
    return channel.startswith("acc_") and fault is None
