"""shadowprice build-log"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import shadowprice
from shadowprice.cli.options import AsJson, Encoding, Experiment, Seed
from shadowprice.cli.output import progress_bars, show
from shadowprice.cli.roles import with_roles


@with_roles
def build_log(
    *,
    rct: Experiment,
    columns: Any,
    out: Annotated[Path, Option(metavar="DIR", help="For experiment.parquet and log.parquet.")],
    explore: Annotated[
        float, Option(metavar="SHARE", help="How often the log strays from its policy.")
    ] = 0.1,
    seed: Seed = 0,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Split an experiment into a smaller one and a biased log, for the methods that need both."""
    with progress_bars("Starting") as report:
        experiment, log = shadowprice.build_log(
            rct, **columns, explore=explore, seed=seed, out=out, encoding=encoding, progress=report
        )
    data = {"out": str(out), "experiment_rows": len(experiment), "log_rows": len(log)}
    show(
        as_json,
        data,
        [f"Wrote {len(experiment):,} experiment and {len(log):,} log rows to {out}."],
        [],
    )
