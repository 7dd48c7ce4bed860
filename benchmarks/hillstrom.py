"""Hillstrom's e-mail experiment, evaluated on unseen rows: python -m benchmarks.hillstrom FILE"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

import shadowprice

CONTROL = "No E-Mail"
PRICES = {"Mens E-Mail": 0.10, "Womens E-Mail": 0.06}
BUDGET_PER_CUSTOMER = 0.025


def split(table: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two thirds to learn from, and a third to evaluate on."""
    unseen = table.sample(frac=1 / 3, random_state=seed)
    return table.drop(unseen.index), unseen


def visits_over_untargeted(unseen: pd.DataFrame, chosen: np.ndarray) -> float:
    """A plan's extra visits over the best untargeted plan's, by plain differences of means."""

    def lift(rows: pd.DataFrame, offer: str) -> float:
        means = rows.groupby("segment")["visit"].mean()
        return means[offer] - means[CONTROL]

    funded = {offer: unseen[chosen == offer] for offer in PRICES}
    extra = sum(len(rows) * lift(rows, offer) for offer, rows in funded.items() if len(rows) > 30)
    best_return = max(lift(unseen, offer) / price for offer, price in PRICES.items())
    return extra / (best_return * BUDGET_PER_CUSTOMER * len(unseen))


def main(file: Path, splits: int = 10) -> None:
    table = pd.read_csv(file)
    results = []
    options = {"treatment": "segment", "control": CONTROL, "arm_cost": PRICES}
    for seed in range(100, 100 + splits):
        seen, unseen = split(table, seed)
        budget = BUDGET_PER_CUSTOMER * len(unseen)
        plan = shadowprice.allocate(
            shadowprice.train(seen, revenue="visit", **options), unseen, budget
        )
        chosen = plan.table["treatment"]
        rule = np.where(unseen["womens"] == 1, "Womens E-Mail", CONTROL)
        rule_share = budget / (PRICES["Womens E-Mail"] * unseen["womens"].sum())
        results.append(
            {
                "share of budget spent": chosen.map(PRICES).sum() / budget,
                "extra visits over untargeted": visits_over_untargeted(unseen, chosen.to_numpy()),
                "the same for a simple rule": rule_share * visits_over_untargeted(unseen, rule),
            }
        )
    print(pd.DataFrame(results).agg(["min", "mean", "max"]).T.round(4))
    run = shadowprice.train(table, revenue="spend", **options)
    print(shadowprice.evaluate(run, BUDGET_PER_CUSTOMER).explanation)


if __name__ == "__main__":
    typer.run(main)
