"""Judge a run on its own experiment."""

from dataclasses import dataclass, replace

from shadowprice.allocation.evaluation.metrics import eom, ranking_metrics
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data.checks.shift import Shift
from shadowprice.planning.allocation import PlanFigures, describe_plan
from shadowprice.runs.uplift_run import UpliftRun


@dataclass(frozen=True)
class Evaluation(PlanFigures):
    """Figures a head. `aucc` and `qini` are None unless there are exactly two arms."""

    eom: float | None
    aucc: float | None
    qini: float | None


def evaluate_run(run: UpliftRun, budget_per_head: float) -> Evaluation:
    """What the plan earns a head, measured on rows that the scoring model never saw."""
    evidence, typical = run.evidence, run.experiment_predictions
    planner = Planner(Knapsack.of(typical), ReweightedExperiment(evidence, typical, Shift()))
    plan = planner.knapsack.plan(budget_per_head, a_head=True)
    finding = replace(describe_plan(run, planner, plan, [], a_head=True), budget=budget_per_head)
    aucc, qini = ranking_metrics(evidence) if len(run.record.labels) == 2 else (None, None)
    observed = eom(planner.valuer, budget_per_head, planner.budgets() / len(evidence))
    return Evaluation(**vars(finding), eom=observed, aucc=aucc, qini=qini)
