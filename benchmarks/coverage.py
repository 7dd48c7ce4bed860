"""Intervals, verdicts and questions under real designs: python -m benchmarks.coverage

It takes a part (small, large or questions), and by default runs all three.
"""

import sys

import numpy as np
import pandas as pd

import shadowprice
from benchmarks.designs import DESIGNS, ROLES, draw_experiment
from benchmarks.results import run_all
from shadowprice.data.design import Unanswered
from shadowprice.data.io.reading import read_table
from shadowprice.data.preparation import prepare_study
from shadowprice.options.roles import ColumnRoles

SEEDS = range(100, 200)
TREATED_SHARES = (0.15, 0.3, 0.6)
# Against a price of 1, a unit of revenue is worth so much that noise alone could look profitable.
VALUE = 5


def one_draw(design: str, seed: int, n_rows: int, has_effect: bool) -> dict[str, object]:
    drawn = draw_experiment(design, seed, n_rows, has_effect)
    found: dict[str, object] = {"design": design, "effect": has_effect, "questioned": True}
    try:
        run = shadowprice.train(drawn.files, **ROLES, seed=seed)
    except Unanswered:
        return found
    budget = TREATED_SHARES[seed % len(TREATED_SHARES)] * len(drawn.audience)
    plan = shadowprice.allocate(run, drawn.audience, budget, value=VALUE)
    is_funded = (plan.table["treatment"] == "voucher").to_numpy()
    truth = drawn.effect @ is_funded
    found |= {"questioned": False, "ship": plan.recommendation == "ship"}
    if is_funded.any():
        found["extra revenue"] = plan.extra_revenue.low <= truth <= plan.extra_revenue.high
    if has_effect and is_funded.any():
        gain, interval = truth - drawn.effect.mean() * is_funded.sum(), plan.gain_over_untargeted
        found["gain"] = interval.low <= gain <= interval.high
    advised = shadowprice.allocate(run, drawn.audience, most_profit=True, value=VALUE)
    found["advises spending"] = advised.mix["voucher"] > 0
    return {name: x if isinstance(x, str) else bool(x) for name, x in found.items()}


def is_questioned(seed: int, difference: float) -> bool:
    """In turn, each feature differs between the arms by this many standard deviations."""
    table = draw_experiment("people", seed, 2_000, False, n_audience=1).files[0]
    feature = ("age", "engagement", "past_spend", "past_orders")[seed % 4]
    rng = np.random.default_rng([seed, 1])
    score = (table[feature] - table[feature].mean()) / table[feature].std()
    noise = rng.logistic(size=len(table))
    for tilt in np.arange(0, 2, 0.01):  # The least that gives the difference in this very file.
        is_treated = tilt * score > noise
        if not difference or score[is_treated].mean() - score[~is_treated].mean() >= difference:
            break
    table["offer"] = np.where(is_treated, "voucher", "none")
    try:
        prepare_study(read_table(table), None, ColumnRoles(**ROLES))
    except Unanswered:
        return True
    return False


def shares(draws: list[dict[str, object]]) -> str:
    """A plan that funds nobody has nothing to cover, and is left out of the coverage."""
    table = pd.DataFrame(draws).set_index(["effect", "design"]).astype(float)
    groups = {"by design": table.groupby(level=[0, 1]), "pooled": table.groupby(level=0)}
    parts = [
        x.mean().assign(n=x["extra revenue"].count()).round(3).to_string() for x in groups.values()
    ]
    return "\n\n".join([*parts, table.mean().round(3).to_string()])


def main(parts: list[str]) -> None:
    if "questions" in parts:
        for difference, seeds in ((0.3, range(100, 400)), (0, range(100, 1_100))):
            asked = run_all(is_questioned, [(seed, difference) for seed in seeds])
            print(f"A difference of {difference}: {sum(asked)} of {len(asked)} are questioned")
    if "small" in parts:
        cases = [
            (x, seed, 2_000, effect) for seed in SEEDS for x in DESIGNS for effect in (False, True)
        ]
        print(shares(run_all(one_draw, cases)))
    if "large" in parts:
        cases = [(DESIGNS[seed // 2 % 6], seed, 50_000, seed % 2 == 1) for seed in SEEDS]
        print(shares(run_all(one_draw, cases)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["questions", "small", "large"])
