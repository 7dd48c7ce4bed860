"""Judge a run on its own experiment."""

from dataclasses import dataclass, replace

from shadowprice.allocation.knapsack import Knapsack
from shadowprice.allocation.metrics import eom, ranking_metrics
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.trial import Trial
from shadowprice.api.findings import Finding, describe_plan
from shadowprice.api.loading import RunSource, load_as
from shadowprice.data.shift import Shift
from shadowprice.runs.uplift_run import Run


@dataclass(frozen=True)
class Evaluation(Finding):
    """Figures a head. `aucc` and `qini` are None unless there are exactly two arms."""

    eom: float | None
    aucc: float | None
    qini: float | None


def evaluate(run: RunSource, budget_per_head: float) -> Evaluation:
    """What the plan earns a head, measured on rows that the scoring model never saw."""
    run = load_as(Run, run)
    evidence, typical = run.evidence, run.experiment_predictions
    planner = Planner(Knapsack.of(typical), Trial(evidence, typical, Shift()))
    plan = planner.knapsack.plan(budget_per_head, a_head=True)
    finding = replace(describe_plan(run, planner, plan, [], a_head=True), budget=budget_per_head)
    aucc, qini = ranking_metrics(evidence) if len(run.record.labels) == 2 else (None, None)
    observed = eom(planner.valuer, budget_per_head, planner.budgets() / len(evidence))
    return Evaluation(**vars(finding), eom=observed, aucc=aucc, qini=qini)
