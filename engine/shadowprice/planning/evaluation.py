"""Evaluate a run on the experiment that it holds."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from shadowprice.allocation.evaluation.deciles import Decile, deciles_of
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.metrics import by_uplift, eom, qini_curve, ranking_metrics
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data.checks.shift import Shift
from shadowprice.errors import InputError
from shadowprice.planning.bounds import Bounds
from shadowprice.planning.figures import PlanFigures, plan_figures
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.viewable import Viewable

_POINTS = 101
_USUAL_SHARE = 0.3


@dataclass(frozen=True)
class CurvePoint:
    """Per customer. `untargeted` is the best plan of the same spend that ignores features."""

    budget: float
    extra_revenue: Interval
    untargeted: float


@dataclass(frozen=True, repr=False)
class Evaluation(Viewable, PlanFigures):
    """Figures per customer. `eom` is a level of the outcome, and not a gain.

    `aucc` and `qini` are None unless there are exactly two arms.
    """

    eom: float | None
    aucc: float | None
    qini: float | None
    curve: list[CurvePoint]
    deciles: list[Decile]
    _planner: Planner = field(repr=False, compare=False)

    def budget_curve(self) -> pd.DataFrame:
        """The extra revenue per customer at each budget, with its 95% interval."""
        rows = [(x.budget, *vars(x.extra_revenue).values(), x.untargeted) for x in self.curve]
        return pd.DataFrame(rows, columns=["budget", "extra_revenue", "low", "high", "untargeted"])

    def qini_curve(self) -> pd.DataFrame:
        """For each offer, Radcliffe's curve on its rows and the control's, over their number."""
        shares, parts = np.linspace(0, 1, _POINTS), []
        for arm, label in enumerate([*self.mix][1:], 1):
            rows, gain = qini_curve(*by_uplift(self._planner.estimator.evidence, arm))
            curve = np.interp(shares, rows / rows[-1], gain / rows[-1])
            columns = {"share": shares, "qini": curve, "random": shares * curve[-1]}
            parts.append(pd.DataFrame({"offer": label, **columns}))
        return pd.concat(parts, ignore_index=True)


def planner_of(run: UpliftRun) -> Planner:
    """For the experiment's own people."""
    evidence, served = run.evidence, run.experiment_predictions
    if run.record.is_provisional:
        raise InputError(
            "This run is provisional, and has no experiment to be measured on. Give one (--on)."
        )
    return Planner(Knapsack.of(served), ReweightedExperiment(evidence, served, Shift()))


def evaluate_run(run: UpliftRun, budget_per_head: float) -> Evaluation:
    """What the plan earns per customer, measured on rows that the scoring model never saw."""
    planner, evidence = planner_of(run), run.evidence
    plan = planner.knapsack.plan(budget_per_head, per_customer=True)
    figures = plan_figures(run, planner, plan, [], per_customer=True)
    figures = replace(Bounds(run).figures(figures, per_customer=True), budget=budget_per_head)
    aucc, qini = ranking_metrics(evidence) if len(run.labels) == 2 else (None, None)
    observed = eom(planner.estimator, budget_per_head, planner.budgets() / len(evidence))
    return Evaluation(
        **vars(figures),
        eom=None if observed is None else run.outcome.from_gain(observed),
        aucc=aucc,
        qini=qini,
        curve=curve_of(planner),
        deciles=deciles_of(planner.estimator, run.labels) if planner.is_covered else [],
        _planner=planner,
    )


def curve_of(planner: Planner) -> list[CurvePoint]:
    """Empty where the experiment cannot measure it."""
    if not planner.is_covered:
        return []
    estimator, budgets = planner.estimator, planner.budgets()
    spends = budgets[:: len(budgets) // (_POINTS - 1)] / len(estimator.evidence)
    true_spends = spends + estimator.trace_overspend(spends).mean
    untargeted = estimator.untargeted.shares(true_spends) @ estimator.mean(estimator.extra)
    low, middle, high = estimator.trace_extra_revenue(spends).band(1).edges
    columns = (x.tolist() for x in (spends, untargeted, middle, low, high))
    return [CurvePoint(x, Interval(*extra), line) for x, line, *extra in zip(*columns, strict=True)]


def usual_budget(run: UpliftRun) -> float:
    """A round amount per customer, part of the way from the cheapest offer to the dearest."""
    costs = np.array([x.price or 0 for x in run.offers])
    if run.has_rows:
        costs = run.experiment_predictions.cost.mean(0).numpy()
    return float(f"{costs.min() + _USUAL_SHARE * (np.ptp(costs) or 1):.2g}")
