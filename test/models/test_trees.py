"""Our arrays and our pruning against scikit-learn's."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from affect_teleop.models.pruned_tree_training import FullTree, choose_strength
from affect_teleop.models.training.held_out import fold_numbers
from affect_teleop.models.trees import Tree

RANDOM = np.random.default_rng(0)
COLUMNS = RANDOM.normal(size=(300, 4)).round(2)
STEP = 3.0 * (COLUMNS[:, 2] > 0.5)
RATINGS = STEP + RANDOM.normal(size=300)
EVEN = np.ones(300)


def estimate(tree, columns):
    return tree.value[tree.leaves(columns), 0].mean(axis=1)


def test_missing_values_go_the_way_that_was_learned():
    gappy = np.where(RANDOM.random(COLUMNS.shape) < 0.2, np.nan, COLUMNS)
    fitted = DecisionTreeRegressor(max_depth=6, random_state=0).fit(gappy, RATINGS)
    tree = Tree.from_sklearn(fitted.tree_, fitted.tree_.value[:, 0])
    assert estimate(tree, gappy) == pytest.approx(fitted.predict(gappy), abs=1e-5)


@pytest.mark.parametrize("strength", [0.9, 0.02, 0.003, 0.001])
def test_pruning_follows_the_cost_complexity_sequence(strength):
    ours = FullTree.grow(DecisionTreeRegressor, COLUMNS, RATINGS, EVEN).pruned(strength)
    alpha = strength * RATINGS.var()
    theirs = DecisionTreeRegressor(min_samples_leaf=3, random_state=0, ccp_alpha=alpha)
    theirs.fit(COLUMNS, RATINGS)
    assert len(ours.left) == theirs.tree_.node_count
    assert estimate(ours, COLUMNS) == pytest.approx(theirs.predict(COLUMNS), abs=1e-5)


def test_cross_validation_keeps_the_step_and_prunes_the_noise():
    strength, _ = choose_strength(DecisionTreeRegressor, COLUMNS, RATINGS, EVEN, np.arange(300) % 5)
    tree = FullTree.grow(DecisionTreeRegressor, COLUMNS, RATINGS, EVEN).pruned(strength)
    assert (len(tree.left), tree.feature[0]) == (3, 2)


def test_contributions_add_up_to_the_way_from_the_root():
    tree = FullTree.grow(DecisionTreeRegressor, COLUMNS, RATINGS, EVEN).tree
    outputs = tree.value[:, 0]
    contributions = tree.contributions(outputs, np.arange(4), 4)
    assert contributions.sum(axis=1) == pytest.approx(outputs - outputs[0])
    assert np.abs(contributions).mean(axis=0).argmax() == 2


@pytest.mark.parametrize(("person", "folds_of_a"), [(None, 1), ("a", 3)])
def test_folds_never_split_an_epoch_nor_anyone_but_the_models_person(person, folds_of_a):
    epochs = np.arange(16).repeat(5)
    people = np.array(list("abcd")).repeat(20)
    folds = fold_numbers(people, epochs, epochs % 3.0, 3, person)
    assert all(len(set(folds[epochs == epoch])) == 1 for epoch in range(16))
    assert [len(set(folds[people == name])) for name in "abcd"] == [folds_of_a, 1, 1, 1]
