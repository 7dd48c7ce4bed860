"""What a method has to hand while it trains, and the record that it leaves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from shadowprice.data.dataset import Dataset, Study
from shadowprice.data.notices import Notice
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import Reporter
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.training.device import largest_batch
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import Model, Task, Trace, fit
from shadowprice.training.schedule import Schedule, batch_size
from shadowprice.uplift.bilevel.gates import GateRecord
from shadowprice.uplift.core.decision import DecisionLoss, DecisionSettings
from shadowprice.uplift.core.losses import factual_loss
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.networks import Network
from shadowprice.uplift.core.outcomes import OutcomeScale, Rows
from shadowprice.uplift.core.splits import Masks, Splits

MAX_JUDGING_ROWS = 60_000


@dataclass(frozen=True)
class Source:
    """A table to learn from, and each member's rows of it."""

    rows: Rows
    masks: Masks

    def __add__(self, other: "Source") -> "Source":
        ours, theirs = self.masks, other.masks
        train, validate = (
            torch.cat([ours.train, theirs.train], 1),
            torch.cat([ours.validate, theirs.validate], 1),
        )
        return Source(self.rows + other.rows, Masks(train, validate))

    @cached_property
    def penalty_weight(self) -> Tensor:
        """Dividing by √rows keeps out about the same share of pure noise at any size."""
        return torch.stack([x.count_nonzero() for x in self.masks.train]).clamp(min=1) ** -0.5

    def held_out(self) -> tuple[Rows, Tensor]:
        """Enough of the validation rows, and each member's own among them."""
        held = self.masks.validate.any(0).nonzero()[:, 0]
        held = held[:: len(held) // MAX_JUDGING_ROWS + 1]
        return self.rows.take(held), self.masks.validate[:, held]

    def validator(self) -> Callable[[Network], Tensor]:
        """A network's prediction error on the validation rows."""
        rows, mask = self.held_out()
        return lambda network: weighted_mean(factual_loss(network.score(rows.features), rows), mask)


@dataclass
class FitContext:
    """A method may leave `without_log`, its model of the experiment alone, for comparison."""

    study: Study
    settings: TrainingSettings
    blueprint: Blueprint
    splits: Splits
    device: torch.device
    report: Reporter
    checkpoint: Checkpoint
    traces: dict[str, Trace] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    without_log: UpliftModel | None = None
    gates: GateRecord | None = None

    @property
    def log(self) -> Dataset:
        if self.study.log is None:
            raise ValueError("This method was started without the log that it needs.")
        return self.study.log

    def units(self, dataset: Dataset) -> OutcomeScale:
        return OutcomeScale(self.blueprint.links, len(self.study.offers)).fit(
            dataset, self.study.offers
        )

    def judge(
        self, rows: Rows, guesser: Network, rule: DecisionSettings, every: int = 1
    ) -> DecisionLoss:
        """A judge over every so many of the experiment's `rows`."""
        rows = rows.take(torch.arange(0, len(rows), every, device=self.device))
        probability = torch.from_numpy(self.study.probability[::every]).to(rows.outcome)
        return DecisionLoss(rows, probability, rows.units.means(guesser.score(rows.features)), rule)

    def schedule(self, source: Source, learning_rate: float, patience: int) -> Schedule:
        """One epoch; `Schedule.lasting` makes it more."""
        size = batch_size(len(source.rows), largest_batch(self.device))
        return Schedule(1, size, learning_rate, patience)

    def fit(self, task: Task[Model]) -> None:
        self.traces[task.stage] = fit(task, self.report, self.checkpoint)
        # When this stage stopped depended on every fold, and must not reach the next stage's draws.
        torch.manual_seed(self.settings.seed + (len(self.traces) << 24))
