"""Judge runs on a new experiment: against what they promised, and against each other."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.evaluation.staleness import Standing, Totals, shortfall_of, standing_of
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.options.evaluation import NewRoles
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.evaluation import Evaluation, evaluate_run
from shadowprice.planning.new_experiment import on_new_experiment
from shadowprice.planning.wording import Units, amount, with_range
from shadowprice.runs.uplift_run import UpliftRun


@dataclass(frozen=True)
class Challenge:
    """A challenger's `gain` per customer over the champion, on the same rows and budget.

    The intervals hold for all the challengers at once.
    """

    gain: Interval
    verdict: Literal["better", "no-evidence", "worse"]
    explanation: str
    extra_revenue: Interval
    standing: Standing


@dataclass(frozen=True, repr=False)
class Retest(Evaluation):
    """The champion's figures on the new experiment, and what it `promised` for those people."""

    promised: Totals
    standing: Standing
    stale: bool
    conclusion: str
    challengers: dict[str, Challenge]


def retest(
    runs: dict[str, UpliftRun], table: Table, budget_per_head: float, roles: NewRoles
) -> Retest:
    found = {
        name: _judged(*pair, budget_per_head, table)
        for name, pair in on_new_experiment(runs, table, roles).items()
    }
    (title, champion), *others = found.items()
    challengers = {name: _challenge(name, x, title, champion, len(others)) for name, x in others}
    doubts = [
        replace(notice, text=f"'{name}': {notice.text}")
        for name, x in others
        for notice in x.notices
        if notice.level != "info" and notice not in champion.notices
    ]
    return replace(champion, challengers=challengers, notices=[*champion.notices, *doubts])


def _judged(run: UpliftRun, tested: UpliftRun, budget_per_head: float, table: Table) -> Retest:
    found = evaluate_run(tested, budget_per_head)
    people = replace(Audience.of_experiment(tested), run=run, absent=run.encoder.absent_from(table))
    promised = _promise(Campaign(run, people, PlanTerms(reserve=0)), budget_per_head)
    measured = Totals(found.extra_revenue, found.gain_over_untargeted, found.spend)
    standing: Standing = "unclear"
    conclusion = "A check failed, so this experiment cannot judge the run."
    if not _is_doubted(found):
        standing = standing_of(measured, promised)
        conclusion = _conclusion(standing, measured, promised, found.units)
    earlier = [
        Notice("warning", f"What the run promised is in doubt. {notice.text}")
        for notice in run.record.notices
        if notice.level == "alarm"
    ]
    return Retest(
        **vars(replace(found, notices=[*found.notices, *earlier])),
        promised=promised,
        standing=standing,
        stale=standing == "stale",
        conclusion=conclusion,
        challengers={},
    )


def _is_doubted(found: Evaluation) -> bool:
    is_alarmed = any(notice.level == "alarm" for notice in found.notices)
    return is_alarmed or found.extra_revenue.low is None


def _promise(campaign: Campaign, budget_per_head: float) -> Totals:
    """What `allocate` would have said of these people."""
    planner = campaign.planner
    value = planner.evaluate(planner.knapsack.plan(budget_per_head, per_customer=True))
    totals = value.extra_revenue, value.gain_over_untargeted, value.spend
    return Totals(*(total.times(1 / len(campaign)) for total in totals))


def _conclusion(standing: Standing, measured: Totals, promised: Totals, units: Units) -> str:
    name = shortfall_of(measured, promised) or "extra_revenue"
    now, then = getattr(measured, name), getattr(promised, name)
    finding = {
        "extra_revenue": f"Per customer, the {units.gain} is",
        "gain_over_untargeted": "Per customer, the gain over an untargeted plan is",
        "spend": f"Per customer, the {units.spend} is",
    }[name]
    said = "predicted" if then.low is None else "promised"
    lead = {
        "holds": "The run still holds.",
        "stale": "The run is stale: it needs a new model.",
        "unclear": "This experiment cannot say whether the run still holds.",
    }[standing]
    if standing == "stale" and then.low is None:
        lead = "The run falls short of its predictions, which it may never have met."
    return f"{lead} {finding} {with_range(now)}, where {amount(then.estimate)} was {said}."


def _challenge(
    name: str, own: Retest, title: str, champion: Retest, n_challengers: int
) -> Challenge:
    """What either spends beyond its predictions is priced at the marginal return."""
    slope = champion.marginal_return
    price = max(0, slope.estimate if slope else 0)
    terms = []
    for found in (own, champion):
        planner = found._planner
        plan, estimator = planner.knapsack.plan(found.budget, per_customer=True), planner.estimator
        replayed = planner.replay(plan.spend / len(planner.knapsack))
        terms.append(under(estimator.extra - price * estimator.overspend, replayed))
    gap = estimator.measure(terms[0] - terms[1])
    critical = estimator.critical.at(comparisons=n_challengers)
    gain = Interval.around(float(gap.mean), float(gap.variance), critical)
    assert gain.low is not None and gain.high is not None
    verdict: Literal["better", "no-evidence", "worse"] = "no-evidence"
    lead = f"The experiment cannot tell '{name}' from '{title}'."
    if _is_doubted(own) or _is_doubted(champion):
        lead = f"A check failed, so '{name}' and '{title}' cannot be ranked."
    elif gain.low > 0 or gain.high < 0:
        verdict = "better" if gain.low > 0 else "worse"
        lead = f"'{name}' is {verdict} than '{title}'."
    text = f"{lead} Against it, '{name}' {own.units.moves(gain)} per customer."
    if not math.isclose(own.spend.estimate, champion.spend.estimate, rel_tol=0.02):
        text += (
            f" It spends {amount(own.spend.estimate)} against {amount(champion.spend.estimate)}; "
            "any spend beyond a run's own prediction is charged at the marginal return."
        )
    return Challenge(gain, verdict, text, own.extra_revenue, own.standing)
