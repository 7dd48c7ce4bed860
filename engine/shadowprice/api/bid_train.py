"""shadowprice.bid_train"""

import numpy as np

from shadowprice.api.keywords import verb
from shadowprice.bidding.log_model import fit_log
from shadowprice.bidding.previews import previews_of
from shadowprice.data.io.reading import read_table
from shadowprice.options.bidding import AuctionRoles, BidTrainOptions
from shadowprice.progress import Progress
from shadowprice.runs.bidding_run import BiddingRecord, BiddingRun
from shadowprice.runs.outputs import run_destination
from shadowprice.runs.records import DataFile


@verb(BidTrainOptions)
def bid_train(options: BidTrainOptions) -> BiddingRun:
    """Learn the long-term values of showing and of skipping, from an auction log.

    Returns
    -------
    BiddingRun
        The model, for `bid_score` and `bid_replay`.

    Examples
    --------
    >>> import shadowprice
    >>> run = shadowprice.bid_train("data_samples/auctions.parquet", user="user_id")
    >>> run.record.n_users > 0
    True
    """
    roles = AuctionRoles.among(options)
    out = run_destination(options)

    options.progress(Progress("Reading"))
    table = read_table(options.file, options.encoding)
    fit = fit_log(table, roles, options.auction, options.seed, options.device, options.progress)
    record = BiddingRecord(
        roles=roles,
        file=DataFile.of(table),
        seed=options.seed,
        encoder=fit.encoder,
        units=fit.units,
        n_users=len(np.unique(fit.sequences.user)),
        spend=fit.sequences.cost.sum(),
        auction=fit.auction,
        win_rates=fit.win_rates,
        notices=fit.notices,
    )
    run = BiddingRun(record, fit.model, *previews_of(fit))
    if out:
        run.save(out, options.overwrite)
    return run
