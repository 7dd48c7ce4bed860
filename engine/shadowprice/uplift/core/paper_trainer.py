"""What the published methods share: the paper's network, its tables, and how it is trained.

Each fold has one member, which holds out a share of its rows to stop on.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.notices import Notice
from shadowprice.training.device import mixed_precision
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import Task, Traces, UpperLevel
from shadowprice.training.loss_terms import LossTerms
from shadowprice.training.schedule import Schedule
from shadowprice.training.scoring import score_rows
from shadowprice.training.towers import Tower, columns
from shadowprice.uplift.core.context import FitContext, MethodResult, Source
from shadowprice.uplift.core.losses import factual_loss
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.networks import PAPER_WIDTHS, Output, PaperNetwork
from shadowprice.uplift.core.outcomes import OutcomeScale, Rows
from shadowprice.uplift.core.splits import N_FOLDS

# A batch of rows, and each member's mask of them.
BatchLoss = Callable[[Rows, Tensor], LossTerms]

_STEPS = 700
_LEARNING_RATE = 0.003
_PENALTY = 0.004
_LEAST_COST = 0.05
_HEAD_WIDTH = 16


class PlainModel(UpliftModel):
    """A published method's predictions, with its costs matched to the experiment's.

    `raw` and `forward` are in the user's units. Without the matching, a biased log or a cost
    predicted below zero would break the budget.
    """

    cost_floor: Tensor
    cost_gain: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.units.fix_prices(blueprint.offers)
        n_arms = len(blueprint.offers)
        self.register_buffer("cost_floor", torch.full((n_arms, 1), -torch.inf))
        self.register_buffer("cost_gain", torch.ones(N_FOLDS, n_arms, 1))

    def raw(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, features: Tensor) -> Tensor:
        revenue, cost = self.raw(features).unbind(1)
        return torch.stack([revenue, self.cost_gain * cost.maximum(self.cost_floor)], 1)

    def match_costs(self, study: Study, fold: Tensor) -> "PlainModel":
        rows, n_arms = study.experiment, len(study.offers)
        is_positive = [
            x.price is None and rows.cost[rows.arm == j].min() >= 0
            for j, x in enumerate(study.offers)
        ]
        if not any(is_positive):
            return self
        # An offer that nobody happened to redeem is not free.
        least = np.array([abs(x.price_if_redeemed or 0) for x in study.offers]) / len(rows)
        floor = _LEAST_COST * np.maximum(arm_means(rows.cost, rows.arm, n_arms), least)
        self.cost_floor[:, 0] = torch.tensor(np.where(is_positive, floor, -np.inf))
        features = torch.from_numpy(rows.features).to(fold.device)
        costs = score_rows(lambda chunk: self(chunk)[:, 1], features).cpu().numpy()
        weight = study.weight
        for index, is_open in enumerate(fold.cpu().numpy() != np.arange(N_FOLDS)[:, None]):
            arm, own = rows.arm[is_open], None if weight is None else weight[is_open]
            predicted = costs[index, rows.arm, np.arange(len(rows))]
            seen, guessed = (
                arm_means(x[is_open], arm, n_arms, own) for x in (rows.cost, predicted)
            )
            gain = np.maximum(seen, least) / np.where(is_positive, guessed, 1)
            self.cost_gain[index, :, 0] = torch.tensor(np.where(is_positive, gain, 1))
        return self


class HeadedNetwork(PaperNetwork):
    """CFR's network: a representation of unit length, and a small head for each offer."""

    def __init__(self, n_inputs: int, n_arms: int, n_members: int) -> None:
        super().__init__(n_inputs, n_arms, n_members)
        *widths, width = PAPER_WIDTHS
        self.tower = Tower(n_members, (n_inputs, *widths), width)
        self.heads = nn.ModuleList(Tower(n_members, (width, _HEAD_WIDTH), 2) for _ in range(n_arms))

    def forward(self, features: Tensor) -> Output:
        with mixed_precision(features.device):
            hidden = nn.functional.normalize(self.tower(columns(features))[0], dim=1)
            # A tower's first weights are drawn for inputs that are each of about unit size.
            inputs = hidden * PAPER_WIDTHS[-1] ** 0.5
            scores = torch.stack([head(inputs)[0] for head in self.heads], 2)
        return Output(scores, hidden)


class NetworkModel(PlainModel):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self._shape = blueprint.encoder.width, len(blueprint.offers), N_FOLDS
        self.network = PaperNetwork(*self._shape)
        self.network_units = OutcomeScale(blueprint.links, len(blueprint.offers))

    def raw(self, features: Tensor) -> Tensor:
        return self.network_units.restore(self.network(features).scores)

    def use_heads(self) -> PaperNetwork:
        self.network = HeadedNetwork(*self._shape).to(self.device)
        return self.network

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        """The saved weights say which network it is: a `cfr-*` run from 0.2.0 has no heads."""
        if any(key.startswith("network.heads.") for key in state_dict):
            self.use_heads()
        return super().load_state_dict(state_dict, strict, assign)


class PaperTrainer:
    """Trains a `network` of the paper's shape, on tables in the experiment's standard units.

    It gathers its stages' `traces` and the method's `notices` for the result.
    """

    def __init__(self, context: FitContext, kind: type[NetworkModel] = NetworkModel) -> None:
        self.context = context
        self.n_arms = len(context.study.offers)
        self.traces: Traces = {}
        self.notices: list[Notice] = []
        self.model = kind(context.blueprint).to(context.device)
        self.network = self.model.network
        self.model.network_units = context.units(context.study.experiment)
        self.experiment = self.table("experiment")

    def table(self, name: str | None = None) -> Source:
        """The experiment, the log or both; by default, what the user chose to learn from."""
        context = self.context
        name = name or context.settings.learn_from
        if name == "both":
            return self.experiment + self.table("log")
        dataset = context.log if name == "log" else context.study.experiment
        rows = Rows.of(dataset, self.model.network_units, context.device, is_large=name == "log")
        rows = rows if name == "log" else rows.weighted(context.study.weight)
        return Source(rows, context.splits.by_fold(is_log=name == "log"))

    def new_network(self) -> PaperNetwork:
        network = PaperNetwork(self.context.study.encoder.width, self.n_arms, N_FOLDS)
        return network.to(self.context.device)

    def schedule(self, source: Source) -> Schedule:
        schedule = self.context.schedule(source, _LEARNING_RATE, patience=2)
        return schedule.lasting(_STEPS, len(source.rows), least_epochs=3)

    def penalty(self, source: Source, network: PaperNetwork) -> Tensor:
        return _PENALTY * source.penalty_weight * network.size()

    def warm_up(
        self,
        stage: str,
        network: PaperNetwork,
        source: Source,
        loss: BatchLoss | None = None,
        validate: Callable[[PaperNetwork], Tensor] | None = None,
    ) -> PaperNetwork:
        """A stage before the method proper; by default, plain supervised learning."""
        task = self._task(stage, [network], source, loss or supervised(network), validate)
        self.traces = self.context.run_stage(task, self.traces)
        return network

    def train(
        self,
        source: Source,
        loss: BatchLoss,
        *auxiliaries: nn.Module,
        validate: Callable[[PaperNetwork], Tensor] | None = None,
        upper: UpperLevel | None = None,
    ) -> MethodResult:
        """The method proper. `auxiliaries` learn from the same loss, and are then thrown away."""
        task = self._task("Training", [self.network, *auxiliaries], source, loss, validate)
        schedule = task.schedule.exactly(self.context.settings.epochs)
        task = replace(task, schedule=schedule, upper=upper or task.upper)
        self.traces = self.context.run_stage(task, self.traces)
        return self.finish()

    def finish(self) -> MethodResult:
        model = self.model.match_costs(self.context.study, self.context.splits.fold)
        return MethodResult(model, self.traces, self.notices)

    def _task(
        self,
        stage: str,
        parts: list[nn.Module],
        source: Source,
        loss: BatchLoss,
        validate: Callable[[PaperNetwork], Tensor] | None,
    ) -> Task[nn.ModuleList]:
        """The first of `parts` is the one that is validated."""
        networks = [part for part in parts if isinstance(part, PaperNetwork)]
        score = validate or source.validator()

        def penalised(rows: Tensor) -> LossTerms:
            penalty = reduce(torch.add, (self.penalty(source, network) for network in networks))
            return loss(source.rows.take(rows), source.masks.train[:, rows]) | {"penalty": penalty}

        return Task(
            stage,
            nn.ModuleList(parts).to(self.context.device),
            penalised,
            lambda together: score(cast(PaperNetwork, together[0])),
            len(source.rows),
            self.schedule(source),
        )


def supervised(network: PaperNetwork) -> BatchLoss:
    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        errors = factual_loss(network(rows.features).scores, rows)
        return {"prediction": weighted_mean(errors, mask)}

    return loss
