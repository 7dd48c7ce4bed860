"""shadowprice evaluate"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import figure_lines, progress_bars, show, table_lines
from shadowprice.options.evaluation import EvaluateOptions


@command_of(EvaluateOptions)
def command(options: EvaluateOptions, as_json: bool) -> None:
    with progress_bars("Evaluating"):
        result = shadowprice.evaluate(**options.keywords())
    metrics = {"EOM": result.eom, "AUCC": result.aucc, "Qini": result.qini}
    first = {name: f"{value:.4g}" for name, value in metrics.items() if value is not None}
    lines = figure_lines(result, " per customer", first)
    if options.on is not None:
        from shadowprice.planning.retest import Retest
        from shadowprice.reports.evaluation import deciles_table, promise_table

        assert isinstance(result, Retest)
        lines += table_lines(promise_table(result), deciles_table(result))
        lines += ["", result.conclusion, *(x.explanation for x in result.challengers.values())]
    show(as_json, result.summary(), lines, result.notices)
