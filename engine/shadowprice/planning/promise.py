"""What a list's plan promised when it was made."""

import numpy as np
import torch

from shadowprice.allocation.solver.plan import Plan, PredictedTotals
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.offer_list import PLAN_EXTRA, PLAN_SPEND
from shadowprice.runs.scenarios import Scenario

_PREDICTED = (
    "This list was planned with rules, clusters or a slice that it does not record, so "
    "'promised' is the model's prediction, and not the plan's measured figure. For that figure, "
    "give the saved plan (--scenario)."
)


def promise_of(
    audience: Audience, sent: Table, arm: np.ndarray, terms: PlanTerms, saved: Scenario | None
) -> tuple[dict[str, float], list[Notice]]:
    """`sent` is in the audience's order, and `terms` hold the prices that it shows."""
    run = audience.run
    cost = sent.numbers("expected_cost")
    promised = {"spend": float(cost.sum())}
    if run.predicts_revenue:
        levels = sent.numbers("expected_revenue")
        extra = run.outcome.to_gain(levels) - audience.predictions.revenue[:, 0].double().numpy()
        promised = {"revenue": float(levels.sum()), **promised, "extra_revenue": float(extra.sum())}
        promised = {name: total for name, total in promised.items() if not np.isnan(total)}
    if not run.knows_levels:
        promised.pop("revenue", None)
    totals: tuple[float, float] | None
    if sent.has(PLAN_SPEND) and sent.has(PLAN_EXTRA):
        totals = float(sent.numbers(PLAN_SPEND)[0]), float(sent.numbers(PLAN_EXTRA)[0])
    elif saved:
        totals = _as_saved(audience, arm, saved)
    else:
        totals = _measured_again(Campaign(run, audience, terms), torch.tensor(arm), cost)
    if totals is None:
        return promised, [Notice("warning", _PREDICTED)]
    return promised | {"spend": totals[0], "extra_revenue": totals[1]}, []


def _as_saved(audience: Audience, arm: np.ndarray, saved: Scenario) -> tuple[float, float]:
    saved.require_suppression(file for file, _ in audience.suppressed)
    plan, _ = Campaign(audience.run, audience, saved.terms).solve(saved.budget)
    if not np.array_equal(plan.arm, arm):
        raise InputError(
            "The scenario gives these people other offers than the list does. Give the scenario "
            "that was saved with the list, or none."
        )
    return saved.recommendation.spend.estimate, saved.recommendation.extra_revenue.estimate


def _measured_again(
    campaign: Campaign, arm: torch.Tensor, cost: np.ndarray
) -> tuple[float, float] | None:
    """A plan with no rules follows from its spend. None if the list is not such a plan."""
    knapsack = campaign.planner.knapsack
    totals = PredictedTotals.of(campaign.predictions, arm)
    spend = float(totals.spend)
    best = knapsack.plan(max(spend, knapsack.cheapest))
    is_best = totals.extra >= best.totals.extra - 1e-4 * best.totals.extra.abs()
    if not (is_best and np.isclose(spend, cost.sum(), rtol=1e-4)):
        return None
    value = campaign.planner.evaluate(Plan(spend, best.shadow_price, totals, lambda: [arm]))
    return value.spend.estimate, value.extra_revenue.estimate
