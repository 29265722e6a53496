"""Decision trees as plain arrays, which can be stored as JSON and run without scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affect_teleop.models.stored import FAR, expect, finite_array, indices, rounded
from affect_teleop.signals.recording import Floats

Indices = NDArray[np.intp]

MAX_DEPTH = 64


@dataclass(frozen=True)
class Tree:
    """The nodes of one tree or several, with an item for each node in every array.

    Children come after their parent, and the children of a leaf are 0.
    """

    feature: Indices  # the column that the node asks about
    threshold: Floats  # values up to it go left
    missing_left: Indices  # 1 where a missing value goes left
    left: Indices
    right: Indices
    value: Floats  # nodes × outputs

    @classmethod
    def from_sklearn(cls, grown: Any, value: Floats, digits: int = 5) -> "Tree":
        """Convert the `tree_` of a fitted scikit-learn tree, and give its nodes these values."""
        is_split = grown.children_left > 0
        # scikit-learn splits missing values from all others at infinity.
        threshold = np.minimum(grown.threshold, FAR)
        return cls(
            grown.feature * is_split,
            rounded(np.where(is_split, threshold, 0), digits),
            grown.missing_go_to_left.astype(np.intp) * is_split,
            grown.children_left * is_split,
            grown.children_right * is_split,
            np.round(value, digits),
        )

    @classmethod
    def joined(cls, trees: Sequence["Tree"]) -> "Tree":
        """All these trees in one set of arrays."""
        sizes = [len(tree.left) for tree in trees]
        offsets = np.repeat(np.cumsum([0, *sizes[:-1]]), sizes)
        names = [field.name for field in fields(cls)]
        arrays = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in names}
        for side in ("left", "right"):
            arrays[side] += np.where(arrays[side] > 0, offsets, 0)
        return cls(**arrays)

    @cached_property
    def roots(self) -> Indices:
        children = np.concatenate([self.left, self.right])
        return np.setdiff1d(np.arange(len(self.left)), children[children > 0])

    def generations(self) -> Iterator[Indices]:
        """The nodes that split, one depth after the other."""
        nodes = self.roots
        while len(nodes := nodes[self.left[nodes] > 0]):
            yield nodes
            nodes = np.concatenate([self.left[nodes], self.right[nodes]])

    def leaves(self, columns: Floats) -> Indices:
        """The leaf at which each row of `columns` ends in each tree, as rows × trees."""
        nodes = np.tile(self.roots, (len(columns), 1))
        # Indexing flat arrays is faster than indexing by row and column.
        flat = columns.ravel()
        row_starts = np.arange(len(columns))[:, None] * columns.shape[1]
        has_gaps = np.isnan(columns).any()
        for _ in range(self._depth):
            asked = flat[row_starts + self.feature[nodes]]
            goes_left = asked <= self.threshold[nodes]
            if has_gaps:
                goes_left |= np.isnan(asked) & (self.missing_left[nodes] > 0)
            nodes = self._right_and_left[2 * nodes + goes_left]
        return nodes

    def contributions(self, outputs: Floats, feature_of_column: Indices, count: int) -> Floats:
        """For each node, how far each of `count` features moved the output on the way to it.

        `outputs` has a number for each node. A node's contributions sum to its own output less
        that of its root.
        """
        moved = np.zeros((len(self.left), count))
        for nodes in self.generations():
            features = feature_of_column[self.feature[nodes]]
            for children in (self.left[nodes], self.right[nodes]):
                moved[children] = moved[nodes]
                moved[children, features] += outputs[children] - outputs[nodes]
        return moved

    def cut_at(self, is_leaf: NDArray[np.bool_]) -> "Tree":
        """The tree in which these nodes are leaves, without everything below them."""
        is_kept = np.ones(len(self.left), dtype=bool)
        for nodes in self.generations():
            keeps_children = is_kept[nodes] & ~is_leaf[nodes]
            is_kept[self.left[nodes]] = keeps_children
            is_kept[self.right[nodes]] = keeps_children
        renumbered = np.cumsum(is_kept) - 1

        def of_kept_splits(array: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(np.where(is_leaf, 0, array)[is_kept])

        return Tree(
            of_kept_splits(self.feature),
            of_kept_splits(self.threshold),
            of_kept_splits(self.missing_left),
            of_kept_splits(renumbered[self.left]),
            of_kept_splits(renumbered[self.right]),
            self.value[is_kept],
        )

    def to_json(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name).ravel().tolist() for field in fields(self)}

    @classmethod
    def from_json(cls, state: dict[str, Any], column_count: int, output_count: int) -> "Tree":
        count = len(state["left"])
        tree = cls(
            indices(state["feature"], count, column_count),
            finite_array(state["threshold"], count),
            indices(state["missing_left"], count, 2),
            indices(state["left"], count, count),
            indices(state["right"], count, count),
            finite_array(state["value"], count, output_count),
        )
        splits = np.flatnonzero(tree.left + tree.right)
        children = np.array([tree.left[splits], tree.right[splits]])
        is_tree = (children > splits).all() and len(np.unique(children)) == children.size
        expect(count and is_tree, "its branches do not form trees")
        expect(tree._depth <= MAX_DEPTH, f"a tree is deeper than {MAX_DEPTH}")
        return tree

    @cached_property
    def _depth(self) -> int:
        """Counting stops past the limit, so that a damaged file cannot take long."""
        return len(list(islice(self.generations(), MAX_DEPTH + 1)))

    @cached_property
    def _right_and_left(self) -> Indices:
        """Each node's right child and then its left one. A leaf leads to itself."""
        children = np.column_stack([self.right, self.left])
        return np.where(children > 0, children, np.arange(len(children))[:, None]).ravel()
