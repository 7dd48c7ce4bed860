"""shadowprice.build_log"""

from pathlib import Path

import pandas as pd

from shadowprice.api.keywords import verb
from shadowprice.data.io.files import all_or_none
from shadowprice.data.io.sources import read_sources
from shadowprice.data.io.writing import write_table
from shadowprice.errors import InputError
from shadowprice.options.comparison import BuildLogOptions
from shadowprice.options.roles import ColumnRoles
from shadowprice.runs.outputs import check_output
from shadowprice.uplift.built_log import split_tables


@verb(BuildLogOptions)
def build_log(options: BuildLogOptions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split an experiment into a smaller one and a biased log, for the methods that need both.

    Returns
    -------
    tuple of pandas.DataFrame
        The experiment that remains, and the log.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> experiment, log = shadowprice.build_log("data_samples/experiment.csv", **roles)
    >>> len(experiment) > len(log) > 0
    True
    """
    paths = (
        [Path(options.out, f"{x}.parquet") for x in ("experiment", "log")] if options.out else []
    )
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} already exists. Choose another folder.")
    for path in paths:
        check_output(path, options)
    roles = ColumnRoles.among(options)
    table, _ = read_sources(options.rct, None, roles, options.encoding)
    tables = split_tables(table, roles, options.explore, options.seed, options.progress)
    experiment, log = (x.cells.to_pandas(types_mapper=pd.ArrowDtype) for x in tables)
    with all_or_none():
        for frame, path in zip((experiment, log), paths, strict=False):
            write_table(frame, path)
    return experiment, log
