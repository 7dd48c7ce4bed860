"""What a campaign's plans earn in money."""

from dataclasses import dataclass

import torch
from torch import Tensor

from shadowprice.allocation.constraints.prices import by_arm
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.plan import Plan
from shadowprice.errors import InputError
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.figures import PlanFigures, units_of
from shadowprice.runs.uplift_run import UpliftRun


@dataclass(frozen=True)
class Profits:
    """`control_spend` is the total spend with everyone on the control."""

    run: UpliftRun
    terms: PlanTerms
    planner: Planner
    control_spend: float

    def usable(self, margin: Margin | None) -> Margin | None:
        """None unless both the spend and the outcome are then money."""
        is_money = not units_of(self.run, self.terms).counts_people
        return margin if margin and is_money and margin.suits(self.run.outcome) else None

    def of(self, plan: Plan, figures: PlanFigures, margin: Margin | None) -> Interval | None:
        if not (margin := self.usable(margin)):
            return None
        spend = torch.tensor(figures.spend.estimate, dtype=torch.float64)
        needed = float(self.break_even(spend, plan.totals.counts, margin))
        planner, correlation = self.planner, 0.0
        if planner.is_covered:
            replayed = planner.replay(plan.spend / len(planner.knapsack))
            correlation = planner.estimator.error_correlation(replayed)
        return margin.profit(figures.extra_revenue, figures.spend, needed, correlation)

    def break_even(self, spend: Tensor, counts: Tensor, margin: Margin) -> Tensor:
        """The extra revenue that pays for each spend, with these numbers on each offer."""
        terms, offers = self.terms, self.run.offers
        is_replaced = terms.arm_cost or terms.cost_column or terms.cost_share
        if margin.revenue_is == "net" and is_replaced and not self.run.roles.counts_people:
            raise InputError(
                "Revenue has the old cost taken off, so a new price or share leaves profit "
                "unclear. Use --extra-cost, or train on revenue before the discount."
            )
        added = torch.zeros(len(offers), dtype=torch.float64)
        for arm, extra in by_arm(terms.extra_cost, offers).items():
            added[arm] = extra
        return margin.break_even(spend - self.control_spend, counts.double() @ (added - added[0]))
