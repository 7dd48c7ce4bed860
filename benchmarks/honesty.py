"""Do the intervals and verdicts tell the truth? python -m benchmarks.honesty

Every draw is a new world, a new training and a new audience. Half of the draws have a log.
Nothing is held back: benchmarks.spend measures the reserve.
"""

import numpy as np
import pandas as pd
import torch
import typer

import shadowprice
from benchmarks.results import run_all
from benchmarks.worlds import FAMILIES, ROLES, draw_world
from shadowprice.allocation.evaluation.untargeted import Untargeted
from shadowprice.allocation.planner import SLOPE_WINDOW
from shadowprice.allocation.solver.frontier import pick
from shadowprice.data.design import Unanswered
from shadowprice.data.io.reading import read_table
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign

FIRST_SEED = 2_000
EXPERIMENT_ROWS, LOG_ROWS = 6_000, 30_000
FIGURES = ("spend", "extra_revenue", "gain_over_untargeted", "marginal_return")


def intervals(seed: int) -> dict[str, float | None]:
    """Each figure's error, in units of its interval's half-width."""
    family = list(FAMILIES)[seed % len(FAMILIES)]
    experiment = draw_world(family, seed, "experiment", EXPERIMENT_ROWS).table
    log = draw_world(family, seed, "log", LOG_ROWS).table if seed % 2 else None
    audience = draw_world(family, seed, "audience", 10_000)
    try:
        run = shadowprice.train(experiment, log, **ROLES.keywords(), seed=seed)
    except Unanswered:
        return {}
    scored = Audience.of_table(run, read_table(audience.table))
    knapsack = scored.knapsack
    budget = knapsack.dearest * np.random.default_rng(seed).choice([0.2, 0.4, 0.6])
    _, found = Campaign(run, scored, PlanTerms(reserve=0)).solve(budget)

    extra = torch.tensor(audience.revenue - audience.revenue[:, :1])
    cost = torch.tensor(audience.cost)

    def truly(budget: float) -> np.ndarray:
        arm = knapsack.plan(budget).arm
        return np.array([pick(extra, arm).sum(), pick(cost, arm).sum()])

    earned, spent = truly(budget)
    shares = Untargeted(extra.mean(0), cost.mean(0)).shares(torch.tensor([spent / len(cost)]))[0]
    reach = SLOPE_WINDOW * knapsack.dearest
    rise, run_length = truly(budget + reach) - truly(budget - reach)
    truths = spent, earned, earned - float(extra.sum(0) @ shares), rise / run_length
    errors: dict[str, float | None] = {}
    for name, truth in zip(FIGURES, truths, strict=True):
        interval = getattr(found, name)
        errors[name] = None
        if interval and interval.high is not None and interval.high - interval.low > 1e-6:
            errors[name] = (interval.estimate - truth) / (interval.high - interval.estimate)

    # A plain difference of means between the plan's people on their offer and on the control.
    groups = experiment.groupby("offer")["revenue"]
    noise = (groups.var() / groups.size()).to_numpy()
    funded = np.array(list(found.mix.values()))[1:] / found.rows
    plain_margin = 1.96 * found.rows * np.sqrt(funded @ noise[1:] + funded.sum() * noise[0])
    margin = found.extra_revenue.high - found.extra_revenue.estimate
    is_fixed = errors["spend"] is None
    return errors | {
        "width over a difference of means": margin / plain_margin,
        "spend over budget, fixed prices": spent / budget if is_fixed else None,
        "spend over budget, uncertain costs": None if is_fixed else spent / budget,
    }


def verdict(effects: str, seed: int) -> dict[str, object]:
    """Two offers on eight features, with a baseline that varies; a third of draws are yes/no."""
    rng = np.random.default_rng([seed, 7])

    def table(n_rows: int, is_log: bool) -> pd.DataFrame:
        x = rng.normal(size=(n_rows, 8))
        intent = rng.choice([-1, 1], n_rows)
        lean = 0.5 * x[:, 2] + 0.5 * intent * np.sign(x[:, 3]) if is_log else np.zeros(n_rows)
        arm = (np.outer(lean, [0, 1, 1]) + rng.gumbel(size=(n_rows, 3))).argmax(1)
        gain = {"same": 0.1, "different": 0.1 + 0.15 * np.sign(x[:, 1]), "harmful": -0.1}[effects]
        mean = 0.4 + 0.1 * np.tanh(x[:, 0]) + 0.05 * intent + gain * np.array([0, 1, 1.4])[arm]
        draws = (
            rng.random(n_rows) < mean,
            rng.poisson(2 * mean),
            mean + rng.normal(0, 0.5, n_rows),
        )
        offer = np.char.add("offer ", arm.astype(str))
        return pd.DataFrame(x).assign(offer=offer, cost=arm, revenue=draws[seed % 3] * 1.0)

    experiment = table(4_000, is_log=False)
    log = table(12_000, True) if seed % 4 == 0 else None
    try:
        run = shadowprice.train(experiment, log, **ROLES.keywords(), seed=seed)
    except Unanswered:
        return {"verdict": "questioned"}
    found = shadowprice.evaluate(run, 0.4)
    return {"verdict": found.verdict, "funded": 1 - found.mix["offer 0"] / len(experiment)}


def main(draws: int = 200, first_seed: int = FIRST_SEED) -> None:
    seeds = range(first_seed, first_seed + draws)
    table = pd.DataFrame(run_all(intervals, [(seed,) for seed in seeds]), dtype=float)
    errors = table[list(FIGURES)]
    covered = (errors.abs() <= 1).sum() / errors.count()
    print(
        pd.DataFrame(
            {"covered": covered, "draws": errors.count(), "mean error": errors.mean()}
        ).round(3)
    )
    others = table.drop(columns=list(FIGURES))
    print(others.agg(["mean", "min", "max"]).T.round(3))
    print("mean miss of an uncertain budget:", round((others.iloc[:, -1] - 1).abs().mean(), 3))
    for effects, n_draws in (
        ("same", draws // 2),
        ("different", draws // 6),
        ("harmful", draws // 6),
    ):
        found = pd.DataFrame(run_all(verdict, [(effects, seed) for seed in seeds[:n_draws]]))
        shares = found["verdict"].value_counts(normalize=True).round(3).to_dict()
        funded = found["funded"].agg(["mean", "max"]).round(4).to_dict()
        print(f"{effects} effects, {n_draws} draws: {shares}; share funded {funded}")


if __name__ == "__main__":
    typer.run(main)
