"""What the published methods share: the paper's network, its tables, and how it is trained.

Each fold has one member, which holds out a share of its rows to stop on.
"""

from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from shadowprice.data.dataset import Study, arm_means
from shadowprice.training.loop import Schedule
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.losses import factual_loss, masked_mean
from shadowprice.uplift.model import Blueprint, UpliftModel
from shadowprice.uplift.networks import PaperNetwork
from shadowprice.uplift.outcomes import Rows, Units
from shadowprice.uplift.splits import N_FOLDS
from shadowprice.uplift.workbench import Source, Workbench

BatchLoss = Callable[[Rows, Tensor], Tensor]

_STEPS, _LEARNING_RATE, _PENALTY = 700, 0.003, 0.004
_LEAST_COST = 0.05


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
        for index, is_open in enumerate(fold.cpu().numpy() != np.arange(N_FOLDS)[:, None]):
            arm, predicted = rows.arm[is_open], costs[index, rows.arm, np.arange(len(rows))]
            seen, guessed = (arm_means(x[is_open], arm, n_arms) for x in (rows.cost, predicted))
            gain = np.maximum(seen, least) / np.where(is_positive, guessed, 1)
            self.cost_gain[index, :, 0] = torch.tensor(np.where(is_positive, gain, 1))
        return self


class NetworkModel(PlainModel):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.network = PaperNetwork(blueprint.encoder.width, len(blueprint.offers), N_FOLDS)
        self.network_units = Units(blueprint.links, len(blueprint.offers))

    def raw(self, features: Tensor) -> Tensor:
        return self.network_units.restore(self.network(features).scores)


class Lab:
    """A workbench with the tables laid out, both in the experiment's standard units."""

    def __init__(self, bench: Workbench, kind: type[NetworkModel] = NetworkModel) -> None:
        self.bench, self.n_arms = bench, len(bench.study.offers)
        self.model = kind(bench.blueprint).to(bench.device)
        self.network = self.model.network
        self.model.network_units = bench.units(bench.study.experiment)
        self.experiment = self.table("experiment")

    def table(self, name: str | None = None) -> Source:
        """The experiment, the log or both; by default, what the user chose to learn from."""
        bench, name = self.bench, name or self.bench.settings.learn_from
        if name == "both":
            return self.experiment + self.table("log")
        dataset = bench.log if name == "log" else bench.study.experiment
        rows = Rows.of(dataset, self.model.network_units, bench.device)
        return Source(rows, bench.splits.by_fold(is_log=name == "log"))

    def new_network(self) -> PaperNetwork:
        return PaperNetwork(self.bench.study.encoder.width, self.n_arms, N_FOLDS).to(
            self.bench.device
        )

    def schedule(self, source: Source) -> Schedule:
        return Schedule.of_steps(
            len(source.rows), _STEPS, _LEARNING_RATE, patience=2, least_epochs=3
        )

    def penalty(self, source: Source, network: PaperNetwork) -> Tensor:
        return _PENALTY * source.penalty_weight() * network.size()

    def warm_up(
        self,
        stage: str,
        network: PaperNetwork,
        source: Source,
        loss: BatchLoss | None = None,
        validate: Callable[[PaperNetwork], Tensor] | None = None,
    ) -> PaperNetwork:
        """A stage before the method proper; by default, plain supervised learning."""
        self._fit(
            stage,
            [network],
            source,
            loss or supervised(network),
            validate or source.validator(),
            None,
        )
        return network

    def train(
        self,
        source: Source,
        loss: BatchLoss,
        *helpers: nn.Module,
        validate: Callable[[PaperNetwork], Tensor] | None = None,
    ) -> UpliftModel:
        """The method proper. `helpers` learn from the same loss, and are then thrown away."""
        parts = [self.network, *helpers]
        self._fit(
            "Training",
            parts,
            source,
            loss,
            validate or source.validator(),
            self.bench.settings.epochs,
        )
        return self.finish()

    def finish(self) -> UpliftModel:
        return self.model.match_costs(self.bench.study, self.bench.splits.fold)

    def _fit(
        self,
        stage: str,
        parts: list[nn.Module],
        source: Source,
        loss: BatchLoss,
        validate: Callable[[PaperNetwork], Tensor],
        epochs: int | None,
    ) -> None:
        networks = [part for part in parts if isinstance(part, PaperNetwork)]

        def penalised(rows: Tensor) -> Tensor:
            batch = source.rows.take(rows)
            return loss(batch, source.masks.train[:, rows]) + sum(
                self.penalty(source, x) for x in networks
            )

        together, schedule = (
            nn.ModuleList(parts).to(self.bench.device),
            self.schedule(source).exactly(epochs),
        )
        self.bench.fit(
            stage,
            together,
            penalised,
            lambda x: validate(cast(PaperNetwork, x[0])),
            len(source.rows),
            schedule,
        )


def supervised(network: PaperNetwork) -> BatchLoss:
    return lambda rows, mask: masked_mean(factual_loss(network(rows.features).scores, rows), mask)
