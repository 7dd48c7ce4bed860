"""Terms, which are products of ramps along the inputs, and their values."""

from collections.abc import Sequence
from math import inf
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

Shape = Literal["above", "below", "rise", "fall", "line"]

MOST_FACTORS = 3
_STEEP = 2.0**14
# Each shape's slope, floor and ceiling.
RAMPS: dict[Shape, tuple[float, float, float]] = {
    "above": (_STEEP, 0, 1),
    "below": (-_STEEP, 0, 1),
    "rise": (1, 0, inf),
    "fall": (-1, 0, inf),
    "line": (1, -inf, inf),
}


class Factor(NamedTuple):
    input: int
    shape: Shape
    knot: float = 0


Term = tuple[Factor, ...]
# By term and pattern: the constant first, and then the strongest.
Coefficients = dict[tuple[Term, int], float]


def times(term: Term, factor: Factor) -> Term:
    return tuple(sorted((*term, factor)))


class Grown(nn.Module):
    """Its buffers' sizes are learnt, so it takes them from what was saved."""

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for name, values in [*self.named_buffers(recurse=False)]:
            setattr(self, name, values.new_empty(state_dict.get(prefix + name, values).shape))
        super()._load_from_state_dict(state_dict, prefix, *rest)


class Basis(Grown):
    """From inputs × rows to terms × rows. The term with no factors is 1."""

    inputs: Tensor
    ramps: Tensor
    factors: Tensor

    def __init__(self, terms: Sequence[Term] = ((),)) -> None:
        super().__init__()
        used = {x: place for place, x in enumerate(sorted({x for y in terms for x in y}), 1)}
        ramps = [(0, 0, 1, 1), *((x.knot, *RAMPS[x.shape]) for x in used)]
        places = [[*map(used.get, x), *[0] * (MOST_FACTORS - len(x))] for x in terms]
        self.register_buffer("inputs", torch.tensor([0, *(x.input for x in used)]))
        self.register_buffer("ramps", torch.tensor(ramps).float().T.contiguous()[..., None])
        self.register_buffer("factors", torch.tensor(places).T.contiguous())

    def forward(self, columns: Tensor) -> Tensor:
        knot, slope, floor, ceiling = self.ramps
        ramps = columns.index_select(0, self.inputs).sub_(knot).mul_(slope).clamp_(floor, ceiling)
        values = ramps.index_select(0, self.factors[0])
        for places in self.factors[1:]:
            values.mul_(ramps.index_select(0, places))
        return values
