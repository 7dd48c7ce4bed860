"""The long-term values of showing and of skipping, and the bid that follows from them."""

import math
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus


class Worth(NamedTuple):
    """What showing changes, against skipping: all value from now on, and all later cost.

    Later cost that showing saves is credited at no more than `most_return` a unit. Otherwise a
    saving alone would keep bids up, however small the budget.
    """

    value: Any
    later_cost: Any
    most_return: float = math.inf

    def bid(self, threshold: float, charge: Any = 1.0) -> Any:
        """The second-price bid that wins exactly when showing beats skipping; in any array type.

        `charge` is the share of the price that a shown ad is expected to pay.
        """
        saving = self.later_cost.clip(None, 0) * min(1, self.most_return / threshold)
        return (self.value / threshold - self.later_cost.clip(0) - saving).clip(0) / charge

    def of(self, rows: Any) -> "Worth":
        return Worth(self.value[rows], self.later_cost[rows], self.most_return)


class Heads(NamedTuple):
    """Zero-inflated outputs, each heads × rows: the probability of any amount, and its size.

    The first four are value from this request on, skipped and shown, then cost from the next
    request on, skipped and shown.
    """

    logit: Tensor
    size: Tensor

    @classmethod
    def of(cls, outputs: Tensor) -> "Heads":
        logit, size = outputs.chunk(2, dim=-2)
        return cls(logit, softplus(size))

    @property
    def expected(self) -> Tensor:
        """The probability is learnt from the log loss alone."""
        return self.logit.sigmoid().detach() * self.size

    def log_loss(self, observed: Tensor) -> Tensor:
        is_any = (observed > 0).float().expand_as(self.logit)
        return binary_cross_entropy_with_logits(self.logit, is_any, reduction="none")


def worth_of(expected: Tensor, most_return: float = math.inf) -> Worth:
    return Worth(expected[1] - expected[0], expected[3] - expected[2], most_return)
