"""The five LightGBM learners that users run today, each stopped early on a fifth of its rows."""

from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
import pandas as pd

Predictor = Callable[[pd.DataFrame], np.ndarray]
Learner = Callable[[pd.DataFrame, np.ndarray, np.ndarray], Predictor]

_SETTINGS = {"learning_rate": 0.05, "num_leaves": 31, "min_data_in_leaf": 100, "verbose": -1}


def boost(x: pd.DataFrame, y: np.ndarray, objective: str = "l2") -> lightgbm.Booster:
    is_held = np.random.default_rng(0).random(len(y)) < 0.2
    train = lightgbm.Dataset(x[~is_held], y[~is_held])
    return lightgbm.train(
        {**_SETTINGS, "objective": objective},
        train,
        num_boost_round=1000,
        valid_sets=[train.create_valid(x[is_held], y[is_held])],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )


def s_learner(x: pd.DataFrame, arm: np.ndarray, y: np.ndarray, objective: str) -> Predictor:
    # Poisson needs outcomes that are not negative.
    model = boost(x.assign(arm=arm), y, objective if y.min() >= 0 else "l2")
    arms = range(arm.max() + 1)
    return lambda new: np.column_stack([model.predict(new.assign(arm=j)) for j in arms])


def x_learner(x: pd.DataFrame, arm: np.ndarray, y: np.ndarray) -> Predictor:
    """Künzel et al. (2019), each offer against the control, blended by the arm shares."""
    levels = [boost(x[arm == j], y[arm == j]) for j in range(arm.max() + 1)]
    control = arm == 0
    effects = []
    for j in range(1, len(levels)):
        treated = arm == j
        on_treated = boost(x[treated], y[treated] - levels[0].predict(x[treated]))
        on_control = boost(x[control], levels[j].predict(x[control]) - y[control])
        effects.append((on_treated, on_control, treated.sum() / (treated | control).sum()))

    def predict(new: pd.DataFrame) -> np.ndarray:
        lifts = [(1 - p) * a.predict(new) + p * b.predict(new) for a, b, p in effects]
        return levels[0].predict(new)[:, None] + np.c_[np.zeros(len(new)), *lifts]

    return predict


# name: (learner, whether it pools the log with the experiment)
PEERS: dict[str, tuple[Learner, bool]] = {
    "S Poisson, experiment": (partial(s_learner, objective="poisson"), False),
    "S Poisson, pooled": (partial(s_learner, objective="poisson"), True),
    "X, experiment": (x_learner, False),
    "X, pooled": (x_learner, True),
    "S squared, pooled": (partial(s_learner, objective="l2"), True),
}


def features(table: pd.DataFrame) -> pd.DataFrame:
    x = table.drop(columns=["offer", "revenue", "cost"], errors="ignore")
    return x.astype({"city": "category", "tier": "category"})


def fit_peer(
    learner: Learner, table: pd.DataFrame
) -> Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]:
    """Model revenue and cost. Fixed prices are taken as known, as Shadowprice takes them."""
    x = features(table)
    arm = np.unique(table["offer"], return_inverse=True)[1]
    paid = table["cost"].groupby(arm)
    is_fixed = (paid.nunique() == 1).to_numpy()
    prices = paid.mean().to_numpy()
    revenue = learner(x, arm, table["revenue"].to_numpy(float))
    cost = None if is_fixed.all() else learner(x, arm, table["cost"].to_numpy(float))

    def predict(audience: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        new = features(audience)
        modelled = cost(new) if cost else np.zeros((len(new), len(prices)))
        return revenue(new), np.where(is_fixed, prices, np.maximum(modelled, 0.01 * prices))

    return predict
