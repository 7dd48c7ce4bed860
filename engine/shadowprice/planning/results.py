"""When a campaign's results come back: promised against realised, and the next training file."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.data.checks.assignment import read_arms
from shadowprice.data.ids import as_typed, match_rows
from shadowprice.data.notices import Notice
from shadowprice.data.preparation import read_outcomes, read_prices
from shadowprice.data.summary import Summarised
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key
from shadowprice.options.roles import ColumnRoles
from shadowprice.planning.audience import ROW, Audience, ids_of
from shadowprice.runs.uplift_run import UpliftRun

_SOURCE, _PROPENSITY = "row_source", "propensity"
_LEAST_CONTROLS = 20


@dataclass(frozen=True)
class Results(Summarised):
    """Totals of `revenue`, `spend` and `extra_revenue`. The last is measured on the slice.

    `table` and `roles` are for the next training; `roles` is None if nobody was randomised.
    """

    promised: dict[str, float]
    realised: dict[str, Interval | None]
    notices: list[Notice]
    table: pd.DataFrame = field(repr=False)
    roles: ColumnRoles | None = field(repr=False)


def join_results(run: UpliftRun, table: Table, sent: Table, outcomes: Table) -> Results:
    """Join the audience's `table`, the `sent` list and its `outcomes` by id."""
    audience = Audience.of_table(run, table)
    id_column = audience.id_column or ROW
    ids = ids_of(table, audience.id_column)
    plan, seen = (_in_order_of(ids, x, id_column) for x in (sent, outcomes))
    labels = run.labels
    typed = plan.with_columns({"treatment": as_typed(plan.raw("treatment"))})
    arm = read_arms(typed, "treatment", labels)
    plan.refuse_rows("treatment", arm < 0, "is not an offer", f"Write one of {quoted(labels)}.")
    revenue, cost = read_outcomes(seen, run.roles, read_prices(seen, run.roles, labels), arm)
    roles, cost, notices = _at_listed_prices(
        run, audience, plan.numbers("expected_cost"), arm, cost
    )
    control = audience.predictions.revenue[:, 0].double().numpy()
    promised = {"revenue": plan.numbers("expected_revenue"), "spend": plan.numbers("expected_cost")}
    promised["extra_revenue"] = promised["revenue"] - control
    realised = {
        "revenue": _exact_total(revenue),
        "spend": _exact_total(cost),
        "extra_revenue": None,
    }
    kept = [x for x in (roles.revenue, roles.cost, roles.redeemed, *roles.outcomes) if x]
    columns = {id_column: ids, roles.treatment: pa.array(np.array(labels)[arm])}
    columns |= {name: pa.array(seen.numbers(name), from_pandas=True) for name in kept}
    next_roles = None
    if plan.has("randomised") and (is_drawn := plan.yes_or_no("randomised")).any():
        propensity = plan.numbers("propensity")
        n_eligible = plan.numbers("eligible_offers")
        realised["extra_revenue"] = _extra_revenue(
            revenue - control, arm, is_drawn, propensity, n_eligible
        )
        # Someone who could not get an offer says nothing about it, which an experiment row must.
        is_whole = is_drawn & (n_eligible == n_eligible.max())
        columns[_SOURCE] = pa.array(np.where(is_whole, "experiment", "log"))
        columns[_PROPENSITY] = pa.array(np.where(is_whole, propensity, np.nan), from_pandas=True)
        source = None if is_whole.all() else _SOURCE
        next_roles = roles.replace(
            source=source, propensity=_PROPENSITY, arm_share={}, id=id_column
        )
        if n_partial := int((is_drawn & ~is_whole).sum()):
            text = f"{n_partial:,} randomised people lacked some offer, so they join the log."
            notices.append(Notice("info", text))
    if realised["extra_revenue"] is None:
        text = (
            "Too few got the control at random to measure extra revenue. Use --explore next time."
        )
        notices.append(Notice("warning", text))
    taken = {*map(column_key, columns)}
    columns |= {x: table.cells[x] for x in table.columns if column_key(x) not in taken}
    frame = _with_plain_features(
        pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype), table, run
    )
    totals = {name: float(x.sum()) for name, x in promised.items() if not np.isnan(x).any()}
    return Results(totals, realised, notices, frame, next_roles)


def _in_order_of(ids: pa.Array, table: Table, id_column: str) -> Table:
    remedy = "Give everyone a row, even those who bought nothing."
    rows = match_rows(table, id_column, ids, "the audience", remedy)
    return table if rows is None else table.part(table.name, rows)


def _exact_total(values: np.ndarray) -> Interval:
    total = float(values.sum())
    return Interval(total, total, total)


def _at_listed_prices(
    run: UpliftRun, audience: Audience, listed: np.ndarray, arm: np.ndarray, cost: np.ndarray
) -> tuple[ColumnRoles, np.ndarray, list[Notice]]:
    """The list may have been planned at other prices than the run's."""
    roles, labels = run.roles, run.labels
    if roles.cost or np.allclose(listed, audience.predictions.cost[range(len(arm)), arm], 1e-4):
        return roles, cost, []
    if roles.redeemed:
        text = "The list was planned at other prices, but realised spend is at the run's own."
        return roles, cost, [Notice("warning", text)]
    prices = {x.label: x.price or 0 for x in run.offers}
    prices |= {labels[x]: float(listed[arm == x][0]) for x in np.unique(arm)}
    return roles.replace(arm_cost=prices), listed, []


def _extra_revenue(
    surprise: np.ndarray,
    arm: np.ndarray,
    is_drawn: np.ndarray,
    propensity: np.ndarray,
    n_eligible: np.ndarray,
) -> Interval | None:
    """Revenue beyond the model's guess for the control, less that guess's error on the slice."""
    is_open = (n_eligible > 1) | (arm != 0)
    is_control = is_drawn & (arm == 0)
    if is_control.sum() < _LEAST_CONTROLS:
        return None
    weight = np.where(is_control, 1 / propensity, 0)
    weight *= is_open.sum() / weight.sum()
    terms = (is_open - weight) * (surprise - weight @ surprise / is_open.sum())
    return Interval.around(float(terms.sum()), float(terms @ terms))


def _with_plain_features(frame: pd.DataFrame, table: Table, run: UpliftRun) -> pd.DataFrame:
    """Numbers are stored as numbers, since the new file no longer shows how they were spelt."""
    names = [x.name for x in run.encoder.features if x.kind == "number"]
    return frame.assign(**{table.find(x): table.numbers(x, is_feature=True) for x in names})
