"""shadowprice bid train | score | replay | simulate"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import shadowprice
from shadowprice.cli.options import (
    AsJson,
    Device,
    Encoding,
    Features,
    OutFile,
    OutRun,
    Overwrite,
    RunFolder,
    Seed,
    column,
    number,
    passed_on,
)
from shadowprice.cli.output import progress_bars, show

bid = Typer(help="Bid for each user's long-term value, under a budget.", no_args_is_help=True)
AuctionFile = Annotated[Path, Argument(metavar="FILE", help="One row for each auction.")]


@bid.command()
def train(
    file: AuctionFile,
    out: OutRun,
    user: Annotated[str, column("Who was bid for.")] = "user",
    time: Annotated[str, column("A number, or a date and time.")] = "time",
    price: Annotated[str, column("The market price. May be blank for a loss.")] = "price",
    won: Annotated[str, column("Yes or no.")] = "won",
    cost: Annotated[str, column("What was paid.")] = "cost",
    value: Annotated[str, column("What was earned.")] = "value",
    features: Features = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    device: Device = "auto",
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Learn the long-term values of showing and skipping from a log."""
    options = passed_on(locals())
    with progress_bars("Starting") as report:
        record = shadowprice.bid_train(**options, progress=report).record
    data = {
        "run": str(out),
        "rows": record.file.rows,
        "users": record.n_users,
        "notices": [asdict(notice) for notice in record.notices],
    }
    line = f"Learnt from {record.n_users:,} users' auctions, and saved the run in {out}."
    show(as_json, data, [line], record.notices)


@bid.command()
def score(
    run: RunFolder,
    file: AuctionFile,
    budget: Annotated[float, number("The whole spend on FILE's requests.")],
    out: OutFile,
    max_bid: Annotated[float | None, number("By default, twice the log's top price.")] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Write bids for new requests at a budget."""
    options = passed_on(locals())
    with progress_bars("Scoring"):
        bids = shadowprice.bid_score(**options)
    from shadowprice.reports.bidding import bids_sentence

    lines = [
        f"Wrote bids for {bids.rows:,} requests to {out}.",
        f"Predicted: {bids_sentence(**bids.summary())}",
    ]
    show(as_json, bids.summary(), lines, bids.notices)


@bid.command()
def replay(
    file: AuctionFile,
    budget: Annotated[float, number("For each period.")],
    value: Annotated[str | None, column("Each auction's predicted value, such as pCTR.")] = None,
    run: Annotated[
        Path | None, Option("--run", metavar="RUN", help="Or a run, to predict it.")
    ] = None,
    price: Annotated[str | None, column("The market price. By default, 'price'.")] = None,
    time: Annotated[str | None, column("Orders the auctions; else the file does.")] = None,
    outcome: Annotated[str | None, column("Added up over the wins, such as clicks.")] = None,
    period: Annotated[
        int | None, Option(metavar="N", help="Auctions a budget. By default, all.")
    ] = None,
    threshold: Annotated[float | None, number("The first value for cost to ask.")] = None,
    max_bid: Annotated[float | None, number("The highest bid.")] = None,
    whole_bids: Annotated[bool, Option("--whole-bids", help="Round bids down.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write each bid.")] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Run the paced bidder over logged auctions, with no look-ahead."""
    options = passed_on(locals())
    with progress_bars("Replaying"):
        result = shadowprice.bid_replay(**options)
    from shadowprice.reports.bidding import bids_sentence
    from shadowprice.reports.wording import amount

    lines = [bids_sentence(**result.summary()), f"Hindsight would win {amount(result.hindsight)}."]
    if result.outcome is not None:
        lines.append(f"'{outcome}' adds up to {amount(result.outcome)} over the wins.")
    show(as_json, result.summary(), lines, result.notices)


@bid.command()
def simulate(
    seed: Seed = 0,
    users: Annotated[int, Option(metavar="N")] = 1_000,
    passes: Annotated[int, Option(metavar="N", help="Over the users, while learning.")] = 400,
    methods: Annotated[str, Option(metavar="A,B", help="Beside msbcb. By default, all.")] = "",
    dump: Annotated[Path | None, Option(metavar="FILE", help="A .npz of every sequence.")] = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="A folder to save it in.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Set MSBCB against its baselines and the exact optimum, in a simulated market."""
    options = passed_on(locals())
    with progress_bars("Starting") as report:
        record = shadowprice.bid_simulate(**options, progress=report).record
    from shadowprice.reports.bidding import contest_sentence, scores_table

    lines = [scores_table(record.methods).to_string(), "", contest_sentence(record.methods)]
    show(as_json, record.model_dump(include={"budget", "optimum", "methods"}), lines, [])
