"""Bidders against the exact optimum: python -m benchmarks.bidding [--ipinyou FILE]

Seeds below 100 are for tuning.
"""

from pathlib import Path

import pandas as pd
import typer

import shadowprice
from benchmarks.results import mean_with_margin, run_all

FIRST_SEED = 100


def in_market(seed: int) -> list[dict[str, object]]:
    run = shadowprice.bid_simulate(seed=seed)
    pacing = run.tables["pacing"]
    paced = {"paced": float(pacing["spend"].sum() / pacing["plan"].sum())}
    return [{"method": name, **vars(score), **paced} for name, score in run.record.methods.items()]


def main(seeds: int = 6, ipinyou: Path | None = None) -> None:
    markets = run_all(in_market, zip(range(FIRST_SEED, FIRST_SEED + seeds)))
    table = pd.DataFrame([row for rows in markets for row in rows])
    for name, rows in table.groupby("method", sort=False):
        print(
            f"{name:<16}{mean_with_margin(100 * rows['share_of_optimum'], 2)}% of the optimum; "
            f"spend {rows['spend'].min():,.0f} to {rows['spend'].max():,.2f}; "
            f"{rows['interactions'].mean():,.0f} interactions"
        )
    print(f"through a price jump: {table['paced'].min():.2%} to {table['paced'].max():.2%} spent")
    if ipinyou:
        protocol = {"period": 1_000, "max_bid": 300, "whole_bids": True}
        print(shadowprice.bid_replay(ipinyou, 1_969, value="pctr", outcome="click", **protocol))


if __name__ == "__main__":
    typer.run(main)
