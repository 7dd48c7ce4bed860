"""What the tree methods share: one learner for each fold and outcome, stored as plain arrays."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from shadowprice.data.dataset import arm_means
from shadowprice.progress import Progress
from shadowprice.training.loop import Trace
from shadowprice.training.trees import on_a_grid
from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.model import Blueprint
from shadowprice.uplift.core.paper_trainer import PlainModel
from shadowprice.uplift.core.splits import N_FOLDS

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class FoldRows:
    """One fold's rows for one outcome; `is_held` marks those to stop on."""

    features: np.ndarray
    arm: np.ndarray
    outcome: np.ndarray
    is_held: np.ndarray
    n_arms: int
    seed: int
    weight: np.ndarray | None = None

    def weight_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weight is None else self.weight[rows]


class TreeLearner(Protocol):
    def fit(self, sample: FoldRows) -> Arrays: ...

    def restore(self, arrays: Arrays, n_arms: int) -> Callable[[np.ndarray], np.ndarray]:
        """A function from features to the outcome under every offer, as offers × rows."""


class TreeModel(PlainModel):
    def __init__(self, learner: TreeLearner, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self._learner = learner
        self._n_arms = len(blueprint.offers)
        self._predictors: dict[tuple[int, int], Callable[[np.ndarray], np.ndarray]] = {}

    def adopt(self, fold: int, outcome: int, arrays: Arrays) -> None:
        for name, values in arrays.items():
            self.register_buffer(f"trees {fold} {outcome} {name}", torch.tensor(values))
        predict, shift = self._learner.restore(arrays, self._n_arms), arrays.get("shift", 0)
        self._predictors[fold, outcome] = lambda features: predict(features) + shift

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        """The trees' sizes are known only from what was saved."""
        saved: dict[tuple[int, int], Arrays] = {}
        for key, values in state_dict.items():
            if key.startswith("trees "):
                _, fold, outcome, name = key.split(" ", 3)
                saved.setdefault((int(fold), int(outcome)), {})[name] = values.numpy()
        for place, arrays in saved.items():
            self.adopt(*place, arrays)
        return super().load_state_dict(state_dict, strict, assign)

    def raw(self, features: Tensor) -> Tensor:
        outcomes = np.zeros((N_FOLDS, 2, self._n_arms, len(features)), np.float32)
        for place, predictor in self._predictors.items():
            outcomes[place] = predictor(features.numpy())
        return torch.from_numpy(outcomes)


def _shortfall(learner: TreeLearner, arrays: Arrays, sample: FoldRows) -> np.ndarray:
    """Small leaves set the heavy rows apart, which leaves each offer's mean partly unweighted."""
    predicted = learner.restore(arrays, sample.n_arms)(sample.features).mean(1)
    seen = arm_means(sample.outcome, sample.arm, sample.n_arms, sample.weight)
    return (seen - predicted)[:, None]


def fit_trees(learner: TreeLearner, context: FitContext) -> MethodResult:
    started = time.perf_counter()
    study, seed = context.study, context.settings.seed
    tables, masks = [], []
    if context.settings.learn_from != "log":
        tables.append(study.experiment)
        masks.append(context.splits.by_fold(is_log=False))
    if context.settings.learn_from != "experiment":
        tables.append(context.log)
        masks.append(context.splits.by_fold(is_log=True))
    features = on_a_grid(np.concatenate([table.features for table in tables]))
    arm = np.concatenate([table.arm for table in tables])
    outcomes = [np.concatenate([table.revenue for table in tables])]
    if any(offer.price is None for offer in study.offers):
        outcomes.append(np.concatenate([table.cost for table in tables]))
    train = torch.cat([x.train for x in masks], 1).numpy()
    held = torch.cat([x.validate for x in masks], 1).numpy()
    weight = None if context.settings.learn_from == "log" else study.weight
    if weight is not None:
        weight = np.r_[weight, np.ones(len(arm) - len(weight))]

    model = TreeModel(learner, context.blueprint)
    n_arms = len(study.offers)
    for fold, rows in enumerate(train | held):
        for outcome, values in enumerate(outcomes):
            speed = fold * len(arm) / (time.perf_counter() - started)
            context.report(Progress("Training", (fold + outcome / 2) / N_FOLDS, speed, "CPU"))
            own = None if weight is None else weight[rows]
            sample = FoldRows(
                features[rows], arm[rows], values[rows], held[fold, rows], n_arms, seed, own
            )
            arrays = learner.fit(sample)
            if weight is not None and context.settings.learn_from == "experiment":
                arrays = arrays | {"shift": _shortfall(learner, arrays, sample)}
            model.adopt(fold, outcome, arrays)
    trace = Trace(len(arm), len(arm), time.perf_counter() - started)
    return MethodResult(model.match_costs(study, context.splits.fold), {"Training": trace})
