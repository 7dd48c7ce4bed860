"""What the user knows about money and the experiment does not: new prices, and the margin."""

from dataclasses import dataclass, replace

from torch import Tensor

from shadowprice.allocation.evidence import Evidence
from shadowprice.allocation.frontier import Predictions
from shadowprice.allocation.interval import Interval
from shadowprice.errors import InputError


@dataclass(frozen=True)
class Repricing:
    """Each offer now costs `factor` times what it did, and `added` for each person."""

    factor: Tensor
    added: Tensor

    def predictions(self, old: Predictions) -> Predictions:
        return Predictions(old.revenue, old.cost * self.factor + self.added)

    def evidence(self, old: Evidence) -> Evidence:
        return replace(
            old,
            predictions=self.predictions(old.predictions),
            cost=old.cost * self.factor[old.arm] + self.added[old.arm],
            without_log=old.without_log and self.predictions(old.without_log),
        )


@dataclass(frozen=True)
class Margin:
    """`share` of a sale at full price is profit. `net` revenue has the discount taken off."""

    share: float
    revenue_is: str

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise InputError(f"The margin is {self.share:g}. Give a share above 0 and up to 1.")
        if self.revenue_is not in ("gross", "net"):
            raise InputError(
                "Does revenue already have the offer's cost taken off? Say so with --revenue-is "
                "net, or else --revenue-is gross, so that the cost is subtracted exactly once."
            )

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
        a = self.share * (revenue.high - revenue.estimate)
        b = self.cost_weight * (spend.high - spend.estimate)
        return Interval.around(estimate, a**2 + b**2 - 2 * correlation * a * b, critical=1)
