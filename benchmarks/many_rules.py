"""How a whole plan's time grows with its rules: python -m benchmarks.many_rules

The people are simulated. Most of the rules bind.
"""

import statistics
import time
from itertools import product

import numpy as np
import pandas as pd
import typer

import shadowprice
from shadowprice.data.simulator import OFFERS, ROLES, simulate

MOST_RULES = 50


def rules_of(kind: str, n_people: int, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """Caps by store part the people in 50 groups. Overlapping ones give nearly each their own."""
    rng = np.random.default_rng(seed)
    people = simulate("audience", n_people, seed).table
    if kind == "by store":
        people["store"] = rng.integers(MOST_RULES, size=n_people)
        return people, [f"count <= {n_people // 200} where store = {x}" for x in range(MOST_RULES)]
    forms = (
        "count of {offer} <= {few} where flag_{place} = yes",
        "spend <= {many} where flag_{place} = yes",
        "count of {offer} >= {few} where flag_{place} = yes",
        "no {offer} where flag_{place} = yes and age > 65",
    )
    flags = {f"flag_{x}": rng.random(n_people) < 0.3 for x in range(MOST_RULES)}
    sizes = {"few": n_people // 50, "many": n_people // 5}
    rules = [
        forms[x % 4].format(offer=OFFERS[1 + x % 3], place=x, **sizes) for x in range(MOST_RULES)
    ]
    return people.assign(**flags), rules


def main(people: int = 5_000, seed: int = 100, repeats: int = 3) -> None:
    """Uncertain costs add the plans that the reserve is measured on."""
    experiment = simulate("experiment", 20_000, seed).table
    fixed = ROLES.replace(cost=None, arm_cost=dict(zip(OFFERS, (0, 1, 2, 4), strict=True)))
    runs = {
        "fixed prices": shadowprice.train(experiment.drop(columns="cost"), **fixed.keywords()),
        "uncertain costs": shadowprice.train(experiment, **ROLES.keywords()),
    }
    for (costs, run), kind in product(runs.items(), ("by store", "overlapping")):
        audience, rules = rules_of(kind, people, seed)
        seconds: dict[int, list[float]] = {5: [], MOST_RULES: []}
        for n_rules in repeats * [*seconds]:
            started = time.perf_counter()
            shadowprice.allocate(run, audience, 0.7 * people, rules=rules[:n_rules])
            seconds[n_rules].append(time.perf_counter() - started)
        few, many = map(statistics.median, seconds.values())
        print(f"{costs}, {kind}: 5 rules {few:.2f} s, 50 {many:.2f} s, ratio {many / few:.1f}")


if __name__ == "__main__":
    typer.run(main)
