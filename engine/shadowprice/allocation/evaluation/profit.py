"""From revenue and spend to profit. Plans, curves and goals all take it from here."""

from dataclasses import dataclass

from torch import Tensor

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.options.planning import MarginOptions, RevenueBasis
from shadowprice.options.types import PositiveShare


@dataclass(frozen=True)
class Margin:
    """`share` of a sale at full price is profit. `net` revenue has the discount taken off."""

    share: PositiveShare
    revenue_is: RevenueBasis

    @classmethod
    def of(cls, options: MarginOptions) -> "Margin | None":
        if options.margin is None or options.revenue_is is None:
            return None
        return cls(options.margin, options.revenue_is)

    @property
    def cost_weight(self) -> float:
        """Net revenue lacks the discount already, but the goods still cost what they did."""
        return 1 - self.share if self.revenue_is == "net" else 1.0

    def break_even(self, spend: Tensor, added: Tensor) -> Tensor:
        """The extra revenue that pays for this extra spend, of which `added` is not in revenue."""
        return (self.cost_weight * (spend - added) + added) / self.share

    def profit(
        self, revenue: Interval, spend: Interval, needed: float, correlation: float
    ) -> Interval:
        """`correlation` is between the errors in revenue and in spend."""
        estimate = self.share * (revenue.estimate - needed)
        if revenue.high is None or spend.high is None:
            return Interval(estimate)
        # These are half-widths, which hold the critical value already.
        earned = self.share * (revenue.high - revenue.estimate)
        spent = self.cost_weight * (spend.high - spend.estimate)
        squared = earned**2 + spent**2 - 2 * correlation * earned * spent
        return Interval.around(estimate, squared, critical=1)
