"""When a campaign's results come back: promised against realised, and the next training file."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.allocation.evaluation.interval import CriticalValues, Interval
from shadowprice.data.checks.assignment import read_arms
from shadowprice.data.ids import match_rows
from shadowprice.data.io.frames import with_index
from shadowprice.data.notices import Notice
from shadowprice.data.parsing import as_text, unescaped
from shadowprice.data.people import ids_of
from shadowprice.data.preparation import read_outcomes, read_prices
from shadowprice.data.summary import Summarised
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import label_key
from shadowprice.options.planning import PlanTerms
from shadowprice.options.roles import ColumnRoles
from shadowprice.planning.audience import Audience
from shadowprice.planning.doses import at_doses, tested_offers
from shadowprice.planning.figures import units_of
from shadowprice.planning.promise import promise_of
from shadowprice.planning.round_file import round_file
from shadowprice.planning.wording import Units
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.viewable import Viewable

_LEAST_CONTROLS, _LEAST_CONTROL_CLUSTERS = 20, 3
_ROUNDING = 1e-4
_OTHER_AMOUNTS = (
    "This round tested other amounts than the earlier ones did, so the next run takes it as its "
    "only experiment."
)
_REPRICED = (
    "The list was planned at other prices than the run's, and realised spend is changed in the "
    "same way. The next round keeps the run's own prices, so plan it with the same price options."
)


@dataclass(frozen=True, repr=False)
class Results(Viewable, Summarised):
    """Totals of `revenue`, `spend` and `extra_revenue`. The last is measured on the slice.

    `revenue` is the outcome's own level, and `extra_revenue` its change in the better direction.
    `table` and `roles` are for the next training; `roles` is None if nobody was randomised. It
    `adds_up` with the earlier rounds unless it tested other amounts, or there were none.
    """

    promised: dict[str, float]
    realised: dict[str, Interval | None]
    notices: list[Notice]
    units: Units
    table: pd.DataFrame = field(repr=False)
    roles: ColumnRoles | None = field(repr=False)
    adds_up: bool = field(repr=False)


def join_results(
    audience: Audience, sent: Table, outcomes: Table, saved: Scenario | None = None
) -> Results:
    """Join the audience, the `sent` list and its `outcomes` by id."""
    run, people = audience.run, audience.people
    assert people
    ids = ids_of(people.table, people.id_column)
    plan, seen = (_in_order_of(ids, with_index(x), people.key) for x in (sent, outcomes))
    labels = run.labels
    typed = plan.with_columns({"treatment": unescaped(as_text(plan.raw("treatment")))})
    arm = read_arms(typed, "treatment", labels)
    plan.refuse_rows("treatment", arm < 0, "is not an offer", f"Write one of {quoted(labels)}.")
    revenue, cost = read_outcomes(seen, run.roles, read_prices(seen, run.roles, labels), arm)
    listed = plan.numbers("expected_cost")
    own = audience.predictions.cost[range(len(arm)), arm].double().numpy()
    terms, units, notices = PlanTerms(), units_of(run), [*run.record.carried_notices, *sent.remarks]
    if not np.allclose(listed, own, _ROUNDING):
        cost = _at_listed_prices(listed, own, arm, cost)
        if not (run.roles.cost or run.roles.redeemed):
            known = {x.label: x.price or 0 for x in run.offers}
            terms = PlanTerms(arm_cost=known | _fixed_prices(labels, listed, arm))
        units = replace(units, counts_people=False)
        notices.append(Notice("warning", _REPRICED))
    promised, unrecorded = promise_of(audience, plan, arm, terms, saved)
    extra = _extra_revenue(audience, plan, arm, run.outcome.to_gain(revenue))
    realised = {
        "revenue": _exact_total(revenue),
        "spend": _exact_total(cost),
        "extra_revenue": extra,
    }
    frame, next_roles, about_file = round_file(audience, plan, seen, arm, run.roles)
    frame = people.under_their_index(frame)
    notices += unrecorded + about_file
    if extra is None:
        text = f"Too few got the control at random to measure the {units.gain}."
        notices.append(Notice("warning", f"{text} Use --explore next time."))
    given = {run.offers[x].amount for x in np.unique(arm)}
    has_same_amounts = given == {offer.amount for offer in tested_offers(run)}
    if next_roles and not has_same_amounts:
        notices.append(Notice("info", _OTHER_AMOUNTS))
    adds_up = has_same_amounts and run.record.has_rounds
    return Results(promised, realised, notices, units, frame, next_roles, adds_up)


def at_listed_doses(run: UpliftRun, sent: Table) -> UpliftRun:
    """A list may hold amounts between the tested ones."""
    listed = sent.labels("treatment")
    is_tested = {*listed.keys} <= {*map(label_key, run.labels)}
    return run if is_tested else at_doses(run, listed.names)


def _in_order_of(ids: pa.Array, table: Table, id_column: str) -> Table:
    remedy = "Give everyone a row, even those who bought nothing."
    rows = match_rows(table, id_column, ids, "the audience", remedy)
    return table if rows is None else table.part(table.name, rows)


def _exact_total(values: np.ndarray) -> Interval:
    total = float(values.sum())
    return Interval(total, total, total)


def _at_listed_prices(
    listed: np.ndarray, own: np.ndarray, arm: np.ndarray, cost: np.ndarray
) -> np.ndarray:
    """Each person's cost, changed as the list changed the run's `own` predictions.

    A share or an added cost is a straight line in those. Any other listed price is paid as it is.
    """
    paid = listed.copy()
    for rows in (arm == offer for offer in np.unique(arm)):
        if np.allclose(listed[rows], own[rows], _ROUNDING):
            paid[rows] = cost[rows]
        elif np.ptp(own[rows]) > 0 and rows.sum() > 2:
            line = np.polynomial.Polynomial.fit(own[rows], listed[rows], 1)
            if np.allclose(line(own[rows]), listed[rows], _ROUNDING):
                paid[rows] = line(cost[rows])
    return paid


def _fixed_prices(labels: list[str], listed: np.ndarray, arm: np.ndarray) -> dict[str, float]:
    """Of the offers that the list has one price for."""
    by_offer = {labels[offer]: listed[arm == offer] for offer in np.unique(arm)}
    return {label: x[0] for label, x in by_offer.items() if np.allclose(x, x[0], _ROUNDING)}


def _extra_revenue(
    audience: Audience, plan: Table, arm: np.ndarray, gain: np.ndarray
) -> Interval | None:
    """The gain beyond the model's guess for the control, less that guess's error on the slice."""
    if not plan.has("randomised"):
        return None
    is_control = plan.yes_or_no("randomised") & (arm == 0)
    if is_control.sum() < _LEAST_CONTROLS:
        return None
    surprise = gain - audience.predictions.revenue[:, 0].double().numpy()
    is_open = (plan.numbers("eligible_offers") > 1) | (arm != 0)
    weight = np.where(is_control, 1 / plan.numbers("propensity"), 0)
    weight *= is_open.sum() / weight.sum()
    terms = (is_open - weight) * (surprise - weight @ surprise / is_open.sum())
    if not (column := audience.run.record.design.cluster):
        return Interval.around(float(terms.sum()), float(terms @ terms))
    cluster = audience.clusters(column)
    share = np.bincount(cluster, weight) / weight.sum()
    if np.count_nonzero(share) < _LEAST_CONTROL_CLUSTERS:
        return None
    # Each control cluster pulls the mean toward itself, which hides that share of its error.
    variance = np.square(np.bincount(cluster, terms)) @ (1 / (1 - share))
    critical = CriticalValues(degrees_of_freedom=max(1, 1 / (share @ share) - 1))
    return Interval.around(float(terms.sum()), float(variance), critical.at())
