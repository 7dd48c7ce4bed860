"""shadowprice.bid_score"""

from shadowprice.api.keywords import verb
from shadowprice.bidding.bids import Bids, score_bids
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.writing import write_table
from shadowprice.options.bidding import (
    BidScoreOptions,
)
from shadowprice.runs.bidding_run import BiddingRun
from shadowprice.runs.loading import load_as
from shadowprice.runs.outputs import check_output


@verb(BidScoreOptions)
def bid_score(options: BidScoreOptions) -> Bids:
    """Make bids that are expected to spend the budget on these requests.

    If only some rows say whether they were won, those are the users' history and get no bid.

    Returns
    -------
    Bids
        The figures as attributes, and the bids as `table`.

    Examples
    --------
    >>> import shadowprice
    >>> run = shadowprice.bid_train("data_samples/auctions.parquet", user="user_id")
    >>> shadowprice.bid_score(run, "data_samples/auctions.parquet", budget=500).wins > 0
    True
    """
    check_output(options.out, options)
    bidder = load_as(BiddingRun, options.run).bidder
    table = read_table(options.file, options.encoding)
    bids = score_bids(bidder, table, options.budget, options.max_bid, options.auction)
    if options.out:
        write_table(bids.table, options.out, options.overwrite)
    return bids
