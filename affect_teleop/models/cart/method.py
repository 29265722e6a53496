from affect_teleop.models.pruned_tree import TreePredictor as TreePredictor  # MOVED
from affect_teleop.models.pruned_tree_training import FullTree

Grown = FullTree  # MOVED
