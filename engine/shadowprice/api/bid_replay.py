"""shadowprice.bid_replay"""

from shadowprice.api.keywords import verb
from shadowprice.bidding.replay import Replay, replay_bids
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.writing import write_table
from shadowprice.options.bidding import (
    BidReplayOptions,
)
from shadowprice.runs.bidding_run import BiddingRun
from shadowprice.runs.loading import load_as
from shadowprice.runs.outputs import check_output


@verb(BidReplayOptions)
def bid_replay(options: BidReplayOptions) -> Replay:
    """Run the paced bidder over logged auctions, in order and with no look-ahead.

    Returns
    -------
    Replay
        The figures as attributes, and the bids as `table`.

    Examples
    --------
    >>> import pandas as pd
    >>> import shadowprice
    >>> auctions = pd.DataFrame({"price": [3, 1, 4, 1, 5] * 200, "pctr": [0.02, 0.01] * 500})
    >>> shadowprice.bid_replay(auctions, budget=100, value="pctr").spend <= 100
    True
    """
    check_output(options.out, options)
    bidder = None if options.run is None else load_as(BiddingRun, options.run).bidder
    replay = replay_bids(bidder, read_table(options.file, options.encoding), options)
    if options.out:
        write_table(replay.table, options.out, options.overwrite)
    return replay
