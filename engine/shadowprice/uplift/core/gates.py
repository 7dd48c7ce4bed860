"""What the Bridge did."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

Snapshot = dict[str, Any]

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
FIXED_GATES = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class GateRecord:
    """The final gates (outcomes × offers × people) for a sample of the experiment's people.

    The lifts are each network's predicted revenue over the control. A snapshot holds one step's
    losses and, under "gates", their `QUANTILES` as outcomes × offers × quantiles. `confirmation`
    is by how many standard errors held-out rows find the log more biased where gates are open.
    """

    snapshots: list[Snapshot]
    features: Tensor
    gates: Tensor
    teacher_lift: Tensor
    target_lift: Tensor
    confirmation: Tensor | None = None
