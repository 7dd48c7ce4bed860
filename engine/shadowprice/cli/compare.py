"""shadowprice compare"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import shadowprice
from shadowprice.cli.options import AsJson, Device, Encoding, Experiment, Log, Ray, by_label
from shadowprice.cli.output import progress_bars, show
from shadowprice.cli.roles import with_roles


@with_roles
def compare(
    *,
    rct: Experiment,
    obs: Log = None,
    columns: Any,
    out: Annotated[Path, Option(metavar="DIR", help="Keeps the result and every finished fit.")],
    method: Annotated[
        list[str] | None,
        Option(
            metavar="ENTRY", help="A method, or one with options: 'ips learn-from=both'. Repeat it."
        ),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="How often to train each.")] = 3,
    budget_per_head: Annotated[
        list[float] | None, Option(metavar="AMOUNT", help="Where to compare. Repeat it.")
    ] = None,
    predictions: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Your own predictions. Repeat it.")
    ] = None,
    build_log: Annotated[
        bool, Option("--build-log", help="Make a biased log from part of the experiment.")
    ] = False,
    device: Device = "auto",
    ray: Ray = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Measure several methods on the same held-out rows, and name a winner if there is one."""
    own = by_label("--predictions", predictions, Path, "'ours=scores.csv'")
    with progress_bars("Starting") as report:
        from shadowprice.api.comparing import USUAL_METHODS
        from shadowprice.reports.league import league_table

        comparison = shadowprice.compare(
            rct,
            obs,
            **columns,
            methods=method or USUAL_METHODS,
            seeds=seeds,
            budget_per_head=budget_per_head or (),
            predictions=own,
            build_log=build_log,
            device=device,
            ray=ray,
            out=out,
            encoding=encoding,
            progress=report,
        )
    table = league_table(comparison.league, comparison.training_seconds).to_string(index=False)
    show(
        as_json,
        comparison.model_dump(mode="json"),
        [comparison.explanation, "", table],
        comparison.notices,
    )
