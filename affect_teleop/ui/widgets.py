"""Small parts that screens are made of."""

from collections.abc import Iterable

from affect_teleop.ui import theme
from affect_teleop.ui.box import Box
from affect_teleop.ui.canvas import CENTRE, RIGHT, Canvas
from affect_teleop.ui.theme import Colour

KeyHelp = tuple[str, str]  # the keys, with spaces between them, and what they do


def card(canvas: Canvas, box: Box, title: str = "", aside: str = "") -> Box:
    """A white panel. Gives the room inside it."""
    canvas.fill(box, theme.CARD, radius=8)
    canvas.outline(box, theme.RULE, radius=8)
    inside = box.inset(14, 10)
    if not title:
        return inside
    heading, inside = inside.cut_top(20, gap=6)
    width = canvas.text(title.upper(), heading, 12, theme.MUTED, bold=True)
    canvas.text(aside, heading.cut_left(width, gap=16)[1], 13, theme.MUTED, align=RIGHT)
    return inside


def badge(canvas: Canvas, row: Box, text: str, colour: Colour) -> Box:
    """A filled label at the right end of the row. Gives what is left of the row."""
    width = min(canvas.text_width(text, 13, bold=True) + 20, row.width)
    place, rest = row.cut_right(width, gap=8)
    canvas.fill(Box.around(place.centre, width, 26), colour, radius=5)
    label = Box.around(place.centre, width - 16, 20)
    canvas.text(text, label, 13, theme.ink_on(colour), bold=True, align=CENTRE)
    return rest


def banner(canvas: Canvas, box: Box, text: str, colour: Colour, size: float = 17) -> None:
    """A message on a fill that is no wider than it needs."""
    width = min(canvas.text_width(text, size) + 40, box.width)
    place = Box.around(box.centre, width, box.height)
    canvas.fill(place, colour, radius=8)
    canvas.text(text, place.inset(14, 0), size, theme.ink_on(colour), align=CENTRE)


def meter(canvas: Canvas, box: Box, share: float, colour: Colour) -> None:
    canvas.fill(box, theme.RULE, radius=box.height / 2)
    filled = box._replace(width=box.width * min(1.0, share))
    if filled.width >= 1:
        canvas.fill(filled, colour, radius=box.height / 2)


def key_help(canvas: Canvas, row: Box, entries: Iterable[KeyHelp], size: float = 13) -> None:
    """Key caps, each group followed by what it does, centred in the row."""
    pieces = []
    for keys, action in entries:
        pieces += [(key, canvas.text_width(key, size) + size + 3, True) for key in keys.split()]
        pieces.append((action, canvas.text_width(action, size) + 1.6 * size, False))
    row = Box.around(row.centre, sum(width for _, width, _ in pieces), 1.75 * size)
    for text, width, is_key in pieces:
        place, row = row.cut_left(width)
        if is_key:
            cap = place.inset(1.5, 0)
            canvas.fill(cap, theme.CARD, radius=4)
            canvas.outline(cap, theme.FAINT, radius=4)
            canvas.text(text, cap, size, align=CENTRE)
        else:
            canvas.text(text, place.inset(4, 0), size, theme.MUTED)
