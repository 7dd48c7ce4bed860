"""shadowprice compare"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.comparison import CompareOptions


@command_of(CompareOptions, required=["out"])
def command(options: CompareOptions, as_json: bool) -> None:
    with progress_bars("Starting") as report:
        comparison = shadowprice.compare(**options.keywords(progress=report))
    from shadowprice.reports.league import league_table

    table = league_table(comparison).to_string(index=False)
    show(
        as_json,
        comparison.model_dump(mode="json"),
        [comparison.explanation, "", table],
        comparison.notices,
    )
