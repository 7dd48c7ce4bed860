"""An experiment and its log: two files, or one with a column that says which rows are which."""

import numpy as np

from shadowprice.data.io.reading import read_table
from shadowprice.data.parsing import NO, YES
from shadowprice.data.table import Table
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.types import Source

_EXPERIMENT = ("experiment", "exp", "rct", "randomised", "randomized", "random", "1", *YES)
_LOG = ("log", "logged", "obs", "observational", "historical", "history", "0", *NO)


def read_sources(
    rct: Source, obs: Source | None, roles: ColumnRoles, encoding: str | None = None
) -> tuple[Table, Table | None]:
    table = read_table(rct, encoding)
    log = None if obs is None else read_table(obs, encoding)
    if not roles.source:
        return table, log
    if log and log.fingerprint != table.fingerprint:
        table.refuse(f"column '{roles.source}' marks its log rows, so go without a second file.")
    labels = table.labels(roles.source)
    is_experiment, is_log = (np.isin(labels.keys, x)[labels.codes] for x in (_EXPERIMENT, _LOG))
    remedy = "Write 'experiment' or 'log'; or yes for the experiment and no for the log."
    table.refuse_rows(roles.source, ~is_experiment & ~is_log, "cannot be read", remedy)
    if not (is_experiment.any() and is_log.any()):
        table.refuse(f"column '{roles.source}' marks every row alike. Go without --source.")
    experiment = table.where(f"{table.name} (experiment rows)", is_experiment)
    return experiment, table.where(f"{table.name} (log rows)", is_log)
