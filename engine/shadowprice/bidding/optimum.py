"""The best that any bidder could do in a simulated market."""

import numpy as np
import torch

from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.bidding.market import N_REQUESTS, Market

_MOST_PLANS = 10_000


def all_sequences(market: Market) -> Predictions:
    """True value and cost, each users × show-or-skip sequences."""
    episodes = (market.follow(torch.full((len(market),), code)) for code in range(2**N_REQUESTS))
    totals = [(episode.value.sum(0), episode.cost.sum(0)) for episode in episodes]
    return Predictions(*(torch.stack(columns, 1) for columns in zip(*totals, strict=True)))


def optimum_bound(options: Predictions, budget: float) -> float:
    """The multiple-choice knapsack, by dynamic programming over partial plans.

    Every option gives up some surplus at the shadow price. A plan that gives up more than the
    greedy plan's gap to the bound cannot be the best, which leaves few plans to keep. The result
    is exact unless they are still too many. It is then that bound, which no plan can pass.
    """
    plan = Knapsack.of(options).plan(budget)
    greedy = float(pick(options.revenue, plan.arm).sum())
    values, costs = options.revenue.numpy(), options.cost.numpy()
    surplus = values - plan.shadow_price * costs
    gap = plan.shadow_price * budget + surplus.max(1).sum() - greedy + 1e-9
    losses = surplus.max(1, keepdims=True) - surplus
    is_open = losses <= gap
    plans = np.zeros((3, 1))  # Each partial plan's value, cost and lost surplus.
    # Users with one open option come first, while the list of plans is still short.
    for user in np.argsort(is_open.sum(1)):
        moves = np.stack([x[user, is_open[user]] for x in (values, costs, losses)])
        plans = (moves[:, :, None] + plans[:, None]).reshape(3, -1)
        plans = plans[:, (plans[1] <= budget) & (plans[2] <= gap)]
        if plans.shape[1] > _MOST_PLANS:
            return float(greedy + gap)
    return float(plans[0].max(initial=greedy))
