"""shadowprice results"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show, table_lines
from shadowprice.options.planning import ResultsOptions


@command_of(ResultsOptions)
def command(options: ResultsOptions, as_json: bool) -> None:
    with progress_bars("Joining"):
        found = shadowprice.results(**options.keywords())
    from shadowprice.reports.plans import results_table

    lines = table_lines(results_table(found))
    if options.out and (roles := found.roles):
        source = f" --source {roles.source}" if roles.source else ""
        flags = f"--rct {options.out} --propensity {roles.propensity}{source}"
        lines += ["", f"Train again with {flags}."]
    show(as_json, found.summary(), lines, found.notices)
