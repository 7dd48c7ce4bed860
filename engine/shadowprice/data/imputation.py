"""Give the experiment's people what only the audience has, such as opt-outs or today's offer."""

from typing import Any

import numpy as np

from shadowprice.data.sampling import generator

_SAMPLE_ROWS = 20_000
_LEAST_IN_A_LEAF = 10
_MOST_LEAVES = 256
_MOST_GROUPS = 128
# This name seeds the draws, so another would change the figures of every saved scenario.
_STREAM = "twins"


def impute_labels(features: np.ndarray, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of `others`, the label of a random person whom a tree cannot tell from them.

    Where the features decide the label, that is the label itself.
    """
    from sklearn.tree import DecisionTreeClassifier  # Slow to import, and seldom needed.

    tree = DecisionTreeClassifier(
        min_samples_leaf=_LEAST_IN_A_LEAF, max_leaf_nodes=_MOST_LEAVES, random_state=0
    )
    return _draw_alike(tree, features, labels, others)


def impute_groups(
    features: np.ndarray, group: np.ndarray, traits: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """The same for groups that have `traits`. Among many groups, a tree can learn only those."""
    if len(traits) <= _MOST_GROUPS:
        return impute_labels(features, group, others)
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(
        min_samples_leaf=_LEAST_IN_A_LEAF, max_leaf_nodes=_MOST_LEAVES, random_state=0
    )
    return _draw_alike(tree, features, group, others, traits[group])


def impute_amounts(
    features: np.ndarray, amounts: np.ndarray, others: np.ndarray, is_decided: bool = False
) -> np.ndarray:
    """The same for rows of amounts. If the features decide them, they are the nearest person's."""
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(random_state=0)
    if not is_decided:
        tree.set_params(min_samples_leaf=_LEAST_IN_A_LEAF, max_leaf_nodes=_MOST_LEAVES)
    return _draw_alike(tree, features, amounts, others)


def _draw_alike(
    tree: Any,
    features: np.ndarray,
    labels: np.ndarray,
    others: np.ndarray,
    targets: np.ndarray | None = None,
) -> np.ndarray:
    rng = generator(_STREAM)
    known = rng.permutation(len(labels))[:_SAMPLE_ROWS]
    targets = labels if targets is None else targets
    leaf = tree.fit(features[known], targets[known]).apply(features[known])
    order = leaf.argsort()
    wanted = tree.apply(others)
    first, last = (leaf[order].searchsorted(wanted, side) for side in ("left", "right"))
    return labels[known[order[rng.integers(first, last)]]]
