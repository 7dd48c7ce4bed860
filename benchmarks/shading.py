"""First-price bids, with and without shading: python -m benchmarks.shading [--ipinyou FILE]

Seeds below 100 are for tuning.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

import shadowprice
from benchmarks.results import mean_with_margin
from shadowprice.bidding.replay import LoggedAuctions, ReplaySettings, replay
from shadowprice.bidding.simulation import UNSHADED
from shadowprice.bidding.values import Worth

_PERIOD, _BLOCKS = 1_000, 12
# iPinYou's training period spent this for each thousand auctions.
_USUAL_SPEND = 63_018


def values_won(log: pd.DataFrame, budget: float) -> list[np.ndarray]:
    """In each auction, with shading and without, by the same pacer."""
    value = log["pctr"].to_numpy()
    auctions = LoggedAuctions(log["price"].to_numpy(), Worth(value, 0 * value), np.ones(len(log)))
    each = (ReplaySettings(budget, _PERIOD, 300, True, True, shades) for shades in (True, False))
    return [value * replay(auctions, settings)["won"].to_numpy() for settings in each]


def main(seeds: int = 6, first: int = 100, ipinyou: Path | None = None) -> None:
    gains = []
    for seed in range(first, first + seeds):
        run = shadowprice.bid_simulate(
            seed=seed, auction="first-price", methods=[UNSHADED], users=500, passes=200
        )
        shaded, plain = (run.record.methods[x].share_of_optimum for x in ("msbcb", UNSHADED))
        gains.append(100 * (shaded / plain - 1))
        print(f"of the bound: {shaded:.1%} with shading, {plain:.1%} without", flush=True)
    if gains:
        print(f"simulated: {mean_with_margin(pd.Series(gains), 1)}% more value")
    for divisor in (32, 16, 8, 4) if ipinyou else ():
        won = values_won(pd.read_parquet(ipinyou), _USUAL_SPEND / divisor)
        shaded, plain = (pd.Series([x.sum() for x in np.array_split(y, _BLOCKS)]) for y in won)
        gain = mean_with_margin(100 * (shaded - plain) / plain.mean(), 1)
        print(f"iPinYou, 1/{divisor}: {shaded.sum():.1f} against {plain.sum():.1f}, {gain}% more")


if __name__ == "__main__":
    typer.run(main)
