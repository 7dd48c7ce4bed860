"""A send's results as rows to train on. They hold only the run's features and roles."""

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.data.keys import ROW
from shadowprice.data.notices import Notice
from shadowprice.data.parsing import today
from shadowprice.data.people import ids_of
from shadowprice.data.roles import PROPENSITY, ROW_SOURCE
from shadowprice.data.table import Table
from shadowprice.options.roles import ColumnRoles
from shadowprice.planning.audience import Audience


def round_file(
    audience: Audience, sent: Table, seen: Table, arm: np.ndarray, roles: ColumnRoles
) -> tuple[pd.DataFrame, ColumnRoles | None, list[Notice]]:
    """The rows, and their roles; None if nobody was randomised. All tables are in one order."""
    run, table = audience.run, audience.table
    assert table
    columns = {
        audience.id_column or ROW: ids_of(table, audience.id_column),
        roles.treatment: pa.array(np.array(run.labels)[arm]),
    }
    for name in filter(None, (roles.revenue, roles.cost, roles.redeemed, *roles.outcomes)):
        if seen.has(name):  # A ledger has none of the other outcomes.
            columns[name] = pa.array(seen.numbers(name), from_pandas=True)
    for feature in run.encoder.features:
        if feature.name not in audience.absent:
            columns[feature.name] = _plain(table, feature.name, feature.kind in ("number", "score"))
    cluster = run.record.design.cluster
    if cluster and table.has(cluster):
        columns.setdefault(cluster, table.raw(cluster))
    notices = []
    if roles.time and (dated := next((x for x in (table, seen) if x.has(roles.time)), None)):
        columns[roles.time] = dated.raw(roles.time)
    elif roles.time and any(feature.kind == "date" for feature in run.encoder.features):
        columns[roles.time] = pa.repeat(today(), len(arm))
        text = f"'{roles.time}' is set to today. For the true send date, add it to the outcomes."
        notices.append(Notice("warning", text))

    next_roles = None
    if sent.has("randomised") and (is_drawn := sent.yes_or_no("randomised")).any():
        # Someone who could not get an offer says nothing about it, which an experiment row must.
        n_eligible = sent.numbers("eligible_offers")
        is_whole = is_drawn & (n_eligible == n_eligible.max())
        source = None if is_whole.all() else roles.source or ROW_SOURCE
        if source:
            columns[source] = pa.array(np.where(is_whole, "experiment", "log"))
        propensity = roles.propensity or PROPENSITY
        columns[propensity] = pa.array(sent.numbers("propensity"), mask=~is_whole)
        next_roles = roles.replace(
            source=source,
            propensity=propensity,
            id=audience.id_column,
            time=roles.time if roles.time in columns else None,
            cluster=cluster,
            features=roles.features and [feature.name for feature in run.encoder.features],
            arm_share={},
            outcomes=[x for x in roles.outcomes if x in columns],
            strata=(),
            after=(),
        )
        if n_partial := int((is_drawn & ~is_whole).sum()):
            text = f"{n_partial:,} randomised people lacked some offer, so they join the log."
            notices.append(Notice("info", text))
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype), next_roles, notices


def _plain(table: Table, column: str, is_number: bool) -> pa.Array:
    """Numbers are stored as numbers, since the new file no longer shows how they were spelt."""
    if is_number:
        return pa.array(table.numbers(column, is_feature=True), from_pandas=True)
    return table.raw(column)
