"""From revenue and spend to profit. Plans, curves and goals all take it from here."""

from dataclasses import dataclass

from torch import Tensor

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.data.outcome import PrimaryOutcome
from shadowprice.errors import InputError
from shadowprice.options.planning import MarginOptions, RevenueBasis
from shadowprice.options.types import PositiveShare


@dataclass(frozen=True)
class Margin:
    """One unit of the outcome sells for `value`, of which `share` is profit at full price.

    With no value, the outcome is money itself. `net` revenue has the discount taken off.
    """

    share: PositiveShare
    revenue_is: RevenueBasis
    value: float | None = None

    @classmethod
    def of(cls, options: MarginOptions, outcome: PrimaryOutcome) -> "Margin | None":
        value, share, basis = options.value, options.margin or 1.0, options.revenue_is
        if value is None and options.margin is None:
            return None
        margin = cls(share, basis or "gross", value)
        if not margin.suits(outcome):
            raise InputError(
                f"What is one unit of '{outcome.name}' worth? It looks like a count, from which "
                "spend cannot be subtracted. Give its worth in money with --value, or --value 1 "
                "if it is money already."
            )
        if share > 1:
            raise InputError(
                f"--margin is {share:g}. Give a share above 0 and up to 1, such as 0.4 for 40%. "
                f"What one unit of '{outcome.name}' is worth goes in --value."
            )
        if value is None and basis is None:
            raise InputError(
                "Does revenue already have the offer's cost taken off? Say so with --revenue-is "
                "net, or else --revenue-is gross, so that the cost is subtracted exactly once."
            )
        if basis == "net" and outcome.kind != "amount" and value != 1:
            raise InputError(
                f"'{outcome.name}' is a count, so it has no cost taken off. Give its --value "
                "before the offer's cost, and leave out --revenue-is net."
            )
        return margin

    def suits(self, outcome: PrimaryOutcome) -> bool:
        """Whether it turns this outcome into money."""
        return self.value is not None or outcome.kind == "amount"

    @property
    def worth(self) -> float:
        """The profit in one unit of the outcome."""
        return self.share * (self.value or 1)

    @property
    def cost_weight(self) -> float:
        """Net revenue lacks the discount already, but the goods still cost what they did."""
        return 1 - self.share if self.revenue_is == "net" else 1.0

    def break_even(self, spend: Tensor, added: Tensor) -> Tensor:
        """The extra revenue that pays for this extra spend, of which `added` is not in revenue."""
        return (self.cost_weight * (spend - added) + added) / self.worth

    def profit(
        self, revenue: Interval, spend: Interval, needed: float, correlation: float
    ) -> Interval:
        """`correlation` is between the errors in revenue and in spend."""
        estimate = self.worth * (revenue.estimate - needed)
        if revenue.high is None or spend.high is None:
            return Interval(estimate)
        # These are half-widths, which hold the critical value already.
        earned = self.worth * (revenue.high - revenue.estimate)
        spent = self.cost_weight * (spend.high - spend.estimate)
        squared = earned**2 + spent**2 - 2 * correlation * earned * spent
        return Interval.around(estimate, squared, critical=1)
