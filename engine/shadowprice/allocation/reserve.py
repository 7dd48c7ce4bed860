"""How much of a budget is held back, so that it holds in truth where costs are uncertain.

The solver favours the people whose cost it underestimates. The experiment measures by how much.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.measure import Measure

# True spend may pass the budget by more than `TOLERANCE` with probability `RISK`.
TOLERANCE, RISK = 0.1, 0.1
# The bound is approximate, so it aims below the risk.
_TAIL = 0.075
# A dearer plan needs a larger budget, whatever the noise says.
_LEAST_SLOPE = 0.25


@dataclass(frozen=True, eq=False)
class Reserve:
    """Rising predicted `spends`, from the cheapest plan's on, and the budget that each one needs.

    Straight lines join them, so the map goes both ways.
    """

    spends: np.ndarray
    budgets: np.ndarray

    @classmethod
    def of_share(cls, spends: Tensor, share: float) -> "Reserve":
        return cls(spends.numpy(), spends.maximum(spends / (1 - share)).numpy())

    @classmethod
    def measured(cls, spends: Tensor, overspend: Measure, n_people: int) -> "Reserve":
        """A budget pays for the likely spend and, with the tolerance, for its upper bound."""
        excess, variance = n_people * overspend.mean, n_people**2 * overspend.variance
        # An excess counts only as far as it stands out from its noise (James and Stein).
        likely = spends + excess.relu() * (1 - variance / excess.square()).nan_to_num(0).relu()
        larger = spends + excess.relu()
        # Without a limit, the error of one unseen purchase would take all of a small budget.
        error = variance.sqrt().minimum(larger.abs())
        upper = larger + overspend.critical.at(tail=_TAIL) * error
        needed = likely.maximum(upper / (1 + TOLERANCE))
        rise = _LEAST_SLOPE * spends
        return cls(spends.numpy(), needed.maximum((needed - rise).cummax(0).values + rise).numpy())

    def allowance(self, budget: float) -> float:
        """The predicted spend that a budget allows. The reserve never bars the cheapest plan."""
        held = np.interp(budget, self.budgets, self.budgets - self.spends)
        return float(min(budget, max(budget - held, self.spends[0])))

    def needed(self, spends: Tensor) -> Tensor:
        return spends + torch.tensor(np.interp(spends, self.spends, self.budgets - self.spends))
