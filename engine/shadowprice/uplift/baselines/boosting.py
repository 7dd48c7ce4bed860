"""LightGBM S-, T- and X-learners (Künzel et al., 2019). Boosters are stored as LightGBM's text."""

from collections.abc import Callable

import numpy as np

from shadowprice.data.coarsening import LEAST_ROWS
from shadowprice.training import trees
from shadowprice.uplift.baselines.trees import Arrays, FoldRows

Predictor = Callable[[np.ndarray], np.ndarray]

SETTINGS = {"learning_rate": 0.1, "num_leaves": 12, "feature_fraction": 0.7, **trees.SETTINGS}
_MIN_ROWS = 20


def boost(
    sample: FoldRows, rows: np.ndarray, features: np.ndarray, outcome: np.ndarray, loss: str = "l2"
) -> np.ndarray:
    """Fit on some of the sample's rows, stop early, and return the model's text as bytes."""
    lightgbm = trees.import_lightgbm()
    if (rows & ~sample.is_held).sum() < _MIN_ROWS:  # An offer that a log hardly gave.
        rows = np.ones_like(rows)
        outcome = np.full_like(outcome, outcome.mean())
    is_used, is_held = rows & ~sample.is_held, rows & sample.is_held
    is_held = is_held if is_held.any() else is_used
    least = int(np.clip(is_used.sum() // 50, 10, 100))
    train = lightgbm.Dataset(features[is_used], outcome[is_used], weight=sample.weight_of(is_used))
    held = train.create_valid(features[is_held], outcome[is_held], sample.weight_of(is_held))
    booster = lightgbm.train(
        {**SETTINGS, "objective": loss, "seed": sample.seed, "min_data_in_leaf": least},
        train,
        num_boost_round=400,
        valid_sets=[held],
        callbacks=[lightgbm.early_stopping(15, verbose=False)],
    )
    return np.frombuffer(booster.model_to_string().encode(), np.uint8)


def booster_of(text: np.ndarray) -> Predictor:
    booster = trees.import_lightgbm().Booster(model_str=text.tobytes().decode())
    return lambda features: np.asarray(booster.predict(features, **trees.THREADS))


def _with_offer(features: np.ndarray, arm: np.ndarray, n_arms: int) -> np.ndarray:
    return np.c_[features, arm != 0, arm[:, None] == np.arange(1, n_arms)]


class SLearner:
    """One model, with the offer among its inputs. Counts and amounts get a Poisson loss."""

    def fit(self, sample: FoldRows) -> Arrays:
        inputs = _with_offer(sample.features, sample.arm, sample.n_arms)
        floor = sample.outcome.min(keepdims=True)
        n_at_floor, n_rows = (sample.outcome == floor).sum(), len(sample.outcome)
        loss = "poisson" if max(0.01 * n_rows, LEAST_ROWS) < n_at_floor < n_rows else "l2"
        if loss == "l2":
            floor = np.zeros_like(floor)  # It would be one customer's value.
        model = boost(sample, sample.arm >= 0, inputs, sample.outcome - floor, loss)
        return {"all": model, "floor": floor}

    def restore(self, arrays: Arrays, n_arms: int) -> Predictor:
        model = booster_of(arrays["all"])

        def predict(x: np.ndarray) -> np.ndarray:
            each = [model(_with_offer(x, np.full(len(x), arm), n_arms)) for arm in range(n_arms)]
            return arrays["floor"] + np.array(each)

        return predict


class TLearner:
    """One model for each offer."""

    def fit(self, sample: FoldRows) -> Arrays:
        return {
            f"level {arm}": boost(sample, sample.arm == arm, sample.features, sample.outcome)
            for arm in range(sample.n_arms)
        }

    def restore(self, arrays: Arrays, n_arms: int) -> Predictor:
        models = [booster_of(arrays[f"level {arm}"]) for arm in range(n_arms)]
        return lambda x: np.array([model(x) for model in models])


class XLearner:
    """Models of each offer's imputed effects, on its own rows and the control's, then blended."""

    def fit(self, sample: FoldRows) -> Arrays:
        x, y = sample.features, sample.outcome
        is_control = sample.arm == 0
        levels = TLearner().fit(sample)
        guessed = TLearner().restore(levels, sample.n_arms)(x)
        counts = np.bincount(sample.arm, minlength=sample.n_arms)
        arrays = {"level 0": levels["level 0"], "share": counts / (counts + counts[0]).clip(1)}
        for arm in range(1, sample.n_arms):
            arrays[f"treated {arm}"] = boost(sample, sample.arm == arm, x, y - guessed[0])
            arrays[f"control {arm}"] = boost(sample, is_control, x, guessed[arm] - y)
        return arrays

    def restore(self, arrays: Arrays, n_arms: int) -> Predictor:
        level = booster_of(arrays["level 0"])
        blends = [
            (
                arrays["share"][arm],
                booster_of(arrays[f"treated {arm}"]),
                booster_of(arrays[f"control {arm}"]),
            )
            for arm in range(1, n_arms)
        ]

        def predict(x: np.ndarray) -> np.ndarray:
            effects = [
                (1 - share) * treated(x) + share * control(x) for share, treated, control in blends
            ]
            return level(x) + np.array([np.zeros(len(x)), *effects])

        return predict
