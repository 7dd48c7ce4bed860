"""What the tree methods share: one learner for each fold and outcome, stored as plain arrays."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from shadowprice.progress import Progress
from shadowprice.training.loop import Trace
from shadowprice.uplift.core.context import FitContext
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.paper_trainer import PlainModel
from shadowprice.uplift.core.splits import N_FOLDS

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Sample:
    """One fold's rows for one outcome; `is_held` marks those to stop on."""

    features: np.ndarray
    arm: np.ndarray
    outcome: np.ndarray
    is_held: np.ndarray
    n_arms: int
    seed: int


class TreeLearner(Protocol):
    def fit(self, sample: Sample) -> Arrays: ...

    def restore(self, arrays: Arrays, n_arms: int) -> Callable[[np.ndarray], np.ndarray]:
        """A function from features to the outcome under every offer, as offers × rows."""


class TreeModel(PlainModel):
    def __init__(self, learner: TreeLearner, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self._learner, self._n_arms = learner, len(blueprint.offers)
        self._predictors: dict[tuple[int, int], Callable[[np.ndarray], np.ndarray]] = {}

    def adopt(self, fold: int, outcome: int, arrays: Arrays) -> None:
        for name, values in arrays.items():
            self.register_buffer(f"trees {fold} {outcome} {name}", torch.tensor(values))
        self._predictors[fold, outcome] = self._learner.restore(arrays, self._n_arms)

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


def fit_trees(learner: TreeLearner, context: FitContext) -> UpliftModel:
    study, choice, started = context.study, context.settings.learn_from, time.perf_counter()
    is_logged = {"experiment": [False], "log": [True]}.get(str(choice), [False, True])
    tables = [context.log if is_log else study.experiment for is_log in is_logged]
    features, arm, *outcomes = (
        np.concatenate([getattr(table, name) for table in tables])
        for name in ("features", "arm", "revenue", "cost")
    )
    masks = [context.splits.by_fold(is_log) for is_log in is_logged]
    train, held = (
        torch.cat([getattr(x, name) for x in masks], 1).numpy() for name in ("train", "validate")
    )

    model, n_arms = TreeModel(learner, context.blueprint), len(study.offers)
    has_cost_to_learn = any(offer.price is None for offer in study.offers)
    for fold, is_open in enumerate(train | held):
        for outcome, values in enumerate(outcomes[: 1 + has_cost_to_learn]):
            speed = fold * len(arm) / (time.perf_counter() - started)
            context.report(Progress("Training", (fold + outcome / 2) / N_FOLDS, speed, "CPU"))
            model.adopt(
                fold,
                outcome,
                learner.fit(
                    Sample(
                        features[is_open],
                        arm[is_open],
                        values[is_open],
                        held[fold, is_open],
                        n_arms,
                        context.settings.seed,
                    )
                ),
            )
    context.traces["Training"] = Trace(len(arm), len(arm), time.perf_counter() - started)
    return model.match_costs(study, context.splits.fold)
