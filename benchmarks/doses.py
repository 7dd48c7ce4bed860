"""Thirteen discounts as amounts, and as labels: python -m benchmarks.doses"""

import numpy as np
import pandas as pd
import typer
from scipy.special import expit

import shadowprice
from benchmarks.contest import FIRST_SEED, run_regret
from benchmarks.results import mean_with_margin, run_all
from benchmarks.worlds import draw_people, smooth_function
from shadowprice.data.simulator import Simulated

ROLES = {"treatment": "discount", "control": 0, "revenue": "revenue", "cost": "cost"}


def discounts(seed: int, source: str, n_rows: int, n_levels: int = 13) -> Simulated:
    """By the seed: orders that level off, purchases that need a threshold, or sales at a price."""
    people, _, rng = draw_people("doses", seed, source, n_rows)
    laws = np.random.default_rng([seed, 3])
    habit, taste, bend = (smooth_function(people, laws, n)[:, None] for n in (6, 4, 2))
    amounts, arm = np.linspace(0, 30, n_levels), rng.integers(n_levels, size=n_rows)
    depth, own = amounts / 30, (np.arange(n_rows), arm)
    if seed % 3 == 0:
        lift = (0.6 + 0.5 * np.tanh(taste)) * (1 - np.exp(-depth * np.exp(0.8 + 0.6 * bend)))
        revenue = np.exp(0.4 * habit + lift)
        seen = rng.poisson(revenue[own])
    elif seed % 3 == 1:
        lift = (1.3 + np.tanh(taste)) * expit(7 * (depth - 0.4 - 0.2 * np.tanh(bend)))
        revenue = expit(-1.3 + 0.6 * habit + lift)
        seen = rng.random(n_rows) < revenue[own]
    else:
        revenue = 20 + 4 * habit + (4 + 2.5 * taste) * depth ** np.exp(-0.5 + 0.3 * np.tanh(bend))
        seen = revenue[own] + 7 * rng.normal(size=n_rows)
    is_priced = seed % 3 == 2
    cost = depth * (np.ones_like(revenue) if is_priced else revenue)
    table = pd.DataFrame(people.x.round(3)).add_prefix("x").assign(tier=people.tier)
    if source != "audience":
        paid = depth[arm] * (1 if is_priced else seen)
        table = table.assign(discount=amounts[arm], revenue=1.0 * seen, cost=paid)
    return Simulated(table, revenue, cost)


def dose_regrets(seed: int) -> dict[str, float]:
    experiment, truth = discounts(seed, "experiment", 15_000), discounts(seed, "audience", 10_000)
    regrets = {}
    for name, options in {"labels": {}, "amounts": {"dose": True}}.items():
        run = shadowprice.train(experiment.table, **ROLES, **options)
        order = np.array(run.labels, float).argsort().argsort()
        in_order = Simulated(truth.table, truth.revenue[:, order], truth.cost[:, order])
        regrets[name] = run_regret(run, in_order)
    return regrets


def main(seeds: int = 9) -> None:
    table = pd.DataFrame(run_all(dose_regrets, [(FIRST_SEED + n,) for n in range(seeds)]))
    table["ratio"] = table["amounts"] / table["labels"]
    print(table.round(3).to_string(), table.apply(mean_with_margin).to_string(), sep="\n")


if __name__ == "__main__":
    typer.run(main)
