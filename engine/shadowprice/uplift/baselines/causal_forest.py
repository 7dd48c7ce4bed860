"""TSM-CF: EconML's causal forest (Athey et al., 2019). It is saved as plain arrays."""

from typing import Any

import numpy as np

from shadowprice.errors import InputError
from shadowprice.training.trees import import_lightgbm
from shadowprice.uplift.baselines.boosting import SETTINGS, Predictor, boost, booster_of
from shadowprice.uplift.baselines.trees import Arrays, FoldRows

# In each fold, because `compare` and `evaluate` score a row by its own fold's forest alone.
_TREES = 200


class CausalForest:
    def fit(self, sample: FoldRows) -> Arrays:
        if np.bincount(sample.arm, minlength=sample.n_arms).min() < 10:
            raise InputError("'tsm-cf' needs every offer in its data. Use --learn-from both.")
        level = boost(sample, sample.arm == 0, sample.features, sample.outcome)
        return {"level": level, **forest_arrays(self.estimate(sample))}

    def estimate(self, sample: FoldRows) -> Any:
        lightgbm = import_lightgbm()
        from econml.dml import CausalForestDML

        # 0 heeds OMP_NUM_THREADS. By default it takes every core, and crawls on a busy machine.
        nuisance: dict[str, Any] = {**SETTINGS, "random_state": sample.seed, "n_jobs": 0}
        return CausalForestDML(
            model_y=lightgbm.LGBMRegressor(n_estimators=60, **nuisance),
            model_t=lightgbm.LGBMClassifier(n_estimators=20, **nuisance),
            discrete_treatment=True,
            n_estimators=_TREES,
            # An honest tree grows on under a quarter of the rows, so few rows need small leaves.
            min_samples_leaf=int(np.clip(len(sample.arm) // 40, 10, 100)),
            max_features=0.3,
            inference=False,
            cv=2,
            random_state=sample.seed,
        ).fit(
            sample.outcome,
            sample.arm,
            X=sample.features,
            sample_weight=sample.weight,
            inference=None,
        )

    def restore(self, arrays: Arrays, n_arms: int) -> Predictor:
        level = booster_of(arrays["level"])
        return lambda x: level(x) + np.r_[np.zeros((1, len(x))), forest_effects(arrays, x).T]


def forest_arrays(estimator: Any) -> Arrays:
    """All the trees' nodes in one list. A leaf's children are itself."""
    trees = [tree.tree_ for tree in estimator.model_cate.estimators_[0].estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.c_[tree.children_left, tree.children_right]
        children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
    nodes = {
        name: np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("feature", "threshold", "jac", "precond")
    }
    return {"roots": roots, "children": np.concatenate(children), **nodes}


def forest_effects(arrays: Arrays, features: np.ndarray) -> np.ndarray:
    """Solve each row's moment equation, averaged over its leaves, for the effects."""
    rows = np.arange(len(features))[:, None]
    node = np.tile(arrays["roots"], (len(features), 1))
    for _ in range(len(arrays["children"])):
        goes_right = features[rows, arrays["feature"][node].clip(0)] > arrays["threshold"][node]
        last, node = node, arrays["children"][node, goes_right.astype(int)]
        if (node == last).all():
            break
    moment = arrays["precond"][node].mean(1)[..., None]
    jacobian = arrays["jac"][node].mean(1).reshape(len(features), moment.shape[1], -1)
    # The last unknown is the local intercept. The ridge only guards against an exact singularity.
    return np.linalg.solve(jacobian + 1e-10 * np.eye(moment.shape[1]), moment)[:, :-1, 0]
