"""A mean per customer with its variance, and the intervals and bands that follow from it."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.curve import Band
from shadowprice.allocation.evaluation.interval import CriticalValues, Interval


class Measure(NamedTuple):
    """At one spend, or along many."""

    mean: Tensor
    variance: Tensor
    critical: CriticalValues = CriticalValues()

    @classmethod
    def stacked(cls, measures: Iterable["Measure"]) -> "Measure":
        means, variances, criticals = zip(*measures, strict=True)
        return cls(torch.stack(means), torch.stack(variances), criticals[0])

    def interval(
        self, n_people: int = 1, known_total: float = 0, is_paired: bool = False
    ) -> Interval:
        """The total over this many people, added to a part that has no error."""
        total = known_total + n_people * float(self.mean)
        return Interval.around(
            total, n_people**2 * float(self.variance), self.critical.at(is_paired)
        )

    def band(self, n_people: int, known_mean: Tensor | float = 0) -> Band:
        """The same along many spends, with the known part given per customer."""
        margin = n_people * self.critical.at() * self.variance.sqrt()
        return Band(n_people * (self.mean + known_mean), margin)
