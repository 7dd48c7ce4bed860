"""When a campaign's results come back: promised against realised, and the next training file."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.allocation.evaluation.interval import CriticalValues, Interval
from shadowprice.data.checks.assignment import read_arms
from shadowprice.data.ids import as_typed, match_rows
from shadowprice.data.notices import Notice
from shadowprice.data.preparation import read_outcomes, read_prices
from shadowprice.data.summary import Summarised
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.options.planning import PlanTerms
from shadowprice.options.roles import ColumnRoles
from shadowprice.planning.audience import ROW, Audience, ids_of
from shadowprice.planning.figures import units_of
from shadowprice.planning.promise import promise_of
from shadowprice.planning.round_file import round_file
from shadowprice.planning.wording import Units
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRun

_LEAST_CONTROLS, _LEAST_CONTROL_CLUSTERS = 20, 3


@dataclass(frozen=True)
class Results(Summarised):
    """Totals of `revenue`, `spend` and `extra_revenue`. The last is measured on the slice.

    `revenue` is the outcome's own level, and `extra_revenue` its change in the better direction.
    `table` and `roles` are for the next training; `roles` is None if nobody was randomised.
    """

    promised: dict[str, float]
    realised: dict[str, Interval | None]
    notices: list[Notice]
    units: Units
    table: pd.DataFrame = field(repr=False)
    roles: ColumnRoles | None = field(repr=False)


def join_results(
    run: UpliftRun, table: Table, sent: Table, outcomes: Table, saved: Scenario | None = None
) -> Results:
    """Join the audience's `table`, the `sent` list and its `outcomes` by id."""
    audience = Audience.of_table(run, table)
    ids = ids_of(table, audience.id_column)
    plan, seen = (_in_order_of(ids, x, audience.id_column or ROW) for x in (sent, outcomes))
    labels = run.labels
    typed = plan.with_columns({"treatment": as_typed(plan.raw("treatment"))})
    arm = read_arms(typed, "treatment", labels)
    plan.refuse_rows("treatment", arm < 0, "is not an offer", f"Write one of {quoted(labels)}.")
    revenue, cost = read_outcomes(seen, run.roles, read_prices(seen, run.roles, labels), arm)
    prices, cost, repriced = _at_listed_prices(audience, plan.numbers("expected_cost"), arm, cost)
    promised, unrecorded = promise_of(audience, plan, arm, PlanTerms(arm_cost=prices), saved)
    extra = _extra_revenue(audience, plan, arm, run.outcome.to_gain(revenue))
    realised = {
        "revenue": _exact_total(revenue),
        "spend": _exact_total(cost),
        "extra_revenue": extra,
    }
    roles = run.roles.replace(arm_cost=prices) if prices else run.roles
    frame, next_roles, about_file = round_file(audience, plan, seen, arm, roles)
    notices = [*run.record.carried_notices, *repriced, *unrecorded, *about_file]
    units = units_of(run)
    if (cost != (arm > 0)).any():
        units = replace(units, counts_people=False)  # The list was planned at prices of its own.
    if extra is None:
        text = f"Too few got the control at random to measure the {units.gain}."
        notices.append(Notice("warning", f"{text} Use --explore next time."))
    return Results(promised, realised, notices, units, frame, next_roles)


def _in_order_of(ids: pa.Array, table: Table, id_column: str) -> Table:
    remedy = "Give everyone a row, even those who bought nothing."
    rows = match_rows(table, id_column, ids, "the audience", remedy)
    return table if rows is None else table.part(table.name, rows)


def _exact_total(values: np.ndarray) -> Interval:
    total = float(values.sum())
    return Interval(total, total, total)


def _at_listed_prices(
    audience: Audience, listed: np.ndarray, arm: np.ndarray, cost: np.ndarray
) -> tuple[dict[str, float], np.ndarray, list[Notice]]:
    """The list's prices, if it has one for each offer and they are new, and each person's cost."""
    run = audience.run
    own = audience.predictions.cost[range(len(arm)), arm]
    if run.roles.cost or np.allclose(listed, own, 1e-4):
        return {}, cost, []
    if run.roles.redeemed:
        text = "The list was planned at other prices, but realised spend is at the run's own."
        return {}, cost, [Notice("warning", text)]
    prices = np.array([x.price or 0 for x in run.offers], float)
    prices[arm] = listed
    is_by_offer = np.allclose(prices[arm], listed, 1e-4)
    return dict(zip(run.labels, prices.tolist(), strict=True)) if is_by_offer else {}, listed, []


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
