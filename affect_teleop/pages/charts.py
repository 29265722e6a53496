"""Matplotlib charts as inline SVG, in one style that colour-blind readers can tell apart."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PURPLE = "#56b4e9", "#cc79a7"
INK, GREY, FAINT = "#1f2933", "#7b8794", "#e4e7eb"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE)

PAGE_WIDTH_IN = 9.6
_LONGEST_LABEL = 24
_LEGEND_IN = 0.3

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": FAINT,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text can be searched, selected and read aloud
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a person's name is no formula
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


def chart(
    draw: Callable[[Figure], object],
    description: str,
    *,
    height_in: float = 3.0,
    width_in: float = PAGE_WIDTH_IN,
) -> Markup:
    """What `draw` puts on a figure, ready for a template; screen readers get the description."""
    text = io.StringIO()
    # The salt keeps ids the same from run to run, and apart from those of the page's other charts.
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": description}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure = Figure(figsize=(width_in, height_in), layout="constrained")
        draw(figure)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=no_metadata)
    after_tag = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().split("<svg", 1)[1])
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(after_tag)


def legend_below(axes: Axes) -> None:
    """One row under the whole figure, with each of these axes' labels once."""
    handles, labels = axes.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    figure: Any = axes.figure
    figure.legend(entries.values(), entries, loc="lower center", ncols=len(entries))
    # Matplotlib 3.6 has no "outside" location, so the layout is told to leave the room.
    room = _LEGEND_IN / figure.get_figheight()
    figure.get_layout_engine().set(rect=(0, room, 1, 1 - room))


def shortened(label: str) -> str:
    """Users' names can be of any length, and a long one would squeeze the chart out."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"
