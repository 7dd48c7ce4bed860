"""Cross-fit any model with `fit` and `predict`. Nothing of it is ever stored."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.encoding import Encoder, read_amounts
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.progress import Progress, Reporter
from shadowprice.uplift.core.splits import N_FOLDS

# From inputs to an outcome under every offer: rows × offers.
Predictor = Callable[[Any], np.ndarray]

_OFFER_NAMES = ("treatment", "T", "w", "t")
_LEAST_COST = 0.05


@dataclass(frozen=True)
class CrossFitted:
    """Each fold's predictors, which never saw that fold. With no `cost`, prices are known."""

    encoder: Encoder
    takes_frames: bool
    revenue: list[Predictor]
    cost: list[Predictor]

    @classmethod
    def of(
        cls, learner: Any, study: Study, table: Table, fold: np.ndarray, report: Reporter
    ) -> "CrossFitted":
        """`table` holds the study's rows."""
        _require_model(learner)
        if not study.encoder.features:
            table.refuse("it has no usable feature for the learner.")
        is_pipeline = hasattr(getattr(learner, "estimator", learner), "steps")
        found = cls(study.encoder, is_pipeline, [], [])
        rows, n_arms = study.experiment, len(study.offers)
        inputs, outcome = found._inputs(table), table.numbers(study.roles.revenue)
        level = outcome[rows.arm == 0].mean()
        for held in range(N_FOLDS):
            report(Progress("Fitting your learner", held / N_FOLDS))
            known = fold != held
            arm = rows.arm[known]
            with _naming_faults():
                found.revenue.append(
                    _fit(learner, inputs[known], arm, outcome[known], n_arms, level)
                )
            if any(offer.price is None for offer in study.offers):
                found.cost.append(_fit_costs(rows.features[known], arm, rows.cost[known], n_arms))
        return found

    def predict(self, table: Table, fold: np.ndarray | None = None) -> list[np.ndarray]:
        """Revenue and any cost: by each row's own fold or, for new people, the folds' mean."""
        inputs = self._inputs(table)
        with _naming_faults():
            found = [_pooled(self.revenue, inputs, fold)]
        if not np.isfinite(found[0]).all():
            raise InputError("The learner predicts blanks or infinite values. Check it on its own.")
        if self.cost:
            found.append(_pooled(self.cost, self.encoder.encode(table)[0], fold))
        return found

    def _inputs(self, table: Table) -> Any:
        """Numbers keep their units. A pipeline has its own ways with text and blanks."""
        inputs, columns = self.encoder.encode(table)[0].astype(float), {}
        for feature, at in self.encoder.places():
            if feature.kind == "text":
                labels = table.labels(feature.name)
                spelt = dict(zip(feature.levels, feature.level_names, strict=True))
                names = [
                    spelt.get(x, y) or None for x, y in zip(labels.keys, labels.names, strict=True)
                ]
                columns[feature.name] = np.array(names, object)[labels.codes]
                continue
            values = read_amounts(table, feature.name, feature.kind, self.encoder.time)
            typical = np.interp(0, feature.scores, feature.knots)
            columns[feature.name] = values
            inputs[:, at.start] = np.where(np.isnan(values), typical, values)
        return pd.DataFrame(columns) if self.takes_frames else inputs


def _require_model(learner: Any) -> None:
    can_predict = hasattr(learner, "predict") or hasattr(learner, "effect")
    if isinstance(learner, type) or not (hasattr(learner, "fit") and can_predict):
        raise InputError(
            "`learner` must be a model with `fit`, and `predict` or `effect`, such as "
            "LGBMRegressor(), with its brackets."
        )


def _pooled(predictors: list[Predictor], inputs: Any, fold: np.ndarray | None) -> np.ndarray:
    if fold is None:
        return np.mean([predict(inputs) for predict in predictors], 0)
    parts = [predict(inputs[fold == held]) for held, predict in enumerate(predictors)]
    return np.concatenate(parts)[fold.argsort(kind="stable").argsort()]


def _fit(
    learner: Any, inputs: Any, arm: np.ndarray, outcome: np.ndarray, n_arms: int, level: float = 0
) -> Predictor:
    """A learner of effects sees each offer beside the control, and they are added to the `level`.

    Any other learner sees one offer at a time.
    """
    from sklearn.base import clone

    step, last = learner.steps[-1] if hasattr(learner, "steps") else (None, learner)
    parameters = inspect.signature(last.fit).parameters
    offer_name = next((x for x in _OFFER_NAMES if x in parameters), None)
    if offer_name is None:
        models = [clone(learner, safe=False) for _ in range(n_arms)]
        for offer, model in enumerate(models):
            model.fit(inputs[arm == offer], outcome[arm == offer])
        return lambda x: np.column_stack([_level(model, x) for model in models])

    # Some models were told the control's name.
    control = getattr(last, "control_name", getattr(last, "control", 0))
    names = np.array([control, f"not {control}" if isinstance(control, str) else 1 - control])
    models = [clone(learner, safe=False) for _ in range(1, n_arms)]
    for offer, model in enumerate(models, 1):
        rows = (arm == 0) | (arm == offer)
        given = {
            "Y" if "Y" in parameters and not step else "y": outcome[rows],
            f"{step}__{offer_name}" if step else offer_name: names[(arm[rows] > 0).astype(int)],
        }
        model.fit(X=inputs[rows], **given)
    return lambda x: level + np.column_stack([np.zeros(len(x)), *(_effect(y, x) for y in models)])


def _level(model: Any, inputs: Any) -> np.ndarray:
    """A classifier's expected outcome, and not its likeliest one."""
    if not hasattr(model, "classes_"):
        return _one_a_row(model.predict(inputs), len(inputs))
    if not hasattr(model, "predict_proba"):
        raise InputError("The learner gives only labels. Use a classifier with `predict_proba`.")
    return model.predict_proba(inputs) @ np.asarray(model.classes_, float)


@contextmanager
def _naming_faults() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(
            f"The learner failed: {error}. It is given each offer on its own, or as 1 beside the "
            "control's 0. If that does not suit it, adopt its out-of-fold scores."
        ) from error


def _effect(model: Any, inputs: Any) -> np.ndarray:
    predict = model.effect if hasattr(model, "effect") else model.predict
    return _one_a_row(predict(inputs), len(inputs))


def _one_a_row(predicted: Any, n_rows: int) -> np.ndarray:
    values = np.asarray(predicted, float)
    if values.size != n_rows:
        raise InputError(
            f"The learner predicts {values.size:,} numbers for {n_rows:,} people, and one each is "
            "needed. Score the experiment out of fold yourself, and adopt those scores."
        )
    return values.ravel()


def _fit_costs(features: np.ndarray, arm: np.ndarray, cost: np.ndarray, n_arms: int) -> Predictor:
    """The learner may suit only the outcome, so small trees learn what each offer costs."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    trees = HistGradientBoostingRegressor(
        max_iter=40, max_leaf_nodes=6, min_samples_leaf=50, random_state=0
    )
    predict = _fit(trees, features, arm, cost, n_arms)
    floor = _LEAST_COST * arm_means(cost, arm, n_arms) if cost.min() >= 0 else -np.inf
    return lambda x: np.maximum(predict(x), floor)
