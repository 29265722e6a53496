"""Scores a method on people, days or epochs that it never saw.

`evaluate` splits the rated epochs into `folds`, trains a model for each, and computes `metrics` for
its estimates and for those of the trivial `references`. `summary` and `report` present the result.

The protocols are listed here so that the command line can offer them without importing NumPy.
"""

# For each protocol, the fields of an `Epoch` that all the held-out epochs of a fold have in common.
PROTOCOLS = {"person": ("person",), "day": ("person", "day"), "epoch": ("person", "row")}
# The name of the protocol that trains on one labels file and tests on another.
TRANSFER = "transfer"
