"""A campaign's totals along the budgets."""

from dataclasses import dataclass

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
