"""shadowprice bid train"""

from dataclasses import asdict

import shadowprice
from shadowprice.cli.flags import command_of
from shadowprice.cli.output import progress_bars, show
from shadowprice.options.bidding import BidTrainOptions


@command_of(BidTrainOptions, required=["out"])
def command(options: BidTrainOptions, as_json: bool) -> None:
    with progress_bars("Starting") as report:
        record = shadowprice.bid_train(**options.keywords(progress=report)).record
    data = {
        "run": options.out,
        "rows": record.file.rows,
        "users": record.n_users,
        "notices": [asdict(notice) for notice in record.notices],
    }
    line = f"Learnt from {record.n_users:,} users' auctions, and saved the run in {options.out}."
    show(as_json, data, [line], record.notices)
