"""shadowprice ope"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import shadowprice
from shadowprice.cli.options import (
    AsJson,
    Device,
    Encoding,
    Features,
    Overwrite,
    Seed,
    column,
    number,
    passed_on,
)
from shadowprice.cli.output import progress_bars, show


def ope(
    file: Annotated[Path, Argument(metavar="FILE", help="A row for each request and policy.")],
    logged: Annotated[str, Option(metavar="LABEL", help="The policy that ran.")],
    reward: Annotated[str, column("Filled on the logged policy's rows only.")],
    request: Annotated[str | None, column("The request's id.")] = None,
    policy: Annotated[str | None, column("The policy's name.")] = None,
    choices: Annotated[
        str, Option(metavar="A,B,C", help="With one row a request: each policy's column of items.")
    ] = "",
    items: Annotated[Path | None, Option(metavar="FILE", help="Those items' features.")] = None,
    item: Annotated[str | None, column("The id in --items.")] = None,
    user: Annotated[str | None, column("Splits and intervals go by it.")] = None,
    time: Annotated[str | None, column("Gives the daily traffic.")] = None,
    propensity: Annotated[str | None, column("The live policy's chance of the item.")] = None,
    ignore_propensities: Annotated[
        bool, Option("--ignore-propensities", help="Weight by the classifier all the same.")
    ] = False,
    features: Features = None,
    tolerance: Annotated[float, number("The bearable loss, as a share of today's value.")] = 0.05,
    ceiling: Annotated[float | None, number("The most an impression earns on average.")] = None,
    daily_requests: Annotated[float | None, number("Traffic for an A/B test.")] = None,
    clip: Annotated[float, number("The largest weight.")] = 20,
    controls: Annotated[
        bool, Option("--controls", help="Add the unweighted and per-candidate reward models.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="RUN", help="A folder to save it in.")] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    device: Device = "auto",
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Value candidate policies on a log, and say whether to trust that or run an A/B test."""
    options = passed_on(locals())
    with progress_bars("Starting") as report:
        result = shadowprice.ope(**options, progress=report)
    from shadowprice.reports.overlap_figures import candidates_table

    table = candidates_table(result).to_string(index=False)
    show(as_json, result.summary(), [table, "", result.explanation], result.notices)
