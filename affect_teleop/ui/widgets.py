"""The small parts that screens are made of: cards, badges, banners, meters and key caps."""

from collections.abc import Iterable

from affect_teleop import palette
from affect_teleop.palette import Colour
from affect_teleop.ui.canvas import CENTRE, RIGHT, Box, Canvas

KeyHelp = tuple[str, str]  # the keys, with spaces between them, and what they do


def format_duration(duration_s: float) -> str:
    """The duration in minutes and seconds, as in 1:05."""
    minutes, seconds = divmod(max(0, round(duration_s)), 60)
    return f"{minutes}:{seconds:02}"


def capitalised(text: str) -> str:
    """The text with a capital first letter. Unlike `str.capitalize`, it lowers no other."""
    return text[:1].upper() + text[1:]


def card(canvas: Canvas, box: Box, title: str = "", aside: str = "") -> Box:
    """Draw a white panel with an optional heading, and give the room inside it."""
    canvas.fill(box, palette.CARD, radius=8)
    canvas.outline(box, palette.RULE, radius=8)
    inside = box.inset(14, 10)
    if not title:
        return inside
    heading, inside = inside.cut_top(20, gap=6)
    width = canvas.text(title.upper(), heading, 12, palette.MUTED, bold=True)
    canvas.text(aside, heading.cut_left(width, gap=16)[1], 13, palette.MUTED, align=RIGHT)
    return inside


def badge(canvas: Canvas, row: Box, text: str, colour: Colour) -> Box:
    """Draw a filled label at the right end of a row, and give what is left of the row."""
    width = min(canvas.text_width(text, 13, bold=True) + 20, row.width)
    place, rest = row.cut_right(width, gap=8)
    canvas.fill(Box.around(place.centre, width, 26), colour, radius=5)
    label = Box.around(place.centre, width - 16, 20)
    canvas.text(text, label, 13, palette.ink_on(colour), bold=True, align=CENTRE)
    return rest


def banner(canvas: Canvas, box: Box, text: str, colour: Colour, size: float = 17) -> None:
    """Draw a message in the middle of the box, on a fill that is no wider than it needs."""
    width = min(canvas.text_width(text, size) + 40, box.width)
    place = Box.around(box.centre, width, box.height)
    canvas.fill(place, colour, radius=8)
    canvas.text(text, place.inset(14, 0), size, palette.ink_on(colour), align=CENTRE)


def meter(canvas: Canvas, box: Box, share: float, colour: Colour) -> None:
    """Draw a bar of which this share is filled."""
    canvas.fill(box, palette.RULE, radius=box.height / 2)
    filled = box._replace(width=box.width * min(1.0, share))
    if filled.width >= 1:
        canvas.fill(filled, colour, radius=box.height / 2)


def key_help(canvas: Canvas, row: Box, entries: Iterable[KeyHelp], size: float = 13) -> None:
    """Draw groups of key caps, each followed by what it does, in the middle of a row."""
    pieces = []
    for keys, action in entries:
        pieces += [(key, canvas.text_width(key, size) + size + 3, True) for key in keys.split()]
        pieces.append((action, canvas.text_width(action, size) + 1.6 * size, False))
    row = Box.around(row.centre, sum(width for _, width, _ in pieces), 1.75 * size)
    for text, width, is_key in pieces:
        place, row = row.cut_left(width)
        if is_key:
            cap = place.inset(1.5, 0)
            canvas.fill(cap, palette.CARD, radius=4)
            canvas.outline(cap, palette.FAINT, radius=4)
            canvas.text(text, cap, size, align=CENTRE)
        else:
            canvas.text(text, place.inset(4, 0), size, palette.MUTED)
