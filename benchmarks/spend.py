"""Does the budget hold in truth, and do goals wait for evidence? python -m benchmarks.spend

Every draw is a new simulated experiment, training and audience. Fitted runs are kept.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
import typer
from scipy.special import expit, logit

import shadowprice
from benchmarks.results import results_folder, run_all
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.goals import Goal
from shadowprice.data.design import Unanswered
from shadowprice.data.io.reading import read_table
from shadowprice.data.simulator import OFFERS, ROLES, Simulated, simulate
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign
from shadowprice.runs.uplift_run import UpliftRun

# Lower seeds were seen while the reserve's constants were set, so they are not reported on.
FIRST_SEED = 300
AUDIENCE_ROWS = 10_000


@dataclass(frozen=True)
class Shop:
    """One offer: 20% off or, with a `price`, a voucher that costs that much when it is redeemed.

    `skew` is the deviation of a basket's logarithm, and `lift` the offer's effect on the log odds.
    """

    rows: int
    purchase_rate: float
    skew: float
    price: float | None = None
    lift: float = 0.5

    def draw(self, n_rows: int, rng: np.random.Generator) -> Simulated:
        x = rng.normal(size=(n_rows, 6))
        lift = np.outer(self.lift * (1 + np.tanh(x[:, 1])), [0, 1])
        rate = expit(logit(self.purchase_rate) + 0.5 * x[:, :1] + lift)
        basket = 60 * np.exp(0.5 * x[:, 2])
        arm = rng.integers(2, size=n_rows)
        bought = rng.random(n_rows) < rate[np.arange(n_rows), arm]
        revenue = bought * basket * rng.lognormal(-(self.skew**2) / 2, self.skew, n_rows)
        mean_revenue = rate * basket[:, None]
        cost, mean_cost = 0.2 * revenue, 0.2 * mean_revenue
        if self.price:
            cost, mean_cost = self.price * bought, self.price * rate
        table = pd.DataFrame(x.round(3)).add_prefix("x")
        table = table.assign(offer=np.array(["none", "offer"])[arm], revenue=revenue.round(2))
        return Simulated(table.assign(cost=(arm * cost).round(2)), mean_revenue, mean_cost * [0, 1])

    def audience(self, seed: int) -> Simulated:
        drawn = self.draw(AUDIENCE_ROWS, np.random.default_rng([seed, 1]))
        return Simulated(drawn.table.filter(like="x"), drawn.revenue, drawn.cost)

    def train(self, seed: int) -> UpliftRun:
        table = self.draw(self.rows, np.random.default_rng([seed, 0])).table
        roles = {"treatment": "offer", "control": "none", "revenue": "revenue", "cost": "cost"}
        return shadowprice.train(table, **roles, seed=seed)


class SampleShop:
    """The shop of the samples: three offers, and a quarter of its customers buy."""

    rows = 20_000

    def audience(self, seed: int) -> Simulated:
        return simulate("audience", AUDIENCE_ROWS, seed)

    def train(self, seed: int) -> UpliftRun:
        return shadowprice.train(
            simulate("experiment", self.rows, seed).table, **ROLES.keywords(), seed=seed
        )


SHOPS: dict[str, Shop | SampleShop] = {
    "rare, skewed": Shop(3_000, 0.02, 1.0),
    "redeemed": Shop(3_000, 0.05, 0.5, price=10),
    "common": Shop(20_000, 0.4, 0.5),
    "sample": SampleShop(),
    "no effect": Shop(2_000, 0.2, 0.7, price=2, lift=0),
}
BUDGETS = {
    "rare, skewed": (300, 1_000, 3_000),
    "redeemed": (1_000, 3_000, 6_000),
    "common": (2_000, 10_000, 30_000),
    "sample": (1_000, 3_000, 8_000),
}
GOALS = {
    "most profit": Goal("profit", 0),
    "average return 3": Goal("average-return", 3),
    "marginal return 0": Goal("marginal-return", 0),
    "revenue 100": Goal("revenue", 100),
}


def kept_run(shop: str, seed: int) -> UpliftRun:
    path = results_folder() / "spend runs" / f"{shop} {seed}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        SHOPS[shop].train(seed).save(path)
    return UpliftRun.load(path)


def true_spend(plan: Allocation, audience: Simulated) -> float:
    offers = np.array([OFFERS.index(x) if x in OFFERS else arm for arm, x in enumerate(plan.mix)])
    return float(audience.cost[np.arange(plan.rows), offers[plan.arm]].sum())


def spending(shop: str, seed: int) -> list[dict[str, object]]:
    run, audience = kept_run(shop, seed), SHOPS[shop].audience(seed)
    scored = Audience.of_table(run, read_table(audience.table))
    rows = []
    for name, reserve in ("none", 0), ("automatic", None):
        campaign = Campaign(run, scored, PlanTerms(reserve=reserve))
        for budget in BUDGETS[shop]:
            plan = Allocation.at_budget(campaign, budget)
            spent = true_spend(plan, audience)
            rows.append(
                {
                    "budget": budget,
                    "reserve": name,
                    "used": spent / budget,
                    "over by 10%": spent > 1.1 * budget,
                    "held back": plan.held_back / budget,
                    "covered": plan.spend.low <= spent <= plan.spend.high,
                }
            )
    return rows


def advising(shop: str, seed: int) -> dict[str, bool]:
    """Whether each goal spends anything."""
    run = kept_run(shop, seed)
    campaign = Campaign(run, Audience.of_table(run, read_table(SHOPS[shop].audience(seed).table)))
    margin = Margin(1, "gross")
    return {name: Allocation.for_goal(campaign, x, margin).budget > 0 for name, x in GOALS.items()}


def is_trained(shop: str, seed: int) -> bool:
    """Now and then a clean experiment is questioned, and so gives no run."""
    try:
        kept_run(shop, seed)
    except Unanswered:
        return False
    return True


def trained(shop: str, seeds: range) -> list[tuple[str, int]]:
    cases = [(shop, seed) for seed in seeds]
    return list(compress(cases, run_all(is_trained, cases)))


def main(draws: int = 100, first_seed: int = FIRST_SEED) -> None:
    """The large experiments get a fifth of the draws."""
    seeds = range(first_seed, first_seed + draws)
    for shop in BUDGETS:
        own = trained(shop, seeds[: draws // 5] if SHOPS[shop].rows > 10_000 else seeds)
        table = pd.DataFrame([row for rows in run_all(spending, own) for row in rows])
        groups = table.groupby(["budget", "reserve"])
        print(f"{shop}, {len(own)} draws")
        print(groups.mean().assign(most=groups["used"].max()).round(3))
    for shop, n_draws in ("no effect", draws), ("common", draws // 5):
        own = trained(shop, seeds[:n_draws])
        advised = pd.DataFrame(run_all(advising, own))
        print(f"{shop}, {len(own)} draws, share advised to spend: {advised.mean().to_dict()}")


if __name__ == "__main__":
    typer.run(main)
