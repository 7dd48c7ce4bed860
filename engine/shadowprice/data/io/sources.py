"""An experiment and its log: two files, or one with a column that says which rows are which."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from shadowprice.data.design import Answer, Question, Unanswered
from shadowprice.data.io.joining import join_tables
from shadowprice.data.io.reading import read_table
from shadowprice.data.parsing import NO, YES
from shadowprice.data.roles import ROW_SOURCE
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.types import Source, Sources

_EXPERIMENT = ("experiment", "exp", "rct", "randomised", "randomized", "random", "1", *YES)
_LOG = ("log", "logged", "obs", "observational", "historical", "history", "0", *NO)


def read_sources(
    rct: Sources, obs: Source | None, roles: ColumnRoles, encoding: str | None = None
) -> tuple[Table, Table | None]:
    """Several experiments become one table, and so do the log rows that they hold."""
    tables = [read_table(source, encoding) for source in as_several(rct)]
    if not tables:
        raise InputError("Give an experiment (--rct).")
    if not roles.source and (mixed := next((x for x in tables if x.has(ROW_SOURCE)), None)):
        text = f"{mixed.name} holds a round's results, of which only some rows were randomised."
        raise Unanswered([Question(text, [Answer("Tell them apart", "source", ROW_SOURCE)])])
    log = None if obs is None else read_table(obs, encoding)
    if len(tables) == 1 and not (log and roles.source == ROW_SOURCE):
        return _split(tables[0], log, roles) if roles.source else (tables[0], log)

    if roles.source and not any(table.has(roles.source) for table in tables):
        tables[0].find(roles.source)
    pairs = [_split(x, None, roles) if x.has(roles.source) else (x, None) for x in tables]
    logs = [x for x in (log, *(logged for _, logged in pairs)) if x]
    experiment = join_tables([rows for rows, _ in pairs], roles, is_experiment=True)
    if len(logs) > 1:
        return experiment, join_tables(logs, roles, is_experiment=False)
    return experiment, logs[0] if logs else None


def as_several(rct: Sources) -> Sequence[Source]:
    is_several = isinstance(rct, Sequence) and not isinstance(rct, str)
    return cast(Sequence[Source], rct if is_several else [rct])


def _split(table: Table, log: Table | None, roles: ColumnRoles) -> tuple[Table, Table | None]:
    assert roles.source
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
