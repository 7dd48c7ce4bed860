"""A user's own predictions for the experiment's rows, in the layout that `predict` writes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.roles import guess_id
from shadowprice.data.table import Table


def read_own_predictions(
    table: Table, experiment: Table, study: Study
) -> tuple[np.ndarray, np.ndarray]:
    """Revenue and cost, rows × offers. A cost without a column is the offer's mean cost."""
    rows, order = study.experiment, _match_rows(table, experiment, study.roles.id)

    def column(name: str) -> np.ndarray:
        values = table.numbers(name)
        table.refuse_rows(name, np.isnan(values), "is blank", "Give a prediction for every row.")
        return values[order]

    def cost(arm: int, label: str) -> np.ndarray:
        if study.offers[arm].price is None and table.has(f"cost_{label}"):
            return column(f"cost_{label}")
        return np.full(len(rows), arm_means(rows.cost, rows.arm, len(study.offers))[arm])

    labels = [offer.label for offer in study.offers]
    revenue = np.column_stack([column(f"revenue_{label}") for label in labels])
    return revenue, np.column_stack([cost(arm, label) for arm, label in enumerate(labels)])


def _match_rows(table: Table, experiment: Table, id_column: str | None) -> np.ndarray:
    """By id where both files have one, and otherwise by position."""
    id_column = id_column or guess_id(experiment)
    if id_column and table.has(id_column):
        wanted, held = (x.raw(id_column).cast(pa.string()) for x in (experiment, table))
        if not wanted.equals(held):
            found = pc.index_in(wanted, held).fill_null(-1).to_numpy()
            if (found < 0).any() or len(held.unique()) < len(held):
                table.refuse(
                    f"column '{id_column}' lacks or repeats some of the ids in {experiment.name}. "
                    "Give one row for each."
                )
            return np.asarray(found)
    elif table.n_rows != experiment.n_rows:
        table.refuse(
            f"it has {table.n_rows:,} rows and {experiment.name} has {experiment.n_rows:,}. "
            "Give one row for each, in the same order or with the id column."
        )
    return np.arange(experiment.n_rows)
