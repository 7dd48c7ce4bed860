"""Evaluate a run on its own experiment."""

from dataclasses import dataclass, replace

from shadowprice.allocation.evaluation.metrics import eom, ranking_metrics
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data.checks.shift import Shift
from shadowprice.planning.bounds import Bounds
from shadowprice.planning.figures import PlanFigures, plan_figures
from shadowprice.runs.uplift_run import UpliftRun


@dataclass(frozen=True)
class Evaluation(PlanFigures):
    """Figures per customer. `eom` is a level of the outcome, and not a gain.

    `aucc` and `qini` are None unless there are exactly two arms.
    """

    eom: float | None
    aucc: float | None
    qini: float | None


def evaluate_run(run: UpliftRun, budget_per_head: float) -> Evaluation:
    """What the plan earns per customer, measured on rows that the scoring model never saw."""
    evidence, served = run.evidence, run.experiment_predictions
    planner = Planner(Knapsack.of(served), ReweightedExperiment(evidence, served, Shift()))
    plan = planner.knapsack.plan(budget_per_head, per_customer=True)
    figures = plan_figures(run, planner, plan, [], per_customer=True)
    figures = replace(Bounds(run).figures(figures, per_customer=True), budget=budget_per_head)
    aucc, qini = ranking_metrics(evidence) if len(run.labels) == 2 else (None, None)
    observed = eom(planner.estimator, budget_per_head, planner.budgets() / len(evidence))
    level = None if observed is None else run.outcome.from_gain(observed)
    return Evaluation(**vars(figures), eom=level, aucc=aucc, qini=qini)
