"""Score predictions against a simulator's truth."""

import numpy as np
import torch

from shadowprice.allocation.solver.frontier import Frontier, Predictions
from shadowprice.data.simulator import Simulated

BUDGET_SHARES = (0.15, 0.3, 0.5)


def untargeted_regret(truth: Simulated) -> float:
    """Of the best plan that ignores features, knowing every offer's true means."""
    return regret(*(np.tile(x.mean(0), (len(x), 1)) for x in (truth.revenue, truth.cost)), truth)


def regret(revenue: np.ndarray, cost: np.ndarray, truth: Simulated) -> float:
    """The share of the best possible extra revenue lost at equal true spend, over three budgets.

    The budgets are shares of the way to the last upgrade that truly helps.
    """
    gain = truth.revenue - truth.revenue[:, :1]
    best, ours = (
        Predictions(*map(torch.tensor, pair)) for pair in ((gain, truth.cost), (revenue, cost))
    )
    frontier = Frontier(best)
    budgets = frontier.cheapest + (frontier.dearest - frontier.cheapest) * np.array(BUDGET_SHARES)
    most, won = (earned_at(budgets, x, gain, truth.cost) for x in (best, ours))
    return float(np.mean(1 - won / most))


def earned_at(
    budgets: np.ndarray, predictions: Predictions, revenue: np.ndarray, cost: np.ndarray
) -> np.ndarray:
    """Take the predictions' upgrades in order until `cost` meets each budget; sum `revenue`."""
    frontier = Frontier(predictions)
    cuts = torch.arange(len(frontier.spend))
    spent, won = (frontier.moments(torch.tensor(x), cuts)[0].numpy() for x in (cost, revenue))
    return np.interp(budgets, np.maximum.accumulate(spent), won)
