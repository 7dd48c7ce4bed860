"""shadowprice ope"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.offline_eval import OpeOptions


@command_of(OpeOptions)
def command(options: OpeOptions, as_json: bool) -> None:
    with progress_bars("Starting") as report:
        result = shadowprice.ope(**options.keywords(progress=report))
    from shadowprice.reports.overlap_figures import candidates_table

    table = candidates_table(result).to_string(index=False)
    show(as_json, result.summary(), [table, "", result.explanation], result.notices)
