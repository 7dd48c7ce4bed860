"""Several members' splines, scored together."""

from collections.abc import Sequence

import torch
from torch import Tensor

from shadowprice.training.kernels import affine
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.splines.basis import Basis, Grown
from shadowprice.uplift.splines.levels import level_of
from shadowprice.uplift.splines.search import Found


class Splines(Grown):
    """From inputs × rows to scores, members × offers × rows.

    The levels of all `coded` inputs are listed together, each input's after a row of zeros.
    """

    weights: Tensor
    coded: Tensor
    values: Tensor
    effects: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.basis = Basis()
        for name in ("weights", "values", "effects"):
            self.register_buffer(name, torch.zeros(0))
        self.register_buffer("coded", torch.zeros(0, dtype=torch.long))

    @classmethod
    def of(cls, members: Sequence[Found], values: dict[int, Tensor], shares: Tensor) -> "Splines":
        used = dict.fromkeys(term for member in members for term, _ in member.coefficients)
        terms = {term: place for place, term in enumerate(used)}
        model, like = cls(), members[0].patterns
        model.basis = Basis([*terms])
        weights = torch.zeros(len(members), len(like), len(terms))
        for own, member in zip(weights, members, strict=True):
            for (term, pattern), coefficient in member.coefficients.items():
                own[pattern, terms[term]] = coefficient
        level, on_offers = torch.stack([x.patterns for x in members]).tensor_split([1], 2)
        patterns = (level + on_offers - on_offers @ shares).mT
        model.weights = (patterns @ weights.to(like)).contiguous()
        coded = []
        for input in sorted({x for member in members for x in member.effects}):
            none = like.new_zeros(len(like), len(values[input]) + 1)
            effects = patterns @ torch.stack([x.effects.get(input, none) for x in members])
            coded.append((input, len(model.values), len(model.values) + none.shape[1]))
            model.values = torch.cat([model.values.to(like), none[0, :1], values[input]])
            model.effects = torch.cat([model.effects.to(like), effects.movedim(2, 0)])
        model.coded = torch.tensor(coded, dtype=torch.long)
        return model.to(like.device)

    def averaged(self, shares: Tensor) -> "Splines":
        """With other members, who take these `shares` of the present ones."""
        self.weights = torch.einsum("nm,mkt->nkt", shares, self.weights).contiguous()
        if len(self.effects):
            self.effects = (shares @ self.effects).contiguous()
        return self

    def score(self, features: Tensor) -> Tensor:
        return score_rows(lambda chunk: self(chunk.T.contiguous()), features)

    def forward(self, columns: Tensor) -> Tensor:
        weights = self.weights.flatten(0, 1)
        scores = affine(weights.new_zeros(len(weights), 1), weights, self.basis(columns))
        scores = scores.unflatten(0, self.weights.shape[:2])
        for input, start, stop in self.coded.tolist():
            place = start + level_of(self.values[start + 1 : stop], columns[input])
            scores += self.effects.index_select(0, place).movedim(0, 2)
        return scores
