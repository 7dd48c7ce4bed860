"""shadowprice results"""

from pathlib import Path
from typing import Annotated

from typer import Option

import shadowprice
from shadowprice.cli.options import AsJson, Encoding, People, RunFolder, passed_on
from shadowprice.cli.output import progress_bars, show, table_lines


def results(
    run: RunFolder,
    people: People,
    sent: Annotated[Path, Option(metavar="FILE", help="The list, as allocate wrote it.")],
    outcomes: Annotated[Path, Option(metavar="FILE", help="Each person's id, revenue and cost.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write a file to train on.")] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Compare what a list promised with what came of it, and prepare the next training."""
    options = passed_on(locals())
    with progress_bars("Joining"):
        found = shadowprice.results(**options)
    from shadowprice.reports.plans import results_table

    lines = table_lines(results_table(found))
    if out and (roles := found.roles):
        source = f" --source {roles.source}" if roles.source else ""
        lines += ["", f"Train again with --rct {out} --propensity {roles.propensity}{source}."]
    show(as_json, found.summary(), lines, found.notices)
