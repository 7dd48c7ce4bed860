"""shadowprice predict"""

from dataclasses import asdict

from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.planning import PredictOptions


@command_of(PredictOptions, required=["out"])
def command(options: PredictOptions, as_json: bool) -> None:
    with progress_bars("Scoring"):
        from shadowprice.planning.scoring import score_people

        table, *_, notices = score_people(options)  # The verb's frame might not fit in memory.
    data = {
        "rows": len(table),
        "out": options.out,
        "notices": [asdict(notice) for notice in notices],
    }
    show(as_json, data, [f"Wrote predictions for {len(table):,} people to {options.out}."], notices)
