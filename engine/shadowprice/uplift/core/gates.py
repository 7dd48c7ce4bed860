"""What the Bridge did, and the verdict on it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from torch import Tensor

Snapshot = dict[str, Any]
GateVerdict = Literal["healthy", "collapsed-to-teacher", "collapsed-to-target", "never-moved"]

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
FIXED_GATES = (0, 0.25, 0.5, 0.75, 1)
# The Teacher's weight is the gate squared: beyond these it is over a half, or under a hundredth.
_TEACHERS_SIDE, _TARGETS_SIDE = 0.75, 0.1
_LEAST_MOVE = 0.02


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


def gate_verdict(snapshots: list[Snapshot]) -> GateVerdict:
    """The verdict on the latest revenue gates, by the median for each offer."""
    first, last = (np.array(snapshots[index]["gates"][0]) for index in (0, -1))
    medians = last[:, QUANTILES.index(0.5)]
    if medians.mean() > _TEACHERS_SIDE:
        return "collapsed-to-teacher"
    if medians.max() < _TARGETS_SIDE:
        return "collapsed-to-target"
    return "never-moved" if np.abs(last - first).max() < _LEAST_MOVE else "healthy"
