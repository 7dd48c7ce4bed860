"""Score predictions against a simulator's truth."""

import numpy as np
import torch

from shadowprice.allocation.frontier import Frontier, Predictions
from shadowprice.data.simulator import Simulated

BUDGET_SHARES = (0.15, 0.3, 0.5)


def untargeted_regret(truth: Simulated) -> float:
    """Of the best plan that ignores features, knowing every offer's true means."""
    return regret(*(np.tile(x.mean(0), (len(x), 1)) for x in (truth.revenue, truth.cost)), truth)


def regret(revenue: np.ndarray, cost: np.ndarray, truth: Simulated) -> float:
    """The share of the best possible extra revenue lost at equal true spend, over three budgets.

    The budgets are shares of the way to the last upgrade that truly helps.
    """
    gain = torch.tensor(truth.revenue - truth.revenue[:, :1])
    true_cost = torch.tensor(truth.cost)
    best = Frontier(Predictions(gain, true_cost))
    budgets = best.cheapest + (best.dearest - best.cheapest) * np.array(BUDGET_SHARES)

    def earned(frontier: Frontier) -> np.ndarray:
        cuts = torch.arange(len(frontier.spend))
        spent, won = (frontier.moments(values, cuts)[0].numpy() for values in (true_cost, gain))
        return np.interp(budgets, np.maximum.accumulate(spent), won)

    ours = Frontier(Predictions(torch.tensor(revenue), torch.tensor(cost)))
    return float(np.mean(1 - earned(ours) / earned(best)))
