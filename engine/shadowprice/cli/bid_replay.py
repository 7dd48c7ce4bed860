"""shadowprice bid replay"""

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.bidding import BidReplayOptions


@command_of(BidReplayOptions)
def command(options: BidReplayOptions, as_json: bool) -> None:
    with progress_bars("Replaying"):
        result = shadowprice.bid_replay(**options.keywords())
    from shadowprice.planning.wording import amount
    from shadowprice.reports.bidding import bids_sentence

    lines = [bids_sentence(**result.summary()), f"Hindsight would win {amount(result.hindsight)}."]
    if result.outcome is not None:
        lines.append(f"'{options.outcome}' adds up to {amount(result.outcome)} over the wins.")
    show(as_json, result.summary(), lines, result.notices)
