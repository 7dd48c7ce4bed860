"""How often `evaluate --on`, `adopt` and `design` are right: python -m benchmarks.own_models

Everything is simulated, and no threshold was chosen on these draws.
"""

import numpy as np
import pandas as pd
import typer
from lightgbm import LGBMRegressor
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import shadowprice
from shadowprice.runs.uplift_run import UpliftRun

ROLES = {"treatment": "offer", "control": "none", "revenue": "sales", "arm_cost": {"mail": 1}}
FEATURES = [f"x{n}" for n in range(6)]
OUTCOMES = ("normal", "yes-no", "spend")
BUDGET = 0.3
_FIRST_SEED = 7_000
_LEARNERS = {
    "LightGBM": lambda: LGBMRegressor(verbose=-1, n_jobs=1),
    "forest": lambda: RandomForestRegressor(20, min_samples_leaf=10, max_features=0.4),
    "ridge": Ridge,
}


def draw(outcome: str, n: int, seed: int, strength: float = 1) -> tuple[pd.DataFrame, np.ndarray]:
    """An experiment, and each person's true effect."""
    rng = np.random.default_rng([_FIRST_SEED, seed])
    x, is_given = rng.normal(size=(n, 6)), rng.random(n) < 0.5
    level, lift = x[:, 2] + np.sin(x[:, 3]), strength * (0.4 + 0.5 * x[:, 0] + 0.4 * (x[:, 1] > 0))
    if outcome == "normal":
        effect, sales = lift, level + is_given * lift + rng.normal(0, 2, n)
    else:
        rates = expit(level / 2 - 2), expit(level / 2 - 2 + lift)
        basket, mean = (rng.lognormal(3, 0.8, n), np.exp(3.32)) if outcome == "spend" else (1, 1)
        effect = mean * (rates[1] - rates[0])
        sales = basket * (rng.random(n) < np.where(is_given, rates[1], rates[0]))
    rows = pd.DataFrame(x, columns=FEATURES).assign(id=rng.permutation(n))
    return rows.assign(offer=np.where(is_given, "mail", "none"), sales=sales * 1.0), effect


def _trained(outcome: str, seed: int) -> UpliftRun:
    try:
        return shadowprice.train(draw(outcome, 10_000, seed)[0], **ROLES)
    except shadowprice.InputError:  # One clean experiment in 200 is questioned.
        return _trained(outcome, seed + 1)


def retests(draws: int) -> None:
    """Each of ten runs is judged on its share of the new experiments."""
    for outcome in OUTCOMES:
        counts = pd.Series(0, ["covered", "stale if unchanged", "holds", "stale if vanished"])
        people, effect = draw(outcome, 200_000, 0)
        for seed in range(1, draws + 1):
            if seed % (draws // 10) == 1:
                run = _trained(outcome, seed)
                plan = shadowprice.allocate(run, people, BUDGET * len(people))
                truth = effect @ (plan.table["treatment"] == "mail") / len(people)
            later = (draw(outcome, 10_000, seed + 10**4, strength)[0] for strength in (1, 0))
            try:
                same, gone = (shadowprice.evaluate(run, BUDGET, on=rows) for rows in later)
            except shadowprice.InputError:  # A draw that is questioned counts as a miss.
                continue
            is_covered = same.extra_revenue.low <= truth <= same.extra_revenue.high
            counts += [is_covered, same.stale, same.standing == "holds", gone.stale]
        print(f"evaluate --on, {outcome}:", (counts / draws).to_dict())


def _uplift(learner: str, seen: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    none, mail = (
        _LEARNERS[learner]().fit(x[FEATURES], x["sales"]).predict(rows[FEATURES])
        for x in (seen[seen["offer"] == label] for label in ("none", "mail"))
    )
    return mail - none


def alarms(draws: int) -> None:
    """A third of the worlds have no effect, and half the files lack the features."""
    found = []
    for seed in range(draws):
        outcome, has_features = OUTCOMES[seed % 3], bool(seed % 2)
        rows, effect = draw(outcome, 5_000, 2 * 10**4 + seed, strength=seed // 6 % 3)
        fold, scores = np.arange(len(rows)) % 3, {("honest", "the truth"): effect}
        for learner in _LEARNERS:
            scores["in sample", learner] = _uplift(learner, rows, rows)
            scores["in sample", f"{learner}, in percent"] = 100 * scores["in sample", learner]
            scores["honest", learner] = honest = np.empty(len(rows))
            for held in range(3):
                honest[fold == held] = _uplift(learner, rows[fold != held], rows[fold == held])
        for (kind, learner), uplift in scores.items():
            table = rows.drop(columns=[] if has_features else FEATURES).assign(uplift_mail=uplift)
            try:
                notices = shadowprice.adopt(table, **ROLES).record.notices
            except shadowprice.InputError:
                continue
            found.append((kind, learner, any(x.level == "alarm" for x in notices)))
    table = pd.DataFrame(found, columns=["scores", "learner", "alarm"])
    print(table.groupby(["scores", "learner"])["alarm"].agg(["sum", "size"]))


def powers(draws: int) -> None:
    """The lists that `design` draws, each analysed by a t-test that goes by cluster."""
    rng = np.random.default_rng(_FIRST_SEED + 1)
    store = rng.choice(300, 20_000, p=(weights := rng.gamma(2, size=300)) / weights.sum())
    people = pd.DataFrame({"id": np.arange(len(store)), "store": store})
    level = rng.normal(size=300)[store]

    def amounts(is_given: np.ndarray, effect: float, rows: np.ndarray) -> np.ndarray:
        return level[rows] + rng.normal(0, 3, len(rows)) + effect * is_given

    def purchases(is_given: np.ndarray, effect: float, rows: np.ndarray) -> np.ndarray:
        return 1.0 * (rng.random(len(rows)) < 0.03 + effect * is_given)

    people["before"] = amounts(np.zeros(len(store)), 0, np.arange(len(store)))
    past, uneven = {"baseline": "before"}, {"arm_share": {"none": 1, "mail": 4}}
    cases = {
        "amounts": (amounts, {**past, "detect": 0.3}),
        "a rate of 3%": (purchases, {"rate": 0.03, "detect": 0.015}),
        "a rate, with a holdout of a fifth": (purchases, {"rate": 0.03, "detect": 0.015, **uneven}),
        "many stores": (amounts, {**past, "cluster": "store", "detect": 0.6}),
        "few stores": (amounts, {**past, "cluster": "store", "detect": 1.8}),
    }
    for name, (outcome, options) in cases.items():
        hits = []
        for seed in range(draws):
            found = shadowprice.design(people, control="none", offer="mail", seed=seed, **options)
            rows, is_given = found.table["id"].to_numpy(), found.table["treatment"] == "mail"
            unit = store[rows] if found.clusters else rows
            sales = outcome(is_given.to_numpy(), found.detects, rows)
            hits.append(_is_found(sales, is_given.to_numpy(), unit))
        print(f"design, {name} ({found.clusters or found.rows:,} units): {np.mean(hits):.1%}")


def _is_found(sales: np.ndarray, is_given: np.ndarray, unit: np.ndarray) -> bool:
    variance, freedom = 0.0, 0
    for rows in (is_given, ~is_given):
        n_units = len(np.unique(unit[rows]))
        totals = np.bincount(unit[rows], sales[rows] - sales[rows].mean())
        variance += totals @ totals / rows.sum() ** 2 * n_units / (n_units - 1)
        freedom += n_units - 1
    gap = sales[is_given].mean() - sales[~is_given].mean()
    return bool(abs(gap) > stats.t.isf(0.025, freedom) * variance**0.5)


def main(studies: str = "retests,alarms,powers") -> None:
    draws = {retests: 200, alarms: 180, powers: 1_000}
    for study, n_draws in draws.items():
        if study.__name__ in studies:
            study(n_draws)


if __name__ == "__main__":
    typer.run(main)
