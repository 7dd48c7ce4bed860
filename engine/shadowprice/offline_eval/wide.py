"""One row for each request becomes one row for each request and policy."""

import numpy as np
import pyarrow as pa

from shadowprice.data.parsing import as_text
from shadowprice.data.roles import guess_column, guess_id
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key
from shadowprice.options.offline_eval import RequestRoles

_POLICY, _REQUEST, _CHOICE = "(policy)", "(request)", "chosen_item_id"


def lengthen(
    table: Table, roles: RequestRoles, items: Table | None, item: str | None
) -> tuple[Table, RequestRoles]:
    """`item` is the column of ids in `items`, whose other columns are joined to each choice."""
    policies = list(dict.fromkeys(map(table.find, (str(roles.logged), *roles.choices))))
    for column in policies:
        labels = table.labels(column)
        is_blank = np.array([key == "" for key in labels.keys])[labels.codes]
        table.refuse_rows(
            column, is_blank, "has no choice", "Replay every policy on every request."
        )
    request = np.tile(np.arange(table.n_rows), len(policies))
    place = np.arange(len(policies)).repeat(table.n_rows)
    only_logged = pa.array(request, mask=place > 0)
    seen_once = {table.find(column) for column in (roles.reward, roles.propensity) if column}
    columns = {
        name: table.cells[name].take(only_logged if name in seen_once else request)
        for name in table.columns
        if name not in policies
    }
    columns[_CHOICE] = pa.concat_arrays([as_text(table.raw(x)) for x in policies])
    columns[_POLICY] = pa.array(policies).take(place)
    if not roles.request:
        columns[_REQUEST] = pa.array(request)
    long = table.with_columns(columns)
    if items:
        long = table.with_columns(columns | _item_columns(long, items, item))
    features = roles.features
    if features:
        features = (*features, _CHOICE)
    request_column = roles.request or _REQUEST
    return long, roles.replace(
        request=request_column, policy=_POLICY, choices=(), features=features
    )


def _item_columns(long: Table, items: Table, item: str | None) -> dict[str, pa.Array]:
    key = items.find(item or guess_column(items.columns, "item|ad") or guess_id(items) or "item_id")
    known, chosen = items.labels(key), long.labels(_CHOICE)
    items.refuse_rows(key, known.counts[known.codes] > 1, "repeats an item", "List each once.")
    row_of = {known.keys[code]: row for row, code in enumerate(known.codes)}
    if missing := [
        name for x, name in zip(chosen.keys, chosen.names, strict=True) if x not in row_of
    ]:
        items.refuse(f"column '{key}' lacks {quoted(missing, 5)}, which a policy chose. Add them.")
    rows = np.array([row_of[x] for x in chosen.keys])[chosen.codes]
    return {
        f"item {name}" if long.has(name) else name: items.cells[name].take(rows)
        for name in items.columns
        if name != key and not column_key(name).startswith("column_")
    }
