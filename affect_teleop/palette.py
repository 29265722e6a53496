"""The colours of the windows, the plots and the HTML reports.

The hues are based on Okabe and Ito's, which colour-blind readers can tell apart. Green and red are
darker than theirs, so that they can be read as text on white. No colour carries a meaning alone.
"""

Colour = tuple[int, int, int]

PAGE: Colour = (238, 240, 243)
CARD: Colour = (255, 255, 255)
RULE: Colour = (214, 219, 225)
INK: Colour = (27, 33, 42)
MUTED: Colour = (92, 102, 115)
FAINT: Colour = (165, 173, 183)

BLUE: Colour = (0, 114, 178)
SKY: Colour = (86, 180, 233)
GREEN: Colour = (0, 135, 98)
AMBER: Colour = (230, 159, 0)
RED: Colour = (190, 66, 0)
PURPLE: Colour = (204, 121, 167)


def as_hex(colour: Colour) -> str:
    """The colour as CSS and Matplotlib write it."""
    return f"#{bytes(colour).hex()}"


def tint(colour: Colour, strength: float) -> Colour:
    """The colour thinned with white: 0 is white, and 1 is the colour itself."""
    red, green, blue = (round(255 - (255 - part) * strength) for part in colour)
    return red, green, blue


def ink_on(colour: Colour) -> Colour:
    """The text colour that is legible on this fill."""
    red, green, blue = colour
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 140 else CARD
