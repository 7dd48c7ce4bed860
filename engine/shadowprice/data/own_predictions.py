"""A user's own predictions for the experiment's rows, in the layout that `predict` writes."""

import numpy as np

from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.encoding import read_scores
from shadowprice.data.ids import match_rows
from shadowprice.data.roles import guess_id
from shadowprice.data.table import Table


def read_own_predictions(
    table: Table, experiment: Table, study: Study
) -> tuple[np.ndarray, np.ndarray]:
    """Revenue and cost, rows × offers. A cost without a column is the offer's mean cost."""
    rows = study.experiment
    order = _row_order(table, experiment, study.roles.id)[study.rows]

    def column(name: str) -> np.ndarray:
        return read_scores(table, name)[order]

    def cost(arm: int, label: str) -> np.ndarray:
        if study.offers[arm].price is None and table.has(f"cost_{label}"):
            return column(f"cost_{label}")
        return np.full(len(rows), arm_means(rows.cost, rows.arm, len(study.offers))[arm])

    labels = [offer.label for offer in study.offers]
    revenue = np.column_stack([column(f"revenue_{label}") for label in labels])
    return study.outcome.to_gain(revenue), np.column_stack(
        [cost(arm, label) for arm, label in enumerate(labels)]
    )


def _row_order(table: Table, experiment: Table, id_column: str | None) -> np.ndarray:
    """By id where both files have one, and otherwise by position."""
    id_column = id_column or guess_id(experiment)
    if id_column and table.has(id_column):
        whose = f"the ids in {experiment.name}"
        rows = match_rows(
            table, id_column, experiment.raw(id_column), whose, "Give one row for each."
        )
        if rows is not None:
            return rows
    elif table.n_rows != experiment.n_rows:
        table.refuse(
            f"it has {table.n_rows:,} rows and {experiment.name} has {experiment.n_rows:,}. "
            "Give one row for each, in the same order or with the id column."
        )
    return np.arange(experiment.n_rows)
