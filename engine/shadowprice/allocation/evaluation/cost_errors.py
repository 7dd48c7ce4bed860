"""How sure a measured spend is. Costs are skewed, so few purchases make it look too sure."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.measure import Measure
from shadowprice.allocation.solver.frontier import pick

_ROUNDING = 1e-5
_LARGEST_RELATIVE_ERROR = 0.5


class CostErrors:
    """`overspend` holds each row's doubly robust cost less its predicted cost: rows × offers."""

    def __init__(self, evidence: Evidence, overspend: Tensor) -> None:
        self._evidence = evidence
        self._overspend = overspend

    @property
    def are_possible(self) -> bool:
        """False where every price is fixed."""
        return bool(self._unseen.any())

    def widened(self, overspend: Measure, mean_under_plan: Callable[[Tensor], Tensor]) -> Measure:
        """Allow for one more large cost, and for an error that grows with the true spend."""
        if not self.are_possible:
            return overspend
        unseen = torch.zeros_like(overspend.variance)
        for arm in self._unseen.nonzero()[:, 0]:
            is_offer = (torch.arange(len(self._unseen)) == arm).double()
            is_given = mean_under_plan(is_offer.expand_as(self._overspend)) > _ROUNDING
            unseen = unseen.maximum(self._unseen[arm] * is_given)
        variance = overspend.variance + unseen
        spend = mean_under_plan(self._evidence.predictions.cost.double()) + overspend.mean.relu()
        error = (variance.sqrt() / spend.abs()).nan_to_num(0).clamp(max=_LARGEST_RELATIVE_ERROR)
        # The standard error is taken at the interval's upper end, about two of them away.
        return overspend._replace(variance=variance * (1 + 2 * error).square())

    @cached_property
    def _unseen(self) -> Tensor:
        """The variance from one more error of each offer, drawn in proportion to its size."""
        evidence = self._evidence
        errors = pick(self._overspend, evidence.arm).abs()
        errors *= errors * evidence.probability > _ROUNDING * evidence.cost.abs()
        n_offers = self._overspend.shape[1]
        cubes, sizes = (torch.bincount(evidence.arm, x, n_offers) for x in (errors**3, errors))
        return (cubes / sizes).nan_to_num(0) / len(evidence) ** 2
