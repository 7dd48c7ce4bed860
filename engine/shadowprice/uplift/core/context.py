"""What a method is given to train with, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from shadowprice.data.dataset import Dataset, Study
from shadowprice.data.notices import Notice
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import Reporter
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.training.device import largest_batch
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import Model, Task, Traces, fit
from shadowprice.training.schedule import Schedule, batch_size
from shadowprice.uplift.core.decision import DecisionLoss, DecisionSettings
from shadowprice.uplift.core.gates import GateRecord
from shadowprice.uplift.core.losses import factual_loss
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.networks import Network
from shadowprice.uplift.core.outcomes import OutcomeScale, Rows
from shadowprice.uplift.core.splits import Masks, Splits

MAX_VALIDATION_ROWS = 60_000


@dataclass(frozen=True)
class Source:
    """A table to learn from, and each member's rows of it."""

    rows: Rows
    masks: Masks

    def __add__(self, other: "Source") -> "Source":
        train = torch.cat([self.masks.train, other.masks.train], 1)
        validate = torch.cat([self.masks.validate, other.masks.validate], 1)
        return Source(self.rows + other.rows, Masks(train, validate))

    @cached_property
    def penalty_weight(self) -> Tensor:
        """Dividing by √rows keeps out about the same share of pure noise at any size."""
        return torch.stack([x.count_nonzero() for x in self.masks.train]).clamp(min=1) ** -0.5

    def held_out(self) -> tuple[Rows, Tensor]:
        """Enough of the validation rows, and each member's own among them."""
        held = self.masks.validate.any(0).nonzero()[:, 0]
        held = held[:: len(held) // MAX_VALIDATION_ROWS + 1]
        return self.rows.take(held), self.masks.validate[:, held]

    def validator(self) -> Callable[[Network], Tensor]:
        """A network's prediction error on the validation rows."""
        rows, mask = self.held_out()
        return lambda network: weighted_mean(factual_loss(network.score(rows.features), rows), mask)


@dataclass(frozen=True)
class MethodResult:
    """`traces` holds each stage's record, in order. The last stage is the method proper.

    `without_log` and `shut_gates` are the method's models of the experiment alone, and of both
    tables with no Bridge, if it made them on the way.
    """

    model: UpliftModel
    traces: Traces
    notices: list[Notice] = field(default_factory=list)
    gates: GateRecord | None = None
    without_log: UpliftModel | None = None
    shut_gates: UpliftModel | None = None


@dataclass(frozen=True)
class FitContext:
    """A method's inputs."""

    study: Study
    settings: TrainingSettings
    blueprint: Blueprint
    splits: Splits
    device: torch.device
    report: Reporter
    checkpoint: Checkpoint

    @property
    def log(self) -> Dataset:
        if self.study.log is None:
            raise ValueError("This method was started without the log that it needs.")
        return self.study.log

    @property
    def constants(self) -> Hyperparameters:
        """The default method's."""
        if self.settings.hyperparameters is None:
            raise ValueError("The settings were not resolved.")
        return self.settings.hyperparameters

    def units(self, dataset: Dataset) -> OutcomeScale:
        offers = self.study.offers
        return OutcomeScale(self.blueprint.links, len(offers)).fit(dataset, offers)

    def decision_loss(
        self, rows: Rows, outcome_model: Network, settings: DecisionSettings, every: int = 1
    ) -> DecisionLoss:
        """The decision loss on every so many of the experiment's `rows`."""
        rows = rows.take(torch.arange(0, len(rows), every, device=self.device))
        probability = torch.from_numpy(self.study.probability[::every]).to(rows.outcome)
        guess = rows.units.means(outcome_model.score(rows.features))
        return DecisionLoss(rows, probability, guess, settings)

    def schedule(self, source: Source, learning_rate: float, patience: int) -> Schedule:
        """One epoch; `Schedule.lasting` makes it more."""
        size = batch_size(len(source.rows), largest_batch(self.device))
        return Schedule(1, size, learning_rate, patience)

    def run_stage(self, task: Task[Model], earlier: Traces) -> Traces:
        """Train one stage, and return the `earlier` stages' traces followed by its own."""
        traces = earlier | {task.stage: fit(task, self.report, self.checkpoint)}
        self.reseed(len(traces))
        return traces

    def reseed(self, stage: int) -> None:
        """What the earlier stages did depended on every fold, and must not reach the next draws."""
        torch.manual_seed(self.settings.seed + (stage << 24))
