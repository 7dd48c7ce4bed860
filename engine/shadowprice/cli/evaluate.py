"""shadowprice evaluate"""

from typing import Annotated

from typer import Option

import shadowprice
from shadowprice.cli.options import AsJson, RunFolder
from shadowprice.cli.output import finding_lines, progress_bars, show


def evaluate(
    run: RunFolder,
    budget_per_head: Annotated[float, Option(metavar="AMOUNT", help="The mean spend a person.")],
    as_json: AsJson = False,
) -> None:
    """Measure a run's plan on experiment rows that the scoring model never saw."""
    with progress_bars("Evaluating"):
        result = shadowprice.evaluate(run, budget_per_head)
    metrics = {"EOM": result.eom, "AUCC": result.aucc, "Qini": result.qini}
    lines = [f"{name:<22}{value:.4g}" for name, value in metrics.items() if value is not None]
    show(as_json, result.summary(), lines + finding_lines(result, " a head"), result.notices)
