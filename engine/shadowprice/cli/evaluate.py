"""shadowprice evaluate"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import figure_lines, progress_bars, show
from shadowprice.options.planning import EvaluateOptions


@command_of(EvaluateOptions)
def command(options: EvaluateOptions, as_json: bool) -> None:
    with progress_bars("Evaluating"):
        result = shadowprice.evaluate(**options.keywords())
    metrics = {"EOM": result.eom, "AUCC": result.aucc, "Qini": result.qini}
    first = {name: f"{value:.4g}" for name, value in metrics.items() if value is not None}
    show(as_json, result.summary(), figure_lines(result, " per customer", first), result.notices)
