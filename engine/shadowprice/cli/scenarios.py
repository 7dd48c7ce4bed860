"""shadowprice scenarios"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import shadowprice
from shadowprice.cli.options import AsJson, Current, Encoding, People, RunFolder
from shadowprice.cli.output import progress_bars, show, table_lines


def scenarios(
    run: RunFolder,
    people: People,
    saved: Annotated[list[Path], Argument(metavar="SCENARIO...", help="From allocate --save.")],
    current: Current = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Compare saved plans with today's policy, or else with the first of them."""
    with progress_bars("Comparing"):
        found = shadowprice.compare_scenarios(
            run, people, saved, current=current, encoding=encoding
        )
    from shadowprice.reports.plans import moves_table, standings_table

    show(
        as_json,
        found.summary(),
        table_lines(standings_table(found), moves_table(found)),
        found.notices,
    )
