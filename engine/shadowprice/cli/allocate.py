"""shadowprice allocate"""

from typing import Annotated

from typer import Option

import shadowprice
from shadowprice.cli.options import AsJson, Encoding, OutFile, People, RunFolder
from shadowprice.cli.output import finding_lines, progress_bars, show


def allocate(
    run: RunFolder,
    people: People,
    budget: Annotated[float, Option(metavar="AMOUNT", help="The whole spend on FILE's rows.")],
    out: OutFile,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Write who gets which offer for a budget, and say what that will earn."""
    with progress_bars("Planning"):
        allocation = shadowprice.allocate(run, people, budget, out=out, encoding=encoding)
    lines = [
        f"Wrote the plan for {allocation.rows:,} people to {out}.",
        "",
        *finding_lines(allocation),
    ]
    show(as_json, allocation.summary(), lines, allocation.notices)
