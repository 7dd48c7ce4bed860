"""Two public experiments, from the raw file: python -m benchmarks.real_experiments FOLDER

FOLDER holds starbucks/training.csv.gz, starbucks/test.csv.gz and schools/bruhn2016.csv.gz.
"""

from pathlib import Path

import pandas as pd
import typer

import shadowprice
from shadowprice.allocation.evaluation.interval import Interval

PRICE, VALUE = 0.15, 10


def profit_in_test_file(chosen: pd.DataFrame) -> Interval:
    """The test file was randomised too, so its chosen rows give a plain difference of means."""
    bought = chosen.groupby("Promotion")["purchase"]
    profit = len(chosen) * (VALUE * bought.mean().diff()["Yes"] - PRICE)
    return Interval.around(profit, (VALUE * len(chosen)) ** 2 * (bought.sem() ** 2).sum())


def starbucks(folder: Path) -> None:
    roles = {"treatment": "Promotion", "control": "No", "revenue": "purchase"}
    run = shadowprice.train(folder / "training.csv.gz", **roles, arm_cost={"Yes": PRICE})
    test = pd.read_csv(folder / "test.csv.gz")
    for budget in (1_750, 5_000):
        plan = shadowprice.allocate(run, folder / "test.csv.gz", budget, value=VALUE)
        confirmed = profit_in_test_file(test[plan.table["treatment"] == "Yes"])
        print(f"{budget}: {plan.recommendation}, {plan.profit}; in the test file, {confirmed}")


def schools(file: Path) -> None:
    roles = {"treatment": "treatment", "control": 0, "revenue": "outcome.test.score"}
    pupils = pd.read_csv(file)
    for table in (pupils, pupils.drop(columns="school")):
        run = shadowprice.train(table, **roles)
        design, effect = run.record.design, shadowprice.evaluate(run, 1).extra_revenue
        print(f"cluster {design.cluster} ({design.n_clusters}): {effect}")


def main(folder: Path) -> None:
    starbucks(folder / "starbucks")
    schools(folder / "schools" / "bruhn2016.csv.gz")


if __name__ == "__main__":
    typer.run(main)
