"""shadowprice bid score"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.bidding import BidScoreOptions


@command_of(BidScoreOptions, required=["out"])
def command(options: BidScoreOptions, as_json: bool) -> None:
    with progress_bars("Scoring"):
        bids = shadowprice.bid_score(**options.keywords())
    from shadowprice.reports.bidding import bids_sentence

    lines = [
        f"Wrote bids for {bids.rows:,} requests to {options.out}.",
        f"Predicted: {bids_sentence(**bids.summary())}",
    ]
    show(as_json, bids.summary(), lines, bids.notices)
