"""MSBCB against its baselines and the optimum, in one simulated market."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import torch

from shadowprice.allocation.pacing import Controller, pace
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.bidding.agents import Agent, Dqn, Msbcb
from shadowprice.bidding.learning import Outcome, Policy, learn, policy_of, settle
from shadowprice.bidding.market import (
    BUDGET_PER_USER,
    CHANNEL_MEANS,
    ITEM_PRICE,
    BidFunction,
    Market,
)
from shadowprice.bidding.optimum import all_sequences, optimum_bound
from shadowprice.bidding.simulator import learnt_shading
from shadowprice.progress import Progress, Reporter
from shadowprice.training.device import seeded

METHODS = ("msbcb", "msbcb-fresh", "greedy-dqn", "greedy-max-cpr", "bandit", "manual")
UNSHADED = "msbcb-unshaded"
PRICE_JUMP = 1.5
_PACING_TICKS = 60
_USERS_PER_TICK = 200


@dataclass(frozen=True)
class Score:
    value: float
    spend: float
    share_of_optimum: float
    interactions: int
    seconds: float


@dataclass(frozen=True)
class SimulationResult:
    """`tables` hold the learning curves, and MSBCB's budgets, pacing and bids."""

    budget: float
    optimum: float
    scores: dict[str, Score]
    options: Predictions
    chosen: torch.Tensor
    tables: dict[str, pd.DataFrame]


def run_simulation(
    seed: int,
    n_users: int,
    passes: int,
    methods: Sequence[str],
    report: Reporter,
    is_first_price: bool = False,
) -> SimulationResult:
    """`msbcb-fresh` trains on other users, and sees neither ids nor the true response."""
    shade = learnt_shading(seed, report) if is_first_price else None
    rules: dict[str, Any] = {"is_first_price": is_first_price, "shade": shade}
    # Whoever knows each price pays just that, in either kind of auction.
    known = Market.draw(seed, n_users)
    market = replace(known, **rules)
    unshaded = replace(market, shade=None)
    budget = BUDGET_PER_USER * n_users
    options = all_sequences(known)
    n_inputs = len(market.first.inputs())
    agents: dict[str, Agent] = {}

    def trained(
        name: str, kind: Callable[[int, int], Agent], own: Market, is_fresh: bool = False
    ) -> Outcome:
        agents[name] = kind(n_inputs, 0 if is_fresh else n_users)
        return learn(
            agents[name],
            lambda number: (
                replace(Market.draw(seed, n_users, number), **rules) if is_fresh else own
            ),
            own,
            budget,
            passes,
            lambda share: report(Progress(name, share)),
        )

    bidders: dict[str, Callable[[], Outcome]] = {
        "msbcb": lambda: trained("msbcb", Msbcb, market),
        UNSHADED: lambda: trained(UNSHADED, Msbcb, unshaded),
        "msbcb-fresh": lambda: trained("msbcb-fresh", Msbcb, market, is_fresh=True),
        "greedy-dqn": lambda: trained("greedy-dqn", Dqn, unshaded),
        "greedy-max-cpr": lambda: _max_cpr(known, options, budget),
        "bandit": lambda: settle(myopic, market, budget),
        "manual": lambda: _manual(unshaded, budget),
    }
    optimum = optimum_bound(options, budget)
    outcomes, scores = {}, {}
    for name in dict.fromkeys(["msbcb", *methods]):
        started = perf_counter()
        with seeded(seed, torch.device("cpu")):
            outcome = bidders[name]()
        outcomes[name] = outcome
        value, spend = outcome.episode.totals
        seconds = perf_counter() - started
        scores[name] = Score(value, spend, value / optimum, outcome.interactions, seconds)

    ours = outcomes["msbcb"]
    threshold = ours.threshold or 1
    points = [(name, *point) for name, outcome in outcomes.items() for point in outcome.curve]
    tables = {
        "learning": pd.DataFrame(points, columns=["method", "interactions", "value"]),
        "budgets": _budgets(policy_of(agents["msbcb"]), market, threshold),
        "bids": _bids(ours, myopic(market, threshold), shade),
    }
    if "msbcb-fresh" in agents and not is_first_price:
        tables["pacing"] = pace_through_jump(policy_of(agents["msbcb-fresh"]), seed, threshold)
    return SimulationResult(budget, optimum, scores, options, ours.episode.sequences, tables)


def myopic(market: Market, threshold: float) -> BidFunction:
    """The contextual bandit. As in the paper, it is told each request's true conversion rate."""
    return lambda request: request.conversion_rate * ITEM_PRICE / threshold


def pace_through_jump(policy: Policy, seed: int, threshold: float) -> pd.DataFrame:
    """A campaign with new users in every period, whose prices jump by half in the middle."""

    def play(tick: int, threshold: float, left: float) -> float:
        market = Market.draw(seed, _USERS_PER_TICK, cohort=1_000_000 + tick)
        market = replace(market, inflation=PRICE_JUMP if 2 * tick >= _PACING_TICKS else 1)
        return market.play(policy(market, threshold), left).totals[1]

    plan = BUDGET_PER_USER * _USERS_PER_TICK
    spends, thresholds = pace(play, plan * _PACING_TICKS, _PACING_TICKS, Controller(threshold))
    return pd.DataFrame({"spend": spends, "plan": plan, "threshold": thresholds})


def _manual(market: Market, budget: float) -> Outcome:
    means = torch.tensor(CHANNEL_MEANS)
    return Outcome(market.play(lambda x: 1.2 * means[x.channel] * x.level, budget))


def _max_cpr(market: Market, options: Predictions, budget: float) -> Outcome:
    """Each user's sequence of best value for cost, known exactly; then the best users."""
    best = (options.revenue / options.cost).nan_to_num(0).argmax(1)
    pairs = (torch.stack([x[:, 0], pick(x, best)], 1) for x in (options.revenue, options.cost))
    return Outcome(market.follow(best * Knapsack.of(Predictions(*pairs)).plan(budget).arm, budget))


def _budgets(policy: Policy, market: Market, threshold: float) -> pd.DataFrame:
    """What the trained agent and the myopic bidder truly win at other thresholds."""
    rows, myopic_totals = [], []
    for level in threshold * np.geomspace(16, 1 / 4, 80):
        episode = market.play(policy(market, level))
        rows.append((level, *episode.totals, int(episode.shown.any(0).sum())))
        myopic_totals.append(market.play(myopic(market, level)).totals)
    table = pd.DataFrame(rows, columns=["threshold", "value", "spend", "reached"])
    value, spend = np.array([(0, 0), *myopic_totals]).T
    return table.assign(myopic=np.interp(table["spend"], np.maximum.accumulate(spend), value))


def _bids(
    outcome: Outcome, myopic_bid: BidFunction, shade: Callable[..., torch.Tensor] | None
) -> pd.DataFrame:
    episode = outcome.episode
    others = [shade(x, myopic_bid(x)) if shade else myopic_bid(x) for x in episode.requests]
    n_requests, n_users = episode.shown.shape
    columns = {
        "user": torch.arange(1, n_users + 1).repeat(n_requests, 1),
        "price": episode.price,
        "shown": episode.shown,
        "bid": episode.bid,
        "myopic_bid": torch.stack(others),
    }
    return pd.DataFrame({name: x.T.flatten().numpy() for name, x in columns.items()})
