"""An audience's plans under business rules, with the experiment's word on each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.constraints.constraint_set import BUDGET, ConstraintSet
from shadowprice.allocation.evaluation.curve import CURVE_POINTS, Band, Curve
from shadowprice.allocation.evaluation.interval import CRITICAL_VALUE
from shadowprice.allocation.evaluation.policy_value import Measure, under
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.planner import COARSE_POINTS, Planner
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.plan import Plan, Tally, require_finite
from shadowprice.allocation.solver.relaxation import Relaxed, relax
from shadowprice.allocation.solver.rounding import solve
from shadowprice.data.sampling import generator
from shadowprice.errors import InputError, quoted

SAMPLE_PEOPLE = 20_000


@dataclass(frozen=True)
class RulePrice:
    """Both are the model's opinion.

    `shadow_price` is the revenue from loosening the rule by one, and None for a rule with no
    amount. `revenue_lost` is what dropping it altogether would add.
    """

    rule: str
    shadow_price: float | None
    revenue_lost: float


class ConstrainedPlanner(Planner):
    """`twins` gives each experiment row a group of the book. The untargeted rival obeys it too."""

    def __init__(
        self,
        knapsack: Knapsack,
        trial: ReweightedExperiment | None,
        book: ConstraintSet,
        twins: Tensor,
    ) -> None:
        super().__init__(knapsack, trial)
        predictions = knapsack.predictions
        self.book, self._twins, self._n_offers = book, twins, predictions.cost.shape[1]
        rows = (
            torch.tensor(generator("rules").permutation(self._size)[:SAMPLE_PEOPLE]).sort().values
        )
        self._sample, self._sample_group = predictions[rows], book.group[rows]
        self._replayed = lru_cache(2 * COARSE_POINTS)(self._replay)

    def plan(self, budget: float) -> Plan:
        require_finite(budget)
        book = self.book.with_budget(budget, self._n_offers)
        if not (solved := solve(book.problem(self.predictions, book.group))):
            if budget < self._cheapest_plan.spend:
                names = self._conflict(book)[1:]
                which = f"plan that keeps {quoted(names)}" if names else "possible plan"
                raise InputError(
                    f"The budget {budget:,.12g} is below the cheapest {which}. Give at least "
                    f"{self._cheapest_plan.spend:,.12g}{', or loosen a rule' * bool(names)}."
                )
            return replace(self._cheapest_plan, budget=budget)
        arm, (price, *others) = solved[0], solved[1].tolist()
        rule_prices = dict(zip(self.book.limits, others, strict=True))
        return Plan(budget, price, *self._counted(arm), rule_prices)

    @cached_property
    def ends(self) -> tuple[float, float]:
        thrifty = Predictions(-self._sample.cost, self._sample.cost)
        low, high = (
            self._size
            * float(under(self._sample.cost, self._on_sample(self.book, x).shares.T).mean())
            for x in (thrifty, self._sample)
        )
        return low, max(low, high)

    def replay(self, spend: float) -> Tensor:
        return self._replayed(float(f"{spend:.9g}"))

    def rule_prices(self, plan: Plan) -> list[RulePrice]:
        book = self.book.with_budget(plan.budget, self._n_offers)

        def revenue(book: ConstraintSet) -> float:
            shares = self._on_sample(book, self._sample).shares.T
            return self._size * float(under(self._sample.extra_revenue, shares).mean())

        kept, prices = revenue(book), [plan.rule_prices.get(name) for name in self.book.names]
        return [
            RulePrice(
                name, price, 0.0 if price == 0 else max(0, revenue(book.without(name)) - kept)
            )
            for name, price in zip(self.book.names, prices, strict=True)
        ]

    def curve(self) -> Curve:
        """From a sample of the audience at a few budgets, with straight lines between them."""
        cheapest, points = self._cheapest_plan.spend, []
        budgets = np.linspace(cheapest, max(cheapest, self.ends[1]), COARSE_POINTS)
        for budget, spend in zip(budgets, np.linspace(*self.ends, COARSE_POINTS), strict=True):
            # The very ends have no one price, so they take that of a point just inside.
            inside = np.clip(spend, *np.quantile(self.ends, [0.002, 0.998]))
            solved = self._on_sample(self.book.with_budget(inside, self._n_offers), self._sample)
            price = solved.prices[:1] * (budget < budgets[-1])
            figures = self._figures(solved.shares.T, float(spend) / self._size)
            points.append(
                torch.cat([price, self._size * figures, self._size * solved.shares.mean(1)])
            )
        fine = np.linspace(budgets[0], budgets[-1], CURVE_POINTS)
        price, extra, doubt, over, cost_doubt, rival, *counts = (
            torch.tensor(np.interp(fine, budgets, values)) for values in torch.stack(points, 1)
        )
        spend_band, revenue = (
            Band(*pair) if self.is_covered else Band(pair[0], None)
            for pair in ((torch.tensor(fine) + over, cost_doubt), (extra, doubt))
        )
        mix = torch.stack(counts, 1).round()
        return Curve(torch.tensor(fine), price, mix, spend_band, revenue, rival, None, None)

    def _figures(self, shares: Tensor, spend: float) -> Tensor:
        """A head: extra revenue and overspend, each with its margin, and the rival's revenue."""
        predicted = under(self._sample.extra_revenue, shares).mean()
        if not self.is_covered:
            return torch.tensor([predicted, 0, 0, 0, self._predicted_rival(spend)])
        value = self.valuer.value(self.replay(spend), self._measured_rival)
        earned, over = value.extra_revenue, value.overspend

        def with_margin(measure: Measure) -> tuple[Tensor, Tensor]:
            return measure.mean, CRITICAL_VALUE * measure.variance.sqrt()

        rival = earned.mean - value.gain_over_untargeted.mean
        return torch.stack([*with_margin(earned), *with_margin(over), rival])

    def _replay(self, spend: float) -> Tensor:
        evidence, book = self.valuer.evidence, self._a_head(spend)
        problem = book.problem(
            evidence.predictions, self._twins, self.valuer.weights, evidence.fold
        )
        return relax(problem).shares.T

    def _measured_rival(self, spend: float) -> tuple[Tensor, float]:
        valuer = self.valuer
        weight = torch.bincount(self._twins, valuer.weights, len(self.book.sizes))
        solved = self._by_lot(valuer.mean(valuer.extra), valuer.mean(valuer.cost), spend, weight)
        return solved.shares.T[self._twins], float(solved.prices[0])

    def _predicted_rival(self, spend: float, means: tuple[Tensor, Tensor] | None = None) -> float:
        extra, cost = means or self._own_means
        shares = self._by_lot(extra, cost, spend, self.book.sizes).shares
        return float(extra @ shares @ self.book.sizes) / self._size

    def _predicted_on_experiment(self, spend: float) -> float:
        typical = self.trial.typical.evidence.predictions
        shares = relax(
            self._a_head(spend).problem(typical, self._twins, self.valuer.weights)
        ).shares
        return float(self.valuer.mean(under(self.trial.typical_extra, shares.T)))

    def _by_lot(self, extra: Tensor, cost: Tensor, spend: float, weight: Tensor) -> Relaxed:
        """Every group as one average person."""
        average = Predictions(*(x.expand(len(weight), -1) for x in (extra, cost)))
        return relax(self._a_head(spend).problem(average, torch.arange(len(weight)), weight))

    def _a_head(self, spend: float) -> ConstraintSet:
        return self.book.with_budget(spend * self._size, self._n_offers)

    def _on_sample(self, book: ConstraintSet, predictions: Predictions) -> Relaxed:
        return relax(book.problem(predictions, self._sample_group))

    @cached_property
    def _cheapest_plan(self) -> Plan:
        if not (solved := self._thriftiest(self.book)):
            names = self._conflict(self.book)
            problem = "These rules conflict" if len(names) > 1 else "No plan can keep this rule"
            raise InputError(f"{problem}: {quoted(names)}. Loosen or remove one.")
        tally, arms = self._counted(solved[0])
        return Plan(float(tally.spend), 0.0, tally, arms)

    def _counted(self, arm: Tensor) -> tuple[Tally, Callable[[], Iterable[Tensor]]]:
        return Tally.of(self.predictions, arm), partial(arm.split, self.knapsack.sizes)

    def _gain_from_log(self, plan: Plan) -> None:
        """The plan from the experiment alone would have to be solved under the rules too."""

    def _thriftiest(self, book: ConstraintSet) -> tuple[Tensor, Tensor] | None:
        cost = self.predictions.cost
        return solve(book.problem(Predictions(-cost, cost), book.group))

    def _conflict(self, book: ConstraintSet) -> list[str]:
        """Rules that no plan keeps together, though it can keep all but any one of them."""
        for name in book.names:
            if name != BUDGET and not self._thriftiest(book.without(name)):
                book = book.without(name)
        return book.names
