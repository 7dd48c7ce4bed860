"""The learners that a good team would use. Boosting stops early, on a fifth of its rows."""

import os
from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV

Predictor = Callable[[pd.DataFrame], np.ndarray]
Learner = Callable[[pd.DataFrame, np.ndarray, np.ndarray], Predictor]

_SETTINGS = {"learning_rate": 0.05, "num_leaves": 31, "min_data_in_leaf": 100, "verbose": -1}
_RESIDUALS: dict[object, np.ndarray] = {}


def _held(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).random(n_rows) < 0.2


def _threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS", -1))


def boost(
    x: pd.DataFrame, y: np.ndarray, objective: str = "l2", weight: np.ndarray | None = None
) -> lightgbm.Booster:
    is_held, weight = _held(len(y)), np.ones(len(y)) if weight is None else weight
    train = lightgbm.Dataset(x[~is_held], y[~is_held], weight=weight[~is_held])
    return lightgbm.train(
        {**_SETTINGS, "objective": objective},
        train,
        num_boost_round=1000,
        valid_sets=[train.create_valid(x[is_held], y[is_held], weight[is_held])],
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


def catboost_s_learner(
    x: pd.DataFrame, arm: np.ndarray, y: np.ndarray, **settings: float
) -> Predictor:
    from catboost import CatBoostRegressor

    categories = [*x.select_dtypes("category")]

    def inputs(x: pd.DataFrame, arm: np.ndarray | int) -> pd.DataFrame:
        return x.assign(**{name: x[name].cat.codes for name in categories}, arm=arm)

    model = CatBoostRegressor(
        **{"iterations": 1000, "depth": 5, "learning_rate": 0.06} | settings,
        cat_features=categories,
        one_hot_max_size=16,
        max_ctr_complexity=1,
        thread_count=_threads(),
        allow_writing_files=False,
    )
    rows, is_held = inputs(x, arm), _held(len(y))
    held = rows[is_held], y[is_held]
    model.fit(rows[~is_held], y[~is_held], eval_set=held, early_stopping_rounds=30, verbose=False)
    arms = range(arm.max() + 1)

    def predict(new: pd.DataFrame) -> np.ndarray:
        rows = inputs(new, 0)
        return np.column_stack([model.predict(rows.assign(arm=j)) for j in arms])

    return predict


def r_learner(x: pd.DataFrame, arm: np.ndarray, y: np.ndarray, effect_of: Learner) -> Predictor:
    """Nie and Wager (2021), each offer against the control, on residuals from two folds."""
    effects = []
    for j in range(1, arm.max() + 1):
        rows = (arm == 0) | (arm == j)
        left = [_residuals(x[rows], values) for values in (1.0 * (arm[rows] == j), y[rows])]
        effects.append(effect_of(x[rows], *left))
    level = y[arm == 0].mean()
    return lambda new: level + np.c_[np.zeros(len(new)), *(effect(new) for effect in effects)]


def _residuals(x: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """The R-learners and the forest all want the same ones."""
    key = x.shape, y.tobytes()
    if key not in _RESIDUALS:
        left, is_even = y.copy(), np.arange(len(y)) % 2 == 0
        for rows in (is_even, ~is_even):
            left[rows] -= boost(x[~rows], y[~rows]).predict(x[rows])
        _RESIDUALS[key] = left
    return _RESIDUALS[key]


def boosted_effect(x: pd.DataFrame, given: np.ndarray, y: np.ndarray) -> Predictor:
    given = np.where(np.abs(given) < 1e-3, 1e-3, given)
    return boost(x, y / given, weight=given**2).predict


def _as_numbers(x: pd.DataFrame) -> Callable[[pd.DataFrame], np.ndarray]:
    """Standardised, with a flag for each level."""
    flags = pd.get_dummies(x, dtype="float32")
    mean, spread = flags.mean(), flags.std().clip(lower=1e-6)
    return lambda new: ((pd.get_dummies(new) - mean) / spread).fillna(0).to_numpy("float32")


def lasso_effect(x: pd.DataFrame, given: np.ndarray, y: np.ndarray) -> Predictor:
    numbers, given = _as_numbers(x), np.where(np.abs(given) < 1e-3, 1e-3, given)
    model = LassoCV(alphas=20, cv=3, eps=0.01, tol=1e-3)
    model.fit(numbers(x).astype(float), y / given, sample_weight=given**2)
    return lambda new: model.predict(numbers(new))


def forest_effect(x: pd.DataFrame, given: np.ndarray, y: np.ndarray) -> Predictor:
    from econml.grf import CausalForest

    numbers = _as_numbers(x)
    forest = CausalForest(
        min_samples_leaf=20,
        max_samples=min(int(0.45 * len(y)), 8_000),
        max_features=0.33,
        inference=False,
        n_jobs=_threads(),
        random_state=0,
    )
    forest.fit(numbers(x), given, y)
    return lambda new: forest.predict(numbers(new))[:, 0]


LEARNERS: dict[str, Learner] = {
    "LightGBM S, Poisson": partial(s_learner, objective="poisson"),
    "LightGBM S": partial(s_learner, objective="l2"),
    "LightGBM X": x_learner,
    "LightGBM R": partial(r_learner, effect_of=boosted_effect),
    "lasso R": partial(r_learner, effect_of=lasso_effect),
    "causal forest": partial(r_learner, effect_of=forest_effect),
    "CatBoost S": catboost_s_learner,
}


def fit_peer(
    learner: Learner, experiment: pd.DataFrame, log: pd.DataFrame | None = None
) -> Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]:
    """Model revenue and cost. Fixed prices are taken as known, as Shadowprice takes them.

    With a log, the learner is told which rows are the experiment's, and predicts for such rows.
    """
    table = experiment
    if log is not None:
        table = pd.concat([experiment.assign(is_random=1), log.assign(is_random=0)])
    x = table.drop(columns=["offer", "revenue", "cost"])
    x = x.astype(dict.fromkeys(x.select_dtypes("str"), "category"))
    arm = np.unique(table["offer"], return_inverse=True)[1]
    paid = table["cost"].groupby(arm)
    is_fixed = (paid.nunique() == 1).to_numpy()
    prices = paid.mean().to_numpy()
    revenue = learner(x, arm, table["revenue"].to_numpy(float))
    cost = None if is_fixed.all() else learner(x, arm, table["cost"].to_numpy(float))

    def predict(audience: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        new = audience.assign(is_random=1)[x.columns]
        for name, known in x.select_dtypes("category").items():
            new[name] = new[name].astype("category").cat.set_categories(known.cat.categories)
        modelled = cost(new) if cost else np.zeros((len(new), len(prices)))
        return revenue(new), np.where(is_fixed, prices, np.maximum(modelled, 0.01 * prices))

    return predict
