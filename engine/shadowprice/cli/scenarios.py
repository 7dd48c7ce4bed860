"""shadowprice scenarios"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show, table_lines
from shadowprice.options.planning import ScenariosOptions


@command_of(ScenariosOptions)
def command(options: ScenariosOptions, as_json: bool) -> None:
    with progress_bars("Comparing"):
        found = shadowprice.compare_scenarios(**options.keywords())
    from shadowprice.reports.plans import moves_table, scenarios_table

    show(
        as_json,
        found.summary(),
        table_lines(scenarios_table(found), moves_table(found)),
        found.notices,
    )
