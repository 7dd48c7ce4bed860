"""A campaign's totals along the budgets."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

CURVE_POINTS = 1_001


@dataclass(frozen=True)
class Band:
    """A total along the budgets. `margin` is None where no interval is claimed."""

    estimate: Tensor
    margin: Tensor | None

    @property
    def edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """Low, middle and high."""
        margin = 0 if self.margin is None else self.margin
        return self.estimate - margin, self.estimate, self.estimate + margin


@dataclass(frozen=True, eq=False)
class Curve:
    """Totals at evenly spaced budgets, from the cheapest plan to the last useful upgrade."""

    budget: Tensor
    shadow_price: Tensor
    counts: Tensor
    spend: Band
    extra_revenue: Band
    untargeted: Tensor
    eom: Band | None
    untargeted_eom: Tensor | None

    def interpolated(self, needed: Tensor) -> "Curve":
        """At `CURVE_POINTS` budgets, by straight lines, when these plans need those budgets."""
        budgets = np.linspace(float(self.budget[0]), float(needed[-1]), CURVE_POINTS)

        def line(values: Tensor) -> Tensor:
            return torch.tensor(np.interp(budgets, needed, values))

        def band(values: Band) -> Band:
            margin = None if values.margin is None else line(values.margin)
            return Band(line(values.estimate), margin)

        return Curve(
            budget=torch.tensor(budgets),
            shadow_price=line(self.shadow_price),
            counts=torch.stack([line(counts) for counts in self.counts.T], 1).round(),
            spend=band(self.spend),
            extra_revenue=band(self.extra_revenue),
            untargeted=line(self.untargeted),
            eom=band(self.eom) if self.eom else None,
            untargeted_eom=None if self.untargeted_eom is None else line(self.untargeted_eom),
        )
