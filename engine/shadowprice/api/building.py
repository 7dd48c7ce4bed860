"""Split an experiment into a smaller experiment and a biased log."""

import os
from pathlib import Path
from typing import Unpack

import pandas as pd

from shadowprice.api.arguments import RoleArguments, roles_of
from shadowprice.data.preparing import prepare_study
from shadowprice.data.reading import Source, read_table
from shadowprice.data.roles import Roles
from shadowprice.data.table import Table
from shadowprice.data.writing import write_table
from shadowprice.errors import InputError
from shadowprice.training.progress import Reporter, ignore
from shadowprice.uplift.built_log import split_off_log
from shadowprice.uplift.settings import Settings

EXPLORE = 0.1


def build_log(
    rct: Source,
    *,
    explore: float = EXPLORE,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    progress: Reporter = ignore,
    **columns: Unpack[RoleArguments],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The experiment that remains, and the log; saved as Parquet in the folder `out`."""
    paths = [Path(out) / f"{name}.parquet" for name in ("experiment", "log")] if out else []
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} already exists. Choose another folder.")
    tables = split_tables(
        read_table(rct, encoding), roles_of(**columns), explore, Settings(seed=seed).seed, progress
    )
    experiment, log = (table.cells.to_pandas(types_mapper=pd.ArrowDtype) for table in tables)
    for frame, path in zip((experiment, log), paths, strict=False):
        write_table(frame, path)
    return experiment, log


def split_tables(
    table: Table, roles: Roles, explore: float, seed: int, progress: Reporter
) -> tuple[Table, Table]:
    kept, logged = split_off_log(prepare_study(table, None, roles), explore, seed, progress)
    return table.part(table.name, kept), table.part(f"the log built from {table.name}", logged)
