"""Charts of which features follow which ratings."""

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from affect_teleop.models.evaluation.correlations import USEFUL
from affect_teleop.pages.charts import (
    BLUE,
    FAINT,
    GREY,
    INK,
    PALETTE,
    VERMILION,
    chart,
    legend_below,
    shortened,
)

_DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "white", VERMILION])
_MARKERS = "osD^vP"
_ROW_IN = 0.22
_MOST_PEOPLE_AS_MARKS = 3


def people_chart(correlations: pd.DataFrame, state: str) -> Markup:
    """From features × people."""
    description = f"Correlation of each feature with {state}, for each person"
    is_crowded = len(correlations.columns) > _MOST_PEOPLE_AS_MARKS
    return _grid(correlations, description) if is_crowded else _marks(correlations, description)


def states_chart(means: pd.DataFrame) -> Markup:
    """From features × states."""
    return _marks(means, "Correlations of the features with each state, side by side")


def _grid(correlations: pd.DataFrame, description: str) -> Markup:
    values = correlations.to_numpy(dtype=float)
    is_useful = np.abs(values) >= USEFUL
    features, people = values.shape

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        cells = axes.imshow(
            values, _DIVERGING, vmin=-1, vmax=1, aspect="auto", interpolation="none"
        )
        axes.plot(*np.nonzero(is_useful)[::-1], ".", color=INK, markersize=4)
        axes.set_xticks(
            range(people), map(shortened, correlations.columns), rotation=90 * (people > 5)
        )
        axes.set_yticks(range(features), correlations.index)
        axes.set_facecolor(FAINT)
        axes.set_title("Dots mark useful features, counted on the right; grey is unknown")
        axes.grid(visible=False)
        counts = axes.secondary_yaxis("right")
        counts.set_yticks(range(features), [f"{count} of {people}" for count in is_useful.sum(1)])
        figure.colorbar(cells, label="Correlation", aspect=40, ticks=[-1, -USEFUL, 0, USEFUL, 1])

    return chart(draw, description, height_in=1.2 + _ROW_IN * features)


def _marks(correlations: pd.DataFrame, description: str) -> Markup:
    """The first column sets the order."""
    ordered = correlations.sort_values(correlations.columns[0], na_position="first").iloc[
        :, : len(PALETTE)
    ]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for name, marker in zip(ordered, _MARKERS, strict=False):
            axes.plot(ordered[name].to_numpy(), range(len(ordered)), marker, label=shortened(name))
        for mark in (-USEFUL, USEFUL):
            axes.axvline(mark, color=GREY, linewidth=0.8, linestyle="--")
        axes.set_yticks(range(len(ordered)), ordered.index)
        axes.set(
            xlim=(-1.02, 1.02),
            ylim=(-0.7, len(ordered) - 0.3),
            xlabel="Correlation",
        )
        legend_below(axes)

    return chart(draw, description, height_in=1.2 + _ROW_IN * len(ordered))
