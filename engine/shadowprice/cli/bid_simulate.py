"""shadowprice bid simulate"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.bidding import BidSimulateOptions


@command_of(BidSimulateOptions)
def command(options: BidSimulateOptions, as_json: bool) -> None:
    with progress_bars("Starting") as report:
        record = shadowprice.bid_simulate(**options.keywords(progress=report)).record
    from shadowprice.reports.bidding import scores_table, simulation_sentence

    lines = [scores_table(record.methods).to_string(), "", simulation_sentence(record.methods)]
    show(as_json, record.model_dump(include={"budget", "optimum", "methods"}), lines, [])
