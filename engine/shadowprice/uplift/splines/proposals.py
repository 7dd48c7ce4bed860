"""Terms that may deserve a place beside those of a model, found by screening every input."""

import copy
from dataclasses import replace
from itertools import chain
from operator import call

import numpy as np
import torch
from torch import Tensor

from shadowprice.uplift.splines.basis import MOST_FACTORS, Coefficients, Factor, Term, times
from shadowprice.uplift.splines.grid import BENDS, STEPS, Grid, Tally
from shadowprice.uplift.splines.sample import SKETCH, Sample, in_pieces, total

_MOST_PARENTS, _RANDOM_PARENTS, _MOST_NEW = 20, 5, 16
_LEAST_GAIN, _HEAD_START = 6, 4
# These rows suggest terms, and all rows then judge them.
_SCREENED = slice(2**17)


class Proposer:
    """`carriers` are patterns × rows: how far each pattern moves each row's own offer."""

    def __init__(self, sample: Sample, grid: Grid, carriers: Tensor, seed: int) -> None:
        self._sample = replace(sample, columns=sample.columns[:, _SCREENED])
        self._grid, self._carriers = grid, carriers[:, _SCREENED]
        self._tallies = [Tally(grid.bins(piece)) for piece in in_pieces(self._sample.columns)]
        self._rng = np.random.default_rng(seed)

    def __call__(self, fitted: Coefficients, residual: Tensor, curvature: Tensor) -> list[Term]:
        """The model's own terms, and then the new ones."""
        terms = [*dict.fromkeys(term for term, _ in fitted)]
        residual, curvature = residual[_SCREENED], curvature[_SCREENED]
        extended = self._extended(terms, residual, curvature)
        return [*terms, *extended, *self._redrawn(terms, fitted, residual, curvature)]

    def forked(self) -> "Proposer":
        other = copy.copy(self)
        other._rng = copy.deepcopy(self._rng)
        return other

    def _parents(self, terms: list[Term]) -> list[Term]:
        """Mostly parts of strong terms. A few random lines find products with no main effect."""
        parents = []
        for term in terms:
            parents += [term] * (len(term) < MOST_FACTORS)
            parents += [_without(term, place) for place in range(len(term))]
        steps = [x[0] for x in parents if len(x) == 1 and x[0].shape in ("above", "below")]
        parents += [(_opposite(x),) for x in steps]
        parents += [(Factor(y.input, "line"),) for x in terms for y in x]
        parents = [*dict.fromkeys(parents)]
        turns = np.arange(len(parents)) * self._rng.random(len(parents))
        inputs = self._rng.permutation(len(self._sample.columns))[:_RANDOM_PARENTS].tolist()
        chosen = [parents[place] for place in turns.argsort()[:_MOST_PARENTS]]
        return chosen + [(Factor(x, "line"),) for x in inputs]

    def _extended(self, terms: list[Term], residual: Tensor, curvature: Tensor) -> list[Term]:
        """The likeliest products of a parent and one more factor."""
        parents = self._parents(terms)
        later = self._sample.values(parents)
        first = next(later)
        pieces = chain([first], later), in_pieces(self._carriers * residual)
        scores = total(map(call, self._tallies, *pieces))
        information = self._tallies[0](first.square(), curvature[None, SKETCH])
        by_pattern = self._carriers.square() @ curvature / curvature[SKETCH].sum()
        gains = self._grid.gains(scores, (information[..., None] * by_pattern).flatten(2))
        gains = gains.unflatten(2, (len(parents), -1)).amax(3)
        gains[..., 0] += _HEAD_START * (gains[..., 0] > 0)
        return self._best(gains, parents, _MOST_NEW)

    def _redrawn(
        self, terms: list[Term], fitted: Coefficients, residual: Tensor, curvature: Tensor
    ) -> list[Term]:
        """The likeliest factors in place of one of each strong term's, which may be a stand-in."""
        if not (terms := terms[1 : 1 + _MOST_NEW]):
            return []
        parents = [_without(x, int(self._rng.integers(len(x)))) for x in terms]
        patterns = range(len(self._carriers))
        weights = [[fitted.get((x, y), 0) for y in patterns] for x in terms]
        coefficients = residual.new_tensor(weights)

        def tallied(
            tally: Tally, values: Tensor, carriers: Tensor, left: Tensor, bend: Tensor
        ) -> Tensor:
            rest, own = values.unflatten(0, (2, -1)) * (coefficients @ carriers)
            return tally(rest * (left + bend * own), torch.ones_like(own[:1]))

        pieces = map(in_pieces, (self._carriers, residual, curvature))
        scores = total(map(tallied, self._tallies, self._sample.values(parents + terms), *pieces))
        first = next(self._sample.values(parents)) * (coefficients @ self._carriers[:, SKETCH])
        information = self._tallies[0](first.square(), curvature[None, SKETCH])
        gains = self._grid.gains(scores, information * curvature.sum() / curvature[SKETCH].sum())
        found = []
        for parent, own_gains in zip(parents, gains.cpu().split(1, 2), strict=True):
            found += self._best(own_gains, [parent], 1)
        return found

    def _best(self, gains: Tensor, parents: list[Term], most: int) -> list[Term]:
        """So many steps and as many bends, each with its parent and its plainest alternative."""
        found = []
        for kind in (STEPS, BENDS):
            best, candidates = (x.cpu().numpy() for x in gains[:, kind].max(1))
            for place in np.argsort(-best, None, stable=True)[:most].tolist():
                input, at = divmod(place, len(parents))
                if best[input, at] > _LEAST_GAIN:
                    factor = self._grid.factor(input, kind.start + candidates[input, at])
                    found += [parents[at], times(parents[at], factor)]
                    if kind == BENDS:
                        found.append(times(parents[at], Factor(input, "line")))
                    elif parents[at]:
                        found.append(times(parents[at], _opposite(factor)))
        return found


def _without(term: Term, place: int) -> Term:
    return term[:place] + term[place + 1 :]


def _opposite(step: Factor) -> Factor:
    return step._replace(shape="below" if step.shape == "above" else "above")
