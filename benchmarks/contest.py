"""Regret against the best of five LightGBM learners: python -m benchmarks.contest

Seeds below 100 are for tuning, and the family `personas` never is.
"""

from functools import partial

import pandas as pd
import typer

from benchmarks.peers import PEERS, fit_peer
from benchmarks.results import remembered
from benchmarks.truth import regret
from benchmarks.worlds import FAMILIES, ROLES, draw_world
from shadowprice.api.predicting import Audience
from shadowprice.api.training import train_run
from shadowprice.data.reading import read_table
from shadowprice.data.simulator import Simulated
from shadowprice.runs.uplift_run import Run
from shadowprice.uplift.settings import Settings

FIRST_SEED = 100


def tables(family: str, seed: int, scale: float) -> tuple[pd.DataFrame, pd.DataFrame, Simulated]:
    experiment = draw_world(family, seed, "experiment", round(20_000 * scale))
    log = draw_world(family, seed, "log", round(300_000 * scale))
    return experiment.table, log.table, draw_world(family, seed, "audience", 30_000)


def run_regret(run: Run, audience: Simulated) -> float:
    predictions = Audience.of_table(run, read_table(audience.table)).predictions
    return regret(predictions.revenue.numpy(), predictions.cost.numpy(), audience)


def peer_regrets(family: str, seed: int, scale: float) -> dict[str, float]:
    experiment, log, audience = tables(family, seed, scale)
    pooled = pd.concat([experiment, log])
    return {
        name: regret(*fit_peer(learner, pooled if pools else experiment)(audience.table), audience)
        for name, (learner, pools) in PEERS.items()
    }


def our_regrets(family: str, seed: int, scale: float) -> dict[str, float]:
    experiment, log, audience = tables(family, seed, scale)
    return {
        name: run_regret(train_run(experiment, obs, ROLES, Settings()), audience)
        for name, obs in (("ours", log), ("ours alone", None))
    }


def main(scale: float = 1, seeds: int = 3, families: str = ",".join(FAMILIES)) -> None:
    """At scale 1 a world has 300,000 logged and 20,000 experiment rows."""
    rows = []
    for family in families.split(","):
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            world = family, seed, scale
            peers = remembered("peers/{} {} {:g}".format(*world), partial(peer_regrets, *world))
            ours = remembered("ours/{} {} {:g}".format(*world), partial(our_regrets, *world))
            alone = min(value for name, value in peers.items() if not PEERS[name][1])
            best = {"peer": min(peers.values()), "peer alone": alone}
            rows.append({"family": family, "seed": seed, **ours, **best})
    table = pd.DataFrame(rows).set_index(["family", "seed"])
    table["ratio"] = table["ours"] / table["peer"]
    table["ratio alone"] = table["ours alone"] / table["peer alone"]
    summary = table.agg(["mean", "max"])
    print(
        *(x.round(3).to_string() for x in (table, table.groupby("family").mean(), summary)),
        sep="\n\n",
    )


if __name__ == "__main__":
    typer.run(main)
