"""Regret on simulated outcomes, against seven learners: python -m benchmarks.contest

Seeds below 100 are for tuning, and the families `personas` and `kinks` never are.
"""

import pandas as pd
import torch
import typer

import shadowprice
from benchmarks.peers import LEARNERS, fit_peer
from benchmarks.results import mean_with_margin, run_all
from benchmarks.surfaces import SURFACES, draw_surface
from benchmarks.truth import regret, untargeted_regret
from benchmarks.worlds import ALL_FAMILIES, ROLES, draw_world
from shadowprice.allocation.solver.frontier import pick
from shadowprice.data.io.reading import read_table
from shadowprice.data.simulator import Simulated
from shadowprice.planning.audience import Audience
from shadowprice.runs.uplift_run import UpliftRun

FIRST_SEED = 100
World = tuple[str, int, float]


def tables(family: str, seed: int, scale: float) -> tuple[pd.DataFrame, pd.DataFrame, Simulated]:
    if family in SURFACES:
        return draw_surface(family, seed, round(50_000 * scale))
    experiment = draw_world(family, seed, "experiment", round(15_000 * scale))
    log = draw_world(family, seed, "log", round(120_000 * scale))
    return experiment.table, log.table, draw_world(family, seed, "audience", 20_000)


def worlds(seeds: int, surface_seeds: int, scale: float = 1) -> list[World]:
    """Each surface starts at another seed, which gives it other people and other noise."""
    simulated = [(x, FIRST_SEED + n, scale) for n in range(seeds) for x in ALL_FAMILIES]
    return simulated + [
        (x, 2 * FIRST_SEED + place + n, scale)
        for n in range(surface_seeds)
        for place, x in enumerate(SURFACES)
    ]


def run_regret(run: UpliftRun, audience: Simulated) -> float:
    predictions = Audience.of_table(run, read_table(audience.table)).predictions
    return regret(predictions.revenue.numpy(), predictions.cost.numpy(), audience)


def peer_regrets(family: str, seed: int, scale: float, has_log: bool) -> dict[str, float]:
    experiment, log, audience = tables(family, seed, scale)
    return {
        name: regret(*fit_peer(x, experiment, log if has_log else None)(audience.table), audience)
        for name, x in LEARNERS.items()
    }


def our_regrets(family: str, seed: int, scale: float, has_log: bool) -> dict[str, float]:
    """Also the true spend over a budget at 30% of the slider."""
    experiment, log, audience = tables(family, seed, scale)
    run = shadowprice.train(experiment, log if has_log else None, **ROLES.keywords())
    knapsack = Audience.of_table(run, read_table(audience.table)).knapsack
    plan = knapsack.plan(0.3 * knapsack.dearest)
    return {
        "ours": run_regret(run, audience),
        "untargeted": untargeted_regret(audience),
        "spend": float(pick(torch.tensor(audience.cost), plan.arm).sum()) / plan.budget,
    }


def regrets(chosen: list[World], has_log: bool) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples([x[:2] for x in chosen], names=["family", "seed"])
    cases = [(*world, has_log) for world in chosen]
    parts = (pd.DataFrame(run_all(study, cases), index) for study in (our_regrets, peer_regrets))
    return pd.concat(parts, axis="columns")


def show(title: str, table: pd.DataFrame) -> None:
    by_family = table.groupby("family").mean()
    print(title, pd.concat([by_family, table.agg(["mean"])]).round(3).to_string(), sep="\n")


def main(
    scale: float = 1, seeds: int = 2, surface_seeds: int = 5, logged_surfaces: int = 1
) -> None:
    """At scale 1 a simulated world has 120,000 logged and 15,000 experiment rows."""
    alone = regrets(worlds(seeds, surface_seeds, scale), has_log=False)
    loss = alone[["ours", *LEARNERS]].div(alone["untargeted"], axis="index")
    show("No log: the share of targeting's gain that is missed", loss)
    best = loss[[*LEARNERS]].mean().idxmin()
    print(f"Ours over {best}: {loss['ours'].mean() / loss[best].mean():.2f}")
    print(f"The difference: {mean_with_margin(loss['ours'] - loss[best])}\n")

    table = regrets(worlds(seeds, logged_surfaces, scale), has_log=True)
    peers = table[[*LEARNERS]].join(alone[[*LEARNERS]].add_suffix(", alone"))
    table = table[["ours", "spend"]].assign(alone=alone["ours"], peer=peers.min(axis="columns"))
    table["ratio"] = table["ours"] / table["peer"]
    print(table.assign(best=peers.idxmin(axis="columns")).round(3).to_string())
    show("With a log: regret, and the best peer's in each world", table)


if __name__ == "__main__":
    typer.run(main)
