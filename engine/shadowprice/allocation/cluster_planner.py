"""Plans that give one offer to each household or store."""

from dataclasses import replace

import torch
from torch import Tensor

from shadowprice.allocation.constrained_planner import ConstrainedPlanner
from shadowprice.allocation.constraints.constraint_set import ConstraintSet
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.relaxation import Problem, Relaxed, relax
from shadowprice.allocation.solver.rounding import solve
from shadowprice.allocation.solver.screening import StreamedProblem
from shadowprice.errors import InputError, quoted


class ClusterPlanner(ConstrainedPlanner):
    """`cluster` numbers the audience's clusters. The experiment is replayed by its own.

    Someone who is barred from their cluster's offer gets the first one that is open to them, which
    is the control unless a rule or the slice says otherwise.
    """

    def __init__(
        self,
        knapsack: Knapsack,
        experiment: ReweightedExperiment | None,
        constraints: ConstraintSet,
        experiment_group: Tensor,
        reserve: float | None,
        cluster: Tensor,
    ) -> None:
        if constraints.limits:
            raise InputError(
                f"A list by cluster cannot keep a count or spend rule: {quoted(constraints.limits)}"
                ". Go without that, or without --cluster."
            )
        super().__init__(knapsack, experiment, constraints, experiment_group, reserve)
        self._cluster = cluster
        # A sample of people would break clusters up.
        self._sample, self._sample_group = knapsack.predictions, constraints.group

    def _solve_all(self, streamed: StreamedProblem) -> tuple[Tensor, Tensor] | None:
        problem = streamed.part(torch.arange(len(streamed)))
        if problem.revenue.amax(0).isinf().any():
            return None
        totals, given = _totals(problem, self._cluster)
        if not (solved := solve(totals)):
            return None
        offer, prices = solved
        return given.gather(0, offer[self._cluster][None])[0], prices

    def _relax_rows(self, problem: Problem, rows: Tensor, near: Tensor | None = None) -> Relaxed:
        _, cluster = self.estimator.evidence.person[rows].unique(return_inverse=True)
        return _relax(problem, cluster, near)

    def _sample_problem(self, constraints: ConstraintSet) -> Problem:
        return _totals(super()._sample_problem(constraints), self._cluster)[0]

    def _on_sample(
        self, constraints: ConstraintSet, predictions: Predictions, near: Tensor | None = None
    ) -> Relaxed:
        return _relax(constraints.problem(predictions, self._sample_group), self._cluster, near)


def _relax(problem: Problem, cluster: Tensor, near: Tensor | None) -> Relaxed:
    totals, given = _totals(problem, cluster)
    relaxed = relax(totals, near)
    shares = torch.zeros_like(problem.cost).scatter_add_(0, given, relaxed.shares[:, cluster])
    return relaxed._replace(shares=shares)


def _totals(problem: Problem, cluster: Tensor) -> tuple[Problem, Tensor]:
    """Each cluster as one person, and what each of its people gets under each offer."""
    is_open = problem.revenue.isfinite()
    given = torch.where(is_open, torch.arange(len(is_open))[:, None], is_open.byte().argmax(0))
    n_clusters = int(cluster.max()) + 1
    revenue, cost = (
        x.new_zeros(len(x), n_clusters).index_add_(1, cluster, x.gather(0, given) * problem.weight)
        for x in (problem.revenue, problem.cost)
    )
    # The only limits are budgets, which treat all of a cluster's groups alike.
    group = problem.group.new_zeros(n_clusters).scatter_(0, cluster, problem.group)
    weight = revenue.new_ones(n_clusters)
    return replace(problem, revenue=revenue, cost=cost, group=group, weight=weight), given
