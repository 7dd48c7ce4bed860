"""Regret against the best of five LightGBM learners: python -m benchmarks.contest

Seeds below 100 are for tuning, and the family `personas` never is.
"""

import pandas as pd
import torch
import typer

import shadowprice
from benchmarks.peers import PEERS, fit_peer
from benchmarks.results import run_all
from benchmarks.truth import regret
from benchmarks.worlds import FAMILIES, ROLES, draw_world
from shadowprice.allocation.solver.frontier import pick
from shadowprice.data.io.reading import read_table
from shadowprice.data.simulator import Simulated
from shadowprice.planning.audience import Audience
from shadowprice.runs.uplift_run import UpliftRun

FIRST_SEED = 100


def tables(family: str, seed: int, scale: float) -> tuple[pd.DataFrame, pd.DataFrame, Simulated]:
    experiment = draw_world(family, seed, "experiment", round(20_000 * scale))
    log = draw_world(family, seed, "log", round(300_000 * scale))
    return experiment.table, log.table, draw_world(family, seed, "audience", 30_000)


def run_regret(run: UpliftRun, audience: Simulated) -> float:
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
    """With the log and without; and the true spend over a budget at 30% of the slider."""
    experiment, log, audience = tables(family, seed, scale)
    run, alone = (shadowprice.train(experiment, obs, **ROLES.keywords()) for obs in (log, None))
    knapsack = Audience.of_table(run, read_table(audience.table)).knapsack
    plan = knapsack.plan(0.3 * knapsack.dearest)
    return {
        "ours": run_regret(run, audience),
        "ours alone": run_regret(alone, audience),
        "spend": float(pick(torch.tensor(audience.cost), plan.arm).sum()) / plan.budget,
    }


def main(scale: float = 1, seeds: int = 3, families: str = ",".join(FAMILIES)) -> None:
    """At scale 1 a world has 300,000 logged and 20,000 experiment rows."""
    worlds = [(name, FIRST_SEED + n, scale) for name in families.split(",") for n in range(seeds)]
    index = pd.MultiIndex.from_tuples([world[:2] for world in worlds], names=["family", "seed"])
    table = pd.DataFrame(run_all(our_regrets, worlds), index)
    peers = pd.DataFrame(run_all(peer_regrets, worlds), index)
    table["peer"] = peers.min(axis="columns")
    table["peer alone"] = peers[[name for name in PEERS if not PEERS[name][1]]].min(axis="columns")
    table["ratio"] = table["ours"] / table["peer"]
    table["ratio alone"] = table["ours alone"] / table["peer alone"]
    summary = table.agg(["mean", "max"])
    print(
        *(x.round(3).to_string() for x in (table, table.groupby("family").mean(), summary)),
        sep="\n\n",
    )


if __name__ == "__main__":
    typer.run(main)
