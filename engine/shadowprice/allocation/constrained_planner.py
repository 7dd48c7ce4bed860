"""An audience's plans under business rules, and what the experiment says each is worth."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.constraints.constraint_set import BUDGET, ConstraintSet, conflict_among
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.evaluation.untargeted import OfferMeans
from shadowprice.allocation.planner import COARSE_POINTS, Measured, Planner
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.plan import Plan, PredictedTotals
from shadowprice.allocation.solver.relaxation import Problem, Relaxed, estimate_revenue, relax
from shadowprice.allocation.solver.screening import StreamedProblem, solve_streamed
from shadowprice.data.sampling import generator
from shadowprice.errors import InputError, quoted

SAMPLE_PEOPLE = 20_000
_CELLS_AT_ONCE = 8 * 10**6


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
    """The untargeted plan keeps the rules too.

    `experiment_group` puts each experiment row in one of the groups of `constraints`.
    """

    def __init__(
        self,
        knapsack: Knapsack,
        experiment: ReweightedExperiment | None,
        constraints: ConstraintSet,
        experiment_group: Tensor,
        reserve: float | None = 0,
    ) -> None:
        super().__init__(knapsack, experiment, reserve)
        self.constraints = constraints
        self._experiment_group = experiment_group.long()
        generator("rules").shuffle(drawn := np.arange(self._size, dtype=np.int32))
        rows = torch.tensor(drawn[:SAMPLE_PEOPLE]).long().sort().values
        self._sample = knapsack.take(rows)
        self._sample_group = constraints.group[rows]
        self._cached_replay = lru_cache(2 * COARSE_POINTS)(self._replay)

    @cached_property
    def ends(self) -> tuple[float, float]:
        def total_spend(predictions: Predictions) -> float:
            shares = self._on_sample(self.constraints, predictions).shares.T
            return self._size * float(under(self._sample.cost, shares).mean())

        low = total_spend(_minimising(self._sample.cost))
        return low, max(low, total_spend(self._sample))

    def budgets(self) -> Tensor:
        """Only a few, and for a sample of the audience: the curve joins them by straight lines."""
        cheapest = self._cheapest_plan.spend
        return torch.tensor(np.linspace(cheapest, max(cheapest, self.ends[1]), COARSE_POINTS))

    def replay(self, spend: float) -> Tensor:
        return self._cached_replay(float(f"{spend:.9g}"))

    def rule_prices(self, plan: Plan) -> list[RulePrice]:
        every_rule = self.constraints.with_budget(plan.allowance)
        prices = {BUDGET: plan.shadow_price, **plan.rule_prices}
        revenue_unit = self._sample_problem(every_rule).units[0]

        def revenue(constraints: ConstraintSet) -> float:
            start = torch.tensor([prices.get(name, 0) for name in constraints.limits]).double()
            found = estimate_revenue(self._sample_problem(constraints), start, revenue_unit)
            return found * self._size / len(self._sample)

        kept = revenue(every_rule)
        found = []
        for name in self.constraints.names:
            price = plan.rule_prices.get(name)
            lost = 0.0 if price == 0 else max(0, revenue(every_rule.without(name)) - kept)
            found.append(RulePrice(name, price, lost))
        return found

    def _solve(self, budget: float) -> Plan:
        constraints = self.constraints.with_budget(budget)
        if solved := self._choose(constraints):
            arm, prices = solved
            shadow_price, *others = prices.tolist()
            rule_prices = dict(zip(self.constraints.limits, others, strict=True))
            return Plan(budget, shadow_price, *self._totals_and_arms(arm), rule_prices)
        cheapest = self._cheapest_plan
        if budget >= cheapest.spend:
            return replace(cheapest, budget=budget)
        names = self._conflict(constraints)[1:]
        which = f"plan that keeps {quoted(names)}" if names else "possible plan"
        alternative = ", or loosen a rule" if names else ""
        raise InputError(
            f"The budget {budget:,.12g} is below the cheapest {which}. Give at least "
            f"{cheapest.spend:,.12g}{alternative}."
        )

    def _solve_along(self, budgets: Tensor) -> tuple[Tensor, PredictedTotals]:
        def solved_at(budget: float, near: Tensor | None = None) -> Relaxed:
            return self._on_sample(self.constraints.with_budget(budget), self._sample, near)

        # The sample's own ends, which differ a little from the audience's.
        cheapest, *others = np.linspace(*self.ends, len(budgets))
        solved: list[Relaxed] = []
        for budget in others:
            solved.append(solved_at(budget, solved[-1].prices if solved else None))
        solved.insert(0, solved_at(cheapest))
        prices = torch.stack([x.prices[0] for x in solved])
        # The cheapest plan has no one price, so it takes that of a point just inside.
        prices[0] = solved_at(float(np.quantile(self.ends, 0.002))).prices[0]
        prices[budgets == budgets[-1]] = 0

        def total(values: Tensor) -> Tensor:
            return self._size * torch.stack([under(values, x.shares.T).mean() for x in solved])

        extra = self._sample.extra_revenue
        counts = self._size * torch.stack([x.shares.mean(1) for x in solved])
        return prices, PredictedTotals(budgets, total(extra), total(extra.square()), counts)

    def _measure_along(self, spends: Tensor) -> Measured:
        return self._measure_each(spends)

    def _eom_along(self, spends: Tensor, true_spends: Tensor) -> tuple[None, None]:
        """The paper defines it for one budget and no other rule."""
        return None, None

    def _replay(self, spend: float) -> Tensor:
        """Each fold has its own limits, and spends all its budget."""
        evidence = self.estimator.evidence
        shares, prices = torch.empty_like(self.estimator.extra), None
        for fold in evidence.fold.unique():
            rows = (evidence.fold == fold).nonzero()[:, 0]
            problem = self._experiment_problem(evidence.predictions, spend, rows, spends_all=True)
            own, prices, _ = self._relax_rows(problem, rows, prices)
            shares[rows] = own.T
        return shares

    def _replay_untargeted(self, spend: float) -> tuple[Tensor, float]:
        estimator, group = self.estimator, self._experiment_group
        means = OfferMeans(estimator.mean(estimator.extra), estimator.mean(estimator.cost))
        weight = torch.bincount(group, estimator.weights, len(self.constraints.sizes))
        solved = self._solve_untargeted(means, spend, weight)
        return solved.shares.T[group], float(solved.prices[0])

    def _predict_untargeted(self, means: OfferMeans, spends: Tensor) -> Tensor:
        sizes = self.constraints.sizes
        solved = [self._solve_untargeted(means, spend, sizes) for spend in spends.tolist()]
        return torch.stack([means.extra @ x.shares @ sizes for x in solved]) / self._size

    def _untargeted_here(self, means: OfferMeans, spends: Tensor) -> Tensor:
        solved = (self._solve_untargeted(means, x, self.constraints.sizes) for x in spends.tolist())
        shares = (x.shares.T[self._sample_group] for x in solved)
        return torch.stack([under(self._sample.extra_revenue, x).mean() for x in shares])

    def _predict_on_experiment(self, spend: float) -> Tensor:
        rows = torch.arange(len(self._experiment_group))
        problem = self._experiment_problem(self.experiment.served, spend, rows)
        shares = self._relax_rows(problem, rows).shares.T
        return self.estimator.mean(under(self.experiment.served_extra, shares))

    def _gain_from_log(self, plan: Plan) -> None:
        """The plan from the experiment alone would have to be solved under the rules too."""

    def _solve_untargeted(self, means: OfferMeans, spend: float, weight: Tensor) -> Relaxed:
        """Every group as one average person."""
        n_groups = len(weight)
        average = Predictions(means.extra.expand(n_groups, -1), means.cost.expand(n_groups, -1))
        return relax(self._with_spend(spend).problem(average, torch.arange(n_groups), weight))

    def _experiment_problem(
        self, predictions: Predictions, spend: float, rows: Tensor, spends_all: bool = False
    ) -> Problem:
        group, weights = self._experiment_group[rows], self.estimator.weights[rows]
        return self._with_spend(spend).problem(predictions[rows], group, weights, spends_all)

    def _relax_rows(self, problem: Problem, rows: Tensor, near: Tensor | None = None) -> Relaxed:
        return relax(problem, near)

    def _on_sample(
        self, constraints: ConstraintSet, predictions: Predictions, near: Tensor | None = None
    ) -> Relaxed:
        return relax(constraints.problem(predictions, self._sample_group), near)

    def _sample_problem(self, constraints: ConstraintSet) -> Problem:
        return constraints.problem(self._sample, self._sample_group)

    def _with_spend(self, spend: float) -> ConstraintSet:
        return self.constraints.with_budget(spend * self._size)

    @cached_property
    def _cheapest_plan(self) -> Plan:
        if not (solved := self._solve_cheapest(self.constraints)):
            raise conflict_among(self._conflict(self.constraints))
        totals, arms = self._totals_and_arms(solved[0])
        return Plan(float(totals.spend), 0.0, totals, arms)

    def _totals_and_arms(
        self, arm: Tensor
    ) -> tuple[PredictedTotals, Callable[[], Iterable[Tensor]]]:
        return self.knapsack.totals(arm), partial(self.knapsack.split, arm)

    def _solve_cheapest(self, constraints: ConstraintSet) -> tuple[Tensor, Tensor] | None:
        return self._choose(constraints, is_cheapest=True)

    def _choose(
        self, constraints: ConstraintSet, is_cheapest: bool = False
    ) -> tuple[Tensor, Tensor] | None:
        """Each person's offer, and each limit's price."""

        def part(rows: Tensor) -> Problem:
            found = self.knapsack.take(rows)
            found = _minimising(found.cost) if is_cheapest else found
            return constraints.problem(found, constraints.group[rows], is_part=True)

        return self._solve_all(StreamedProblem(part, constraints.group, constraints.n_offers))

    def _solve_all(self, problem: StreamedProblem) -> tuple[Tensor, Tensor] | None:
        return solve_streamed(problem, _CELLS_AT_ONCE // problem.n_choices)

    def _conflict(self, constraints: ConstraintSet) -> list[str]:
        """Rules that no plan keeps together, though it can keep all but any one of them."""
        for name in constraints.names:
            if name != BUDGET and not self._solve_cheapest(constraints.without(name)):
                constraints = constraints.without(name)
        return constraints.names


def _minimising(cost: Tensor) -> Predictions:
    """Predictions under which the best plan is the cheapest."""
    return Predictions(-cost, cost)
