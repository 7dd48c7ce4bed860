"""What is reported about a plan, as plain numbers, intervals and text."""

from dataclasses import dataclass
from itertools import compress

from shadowprice.allocation.constrained_planner import ConstrainedPlanner, RulePrice
from shadowprice.allocation.evaluation.interval import Interval, Verdict, verdict_of
from shadowprice.allocation.goals import Advice
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.checks.assignment import MIN_ARM_ROWS
from shadowprice.data.notices import Notice
from shadowprice.data.summary import Summarised
from shadowprice.errors import quoted
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.wording import UNMEASURED, Units, amount, verdict_sentence
from shadowprice.runs.uplift_run import UpliftRun

_THIN = (
    "The experiment gave {} to fewer than {} people each, so the totals are the model's "
    "predictions and no interval is claimed. For intervals, keep to well-tested amounts (--doses)."
)


@dataclass(frozen=True)
class PlanFigures(Summarised):
    """What the experiment says about a plan.

    `shadow_price` is the model's opinion of what one more unit of budget earns, and
    `marginal_return` the experiment's measurement of it. `gain_from_log` compares the plan with
    one learnt from the experiment alone.
    """

    budget: float
    shadow_price: float
    mix: dict[str, int]
    spend: Interval
    extra_revenue: Interval
    gain_over_untargeted: Interval
    marginal_return: Interval | None
    gain_from_log: Interval | None
    verdict: Verdict
    explanation: str
    notices: list[Notice]
    units: Units


@dataclass(frozen=True)
class Exploration:
    """The randomised slice: the effect per customer that it finds at 80% power, and its price."""

    people: int
    detects: float
    revenue_lost: float | None


@dataclass(frozen=True)
class AllocationFigures(PlanFigures):
    """Totals over an audience.

    `profit` and `outcomes` are what the plan adds, against giving everyone the control. `list_cost`
    is the list's own total of predicted costs, where `spend` is the experiment's measure of it.
    """

    rows: int
    list_cost: float
    held_back: float
    profit: Interval | None
    rules: list[RulePrice]
    outcomes: dict[str, Interval]
    exploration: Exploration | None
    advice: Advice | None


def units_of(run: UpliftRun, terms: PlanTerms | None = None) -> Units:
    """Prices turn a budget of people into money."""
    is_priced = terms is not None and bool(terms.arm_cost or terms.cost_column)
    counts_people = run.roles.counts_people and not is_priced
    return Units(run.outcome.name, run.outcome.lower_is_better, counts_people)


def plan_figures(
    run: UpliftRun,
    planner: Planner,
    plan: Plan,
    notices: list[Notice],
    per_customer: bool = False,
    terms: PlanTerms | None = None,
) -> PlanFigures:
    """Totals over the planner's people or, with `per_customer`, means in their population."""
    value = planner.evaluate(plan, per_customer)
    units, carried = units_of(run, terms), run.record.carried_notices
    alarms = [notice for notice in carried if notice.level == "alarm"]
    gain = value.gain_over_untargeted
    verdict = "no-evidence" if alarms else verdict_of(gain)
    counts = plan.totals.counts.tolist()
    divisor = sum(counts) if per_customer else 1
    explanation = verdict_sentence(verdict, gain, units, bool(alarms), run.record.is_adopted)
    leftover = _explain_leftover(plan, divisor, isinstance(planner, ConstrainedPlanner))
    if thin := _thin_offers(run):
        notices = [*notices, Notice("warning", _THIN.format(quoted(thin), MIN_ARM_ROWS))]
    return PlanFigures(
        budget=plan.budget / divisor,
        shadow_price=plan.shadow_price,
        mix=dict(zip(run.labels, counts, strict=True)),
        **vars(value),
        verdict=verdict,
        explanation=explanation if run.is_measured or alarms else UNMEASURED[run.record.basis],
        notices=list(dict.fromkeys([*alarms, *carried, *notices, *leftover])),
        units=units,
    )


def _thin_offers(run: UpliftRun) -> list[str]:
    return list(compress(run.labels, run.evidence.is_thin)) if run.is_measured else []


def _explain_leftover(plan: Plan, divisor: int, has_rules: bool) -> list[Notice]:
    left = plan.allowance - plan.spend
    if left <= 0.01 * abs(plan.budget):
        return []
    if plan.shadow_price:
        reason = "no further useful offer fits into it"
    else:
        reason = "every offer that is predicted to help is already funded"
    if has_rules:
        reason += ", as far as the rules allow"
    return [Notice("info", f"{amount(left / divisor)} of the budget is left, because {reason}.")]
