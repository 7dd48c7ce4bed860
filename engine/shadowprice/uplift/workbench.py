"""What a method has to hand while it trains, and the record that it leaves."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from shadowprice.data.dataset import Dataset, Study
from shadowprice.data.notices import Notice
from shadowprice.training.loop import Model, Schedule, Trace, fit
from shadowprice.training.progress import Reporter
from shadowprice.uplift.model import Blueprint, UpliftModel
from shadowprice.uplift.outcomes import Rows, Units
from shadowprice.uplift.settings import Settings
from shadowprice.uplift.splits import Splits


@dataclass
class Workbench:
    """A method may leave `without_log`, its model of the experiment alone, for comparison."""

    study: Study
    settings: Settings
    blueprint: Blueprint
    splits: Splits
    device: torch.device
    report: Reporter
    traces: dict[str, Trace] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    without_log: UpliftModel | None = None

    def rows(self, dataset: Dataset, tame: bool = False) -> Rows:
        """A table on the device, scaled by its own outcomes, so a log's units do not matter."""
        units = Units(self.blueprint.links, len(self.study.offers)).fit(dataset, self.study.offers)
        return Rows.of(dataset, units, self.device, tame)

    def fit(
        self,
        stage: str,
        model: Model,
        loss: Callable[[Tensor], Tensor],
        validate: Callable[[Model], Tensor],
        n_rows: int,
        schedule: Schedule,
    ) -> None:
        self.traces[stage] = fit(model, loss, validate, n_rows, schedule, stage, self.report)
