"""The top of a pruned tree, as boxes and branches."""

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from affect_teleop.models.cart.method import TreePredictor
from affect_teleop.pages.charts import BLUE, FAINT, GREY, chart

_DEPTH = 3


def tree_chart(predictor: TreePredictor) -> Markup:
    depth = min(_DEPTH, len(list(predictor.tree.generations())))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set(xlim=(0, 1), ylim=(depth + 0.3, -0.4))
        axes.set_axis_off()
        _draw_node(axes, predictor, node=0, x=0.5, depth=0)

    return chart(draw, "The first splits of the pruned tree", height_in=0.8 + 1.0 * depth)


def _draw_node(axes: Axes, predictor: TreePredictor, node: int, x: float, depth: int) -> None:
    tree = predictor.tree
    is_leaf = not tree.left[node]
    text = f"{tree.value[node, 0]:.2f}" + ("" if is_leaf else "\nsplits further")
    if not is_leaf and depth < _DEPTH:
        column = predictor.columns[tree.feature[node]].replace(" over", "\nover")
        text = f"{column} ≤ {tree.threshold[node]:.3g}"
        for answer, child, side in (("yes", tree.left[node], -1), ("no", tree.right[node], 1)):
            child_x = x + side / 2 ** (depth + 2)
            axes.plot([x, child_x], [depth, depth + 1], color=GREY, linewidth=1)
            _label(axes, (x + child_x) / 2, depth + 0.5, answer, fill="white", edge="none")
            _draw_node(axes, predictor, child, child_x, depth + 1)
    _label(axes, x, depth, text, fill=FAINT if is_leaf else "white", edge=GREY if is_leaf else BLUE)


def _label(axes: Axes, x: float, y: float, text: str, *, fill: str, edge: str) -> None:
    box = {"boxstyle": "round,pad=0.5", "facecolor": fill, "edgecolor": edge}
    axes.text(x, y, text, ha="center", va="center", bbox=box)
