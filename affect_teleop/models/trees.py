"""Decision trees as plain arrays, which run without scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.stored import FAR, expect, finite_array, places, rounded
from affect_teleop.signals.recording import Floats

Places = NDArray[np.intp]

DEEPEST = 64


@dataclass(frozen=True)
class Tree:
    """Nodes of one tree or several. Children come after their parent; a leaf's children are 0."""

    feature: Places  # the column that a node asks about
    threshold: Floats  # values up to it go left
    missing_left: Places
    left: Places
    right: Places
    value: Floats  # nodes × outputs

    @classmethod
    def of(cls, grown: Any, value: Floats, digits: int = 5) -> "Tree":
        """From a scikit-learn `tree_`, which splits missing values from all others at infinity."""
        is_split = grown.children_left > 0
        return cls(
            grown.feature * is_split,
            rounded(np.where(is_split, np.minimum(grown.threshold, FAR), 0), digits),
            grown.missing_go_to_left.astype(np.intp) * is_split,
            grown.children_left * is_split,
            grown.children_right * is_split,
            np.round(value, digits),
        )

    @classmethod
    def joined(cls, trees: Sequence["Tree"]) -> "Tree":
        sizes = [len(tree.left) for tree in trees]
        offsets = np.repeat(np.cumsum([0, *sizes[:-1]]), sizes)
        names = [field.name for field in fields(cls)]
        parts = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in names}
        for side in ("left", "right"):
            parts[side] += offsets * (parts[side] > 0)
        return cls(**parts)

    @cached_property
    def roots(self) -> Places:
        children = np.concatenate([self.left, self.right])
        return np.setdiff1d(np.arange(len(self.left)), children[children > 0])

    def generations(self) -> Iterator[Places]:
        """The splitting nodes, depth by depth."""
        nodes = self.roots
        while len(nodes := nodes[self.left[nodes] > 0]):
            yield nodes
            nodes = np.concatenate([self.left[nodes], self.right[nodes]])

    def leaves(self, columns: Floats) -> Places:
        """Where each row ends in each tree."""
        nodes = np.tile(self.roots, (len(columns), 1))
        starts = np.arange(len(columns))[:, None] * columns.shape[1]
        flat, has_gaps = columns.ravel(), np.isnan(columns).any()
        for _ in range(self._depth):
            asked = flat[starts + self.feature[nodes]]
            goes_left = asked <= self.threshold[nodes]
            if has_gaps:
                goes_left |= np.isnan(asked) & (self.missing_left[nodes] > 0)
            nodes = self._next[2 * nodes + goes_left]
        return nodes

    def credits(self, heights: Floats, owners: Places, count: int) -> Floats:
        """Per node, how far the splits of each owner of columns moved the height on the way."""
        moved = np.zeros((len(self.left), count))
        for nodes in self.generations():
            for children in (self.left[nodes], self.right[nodes]):
                moved[children] = moved[nodes]
                moved[children, owners[self.feature[nodes]]] += heights[children] - heights[nodes]
        return moved

    def cut_at(self, is_leaf: NDArray[np.bool_]) -> "Tree":
        """Without everything below these nodes."""
        is_kept = np.ones(len(self.left), dtype=bool)
        for nodes in self.generations():
            is_kept[self.left[nodes]] = is_kept[self.right[nodes]] = (
                is_kept[nodes] & ~is_leaf[nodes]
            )
        renumbered = np.cumsum(is_kept) - 1
        splits = (self.feature, self.threshold, self.missing_left)
        children = (renumbered[self.left], renumbered[self.right])
        parts: list[Any] = [np.where(is_leaf, 0, part)[is_kept] for part in (*splits, *children)]
        parts.append(self.value[is_kept])
        return Tree(*parts)

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name).ravel().tolist() for field in fields(self)}

    @classmethod
    def from_json(cls, state: dict[str, Any], column_count: int, output_count: int) -> "Tree":
        count = len(state["left"])
        tree = cls(
            places(state["feature"], count, column_count),
            finite_array(state["threshold"], count),
            places(state["missing_left"], count, 2),
            places(state["left"], count, count),
            places(state["right"], count, count),
            finite_array(state["value"], count, output_count),
        )
        splits = np.flatnonzero(tree.left + tree.right)
        children = np.array([tree.left[splits], tree.right[splits]])
        is_tree = (children > splits).all() and len(np.unique(children)) == children.size
        expect(count and is_tree, "its branches do not form trees")
        expect(tree._depth <= DEEPEST, f"a tree is deeper than {DEEPEST}")
        return tree

    @cached_property
    def _depth(self) -> int:
        return sum(1 for _ in zip(self.generations(), range(DEEPEST + 1), strict=False))

    @cached_property
    def _next(self) -> Places:
        """Each node's right, then left child. A leaf leads to itself."""
        children = np.column_stack([self.right, self.left])
        return np.where(children > 0, children, np.arange(len(children))[:, None]).ravel()
