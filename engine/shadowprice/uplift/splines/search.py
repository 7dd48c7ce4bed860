"""Grow one model of splines: screen for new terms, then keep those that earn their place."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.uplift.core.links import LINKS
from shadowprice.uplift.splines.basis import MOST_FACTORS, Basis, Factor, Term, times
from shadowprice.uplift.splines.grid import BENDS, PIECE_ROWS, STEPS, Grid, Tally
from shadowprice.uplift.splines.levels import level_of, shrunken_effects
from shadowprice.uplift.splines.sample import Sample
from shadowprice.uplift.splines.stepwise import stepwise

_MOST_PARENTS, _RANDOM_PARENTS, _MOST_NEW, _NEW_PATTERNS = 20, 5, 16, 2
_LEAST_GAIN, _HEAD_START = 6, 4
_LEVEL_SPREAD, _EFFECT_SPREAD, _INTERCEPT_SPREAD = 0.4, 0.25, 2
_PATTERN_PRICE = 0.5
# Curvatures are measured on the first piece of the rows, and slopes on all.
_FEW, _UNSEEN_ROWS = slice(PIECE_ROWS), 3
_LONGEST_STEP = 2
_BACKFITS = 3


@dataclass(frozen=True)
class Found:
    """A term acts through `patterns`: the first moves every offer alike, and the others move some.

    `coefficients` go by term and pattern, and `effects` by input, as patterns × levels.
    """

    patterns: Tensor
    coefficients: dict[tuple[Term, int], float]
    effects: dict[int, Tensor]


class Search:
    def __init__(
        self, sample: Sample, grid: Grid, values: dict[int, Tensor], constants: Hyperparameters
    ) -> None:
        self._sample, self._grid, self._constants = sample, grid, constants
        self._values = values
        self._levels = {x: level_of(y, sample.columns[x]) for x, y in values.items()}
        self.patterns = sample.patterns()
        effects = self.patterns[1:, 1:] @ sample.given
        self._carriers = torch.cat([torch.ones_like(effects[:1]), effects])
        self._pieces = sample.columns.split(PIECE_ROWS, 1)
        self._tallies = [Tally(grid.bins(piece)) for piece in self._pieces]
        self._rng = np.random.default_rng(0)
        self.coefficients: dict[tuple[Term, int], float] = {
            ((), x): 0 for x in range(len(self.patterns))
        }
        self.effects: dict[int, Tensor] = {}
        self._score = sample.offset.clone()

    @property
    def terms(self) -> list[Term]:
        """The strongest first, after the constant."""
        return [*dict.fromkeys(term for term, _ in self.coefficients)]

    def found(self) -> Found:
        return Found(self.patterns, self.coefficients, self.effects)

    def reweighted(self, weight_of: Callable[[Tensor], Tensor]) -> "Search":
        """A copy that goes on from here. `weight_of` takes rows × inputs."""
        other, sample = copy.copy(self), self._sample
        other._sample = replace(sample, weight=sample.weight * weight_of(sample.columns.T))
        other._rng, other.effects = copy.deepcopy(self._rng), {**self.effects}
        return other

    def grow(self, rounds: int) -> "Search":
        """Levels come last, since they would take a step's place, with more noise."""
        for done in range(rounds):
            before = {*self.coefficients}
            self._select(self._extended() + self._redrawn())
            if done and before == {*self.coefficients}:
                break
        self._fit_levels(self._levels if rounds else {})
        for _ in range(_BACKFITS if self.effects else 0):
            self._select([])
            self._fit_levels(self.effects)
        return self

    def _basis(self, terms: list[Term]) -> Iterator[Tensor]:
        """For each piece of the rows in turn."""
        return map(Basis(terms).to(self._score.device), self._pieces)

    def _parents(self) -> list[Term]:
        """Mostly parts of strong terms. A few random lines find products with no main effect."""
        parents = []
        for term in self.terms:
            parents += [term] * (len(term) < MOST_FACTORS)
            parents += [_without(term, place) for place in range(len(term))]
        steps = [x[0] for x in parents if len(x) == 1 and x[0].shape in ("above", "below")]
        parents += [(_opposite(x),) for x in steps]
        parents += [(Factor(y.input, "line"),) for x in self.terms for y in x]
        parents = [*dict.fromkeys(parents)]
        turns = np.arange(len(parents)) * self._rng.random(len(parents))
        inputs = self._rng.permutation(len(self._sample.columns))[:_RANDOM_PARENTS].tolist()
        chosen = [parents[place] for place in turns.argsort()[:_MOST_PARENTS]]
        return chosen + [(Factor(x, "line"),) for x in inputs]

    def _extended(self) -> list[Term]:
        """The likeliest products of a parent and one more factor."""
        residual, curvature = self._sample.working(self._score)
        parents = self._parents()
        pieces = zip(
            self._tallies, self._basis(parents), _split(self._carriers * residual), strict=True
        )
        scores = _total(tally(values, own) for tally, values, own in pieces)
        information = self._tallies[0](next(self._basis(parents)).square(), curvature[None, _FEW])
        by_pattern = self._carriers.square() @ curvature / curvature[_FEW].sum()
        gains = self._grid.gains(scores, (information[..., None] * by_pattern).flatten(2))
        gains = gains.unflatten(2, (len(parents), -1)).amax(3)
        gains[..., 0] += _HEAD_START * (gains[..., 0] > 0)
        return self._best(gains, parents, _MOST_NEW)

    def _redrawn(self) -> list[Term]:
        """The likeliest factors in place of one of each strong term's, which may be a stand-in."""
        residual, curvature = self._sample.working(self._score)
        if not (terms := self.terms[1 : 1 + _MOST_NEW]):
            return []
        parents = [_without(x, int(self._rng.integers(len(x)))) for x in terms]
        patterns = range(len(self.patterns))
        weights = [[self.coefficients.get((x, y), 0) for y in patterns] for x in terms]
        coefficients = residual.new_tensor(weights)

        def tallied(
            tally: Tally, values: Tensor, carriers: Tensor, left: Tensor, bend: Tensor
        ) -> Tensor:
            rest, own = values.unflatten(0, (2, -1)) * (coefficients @ carriers)
            return tally(rest * (left + bend * own), torch.ones_like(own[:1]))

        pieces = map(_split, (self._carriers, residual, curvature))
        scores = _total(map(tallied, self._tallies, self._basis(parents + terms), *pieces))
        first = next(self._basis(parents)) * (coefficients @ self._carriers[:, _FEW])
        information = self._tallies[0](first.square(), curvature[None, _FEW])
        gains = self._grid.gains(scores, information * curvature.sum() / curvature[_FEW].sum())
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

    def _select(self, found: list[Term]) -> None:
        """One step of Newton's method, in which columns may come and go."""
        residual, curvature = self._sample.working(self._score)
        terms, carriers = [*dict.fromkeys([*self.terms, *found])], self._carriers
        values = next(self._basis(terms))
        centres = values @ curvature[_FEW] / curvature[_FEW].sum()
        centres[0] = 0
        slopes = _total(
            x @ y.T for x, y in zip(self._basis(terms), _split(carriers * residual), strict=True)
        )
        slopes -= centres[:, None] * slopes[0]
        old = np.zeros((len(terms), len(carriers)))
        for (known, at), coefficient in self.coefficients.items():
            old[terms.index(known), at] = coefficient
        start, means = old.copy(), centres.cpu().numpy()
        start[0] += means @ old
        new, sizes = self._chosen(
            terms, values - centres[:, None], slopes, start, residual, curvature
        )
        new[0] -= means @ new

        moved = np.union1d([0], np.flatnonzero((new != old).any(1)))
        step = values.new_tensor((new - old)[moved]).T
        pieces = zip(self._basis([terms[x] for x in moved]), _split(carriers), strict=True)
        change = torch.cat([(step @ x * y).sum(0) for x, y in pieces])
        if self._sample.link is not LINKS["identity"]:  # A full step can overshoot.
            excess = max(1, float(change[_FEW].abs().quantile(0.998)) / _LONGEST_STEP)
            new, change = (new if excess == 1 else old + (new - old) / excess), change / excess
        self._score = self._score + change
        strength = np.abs(new) * sizes[:, None]
        strength[0] = np.inf
        order = np.argsort(-strength, None, stable=True)[: np.count_nonzero(strength)]
        places = (divmod(x, len(carriers)) for x in order.tolist())
        self.coefficients = {(terms[x], y): float(new[x, y]) for x, y in places}

    def _chosen(
        self,
        terms: list[Term],
        values: Tensor,
        slopes: Tensor,
        old: np.ndarray,
        residual: Tensor,
        curvature: Tensor,
    ) -> tuple[np.ndarray, np.ndarray]:
        """New coefficients, as terms × patterns, and each term's typical size."""
        carriers, squares = self._carriers, values.square()
        expected = squares @ (carriers[:, _FEW].square() * curvature[_FEW]).T + 1e-9
        noise = squares @ (carriers[:, _FEW] * residual[_FEW]).square().T / expected
        was_in = old != 0
        was_in[0] = True
        is_tried = was_in.copy()
        promise = np.where(was_in, 0, (slopes.square() / expected).cpu().numpy())
        np.put_along_axis(is_tried, np.argsort(-promise, 1)[:, :_NEW_PATTERNS], True, 1)
        term, pattern = np.nonzero(is_tried)

        columns = values[term] * carriers[:, _FEW][pattern]
        scale = curvature.sum() / curvature[_FEW].sum()
        gram = (scale * (columns * curvature[_FEW]) @ columns.T).double().cpu().numpy()
        # The sketch may lack the few rows that tell two columns apart.
        unseen = float(_UNSEEN_ROWS * (scale - 1) * curvature.mean())
        gram += np.diag(unseen + 1e-5 * gram.diagonal())
        sizes = squares.mean(1).sqrt().clamp(min=0.3).cpu().numpy()
        spread = np.where(pattern == 0, _LEVEL_SPREAD, _EFFECT_SPREAD) / sizes[term]
        n_further = np.array([len(x) - 1 for x in terms])[term]
        entry = self._constants.term_price + self._constants.factor_price * n_further

        def price(is_in: np.ndarray) -> np.ndarray:
            is_known = np.bincount(term, is_in)[term] > is_in
            return np.where(term == 0, -np.inf, np.where(is_known, _PATTERN_PRICE, entry))

        new = np.zeros_like(old)
        new[is_tried] = stepwise(
            gram,
            slopes.double().cpu().numpy()[is_tried] + (gram * old[is_tried]).sum(1),
            np.where(term == 0, _INTERCEPT_SPREAD, spread) ** -2.0,
            was_in[is_tried],
            noise.clamp(min=1).cpu().numpy()[is_tried],
            price,
        )
        return new, sizes

    def _fit_levels(self, inputs: dict[int, Tensor]) -> None:
        """Patterns overlap, so each is fitted to what the stronger ones leave."""
        carriers = self._carriers
        for input in [*inputs]:
            level, n_levels = self._levels[input], len(self._values[input])
            residual, curvature = self._sample.working(self._score)
            if (before := self.effects.pop(input, None)) is not None:
                earlier = (before[:, level] * carriers).sum(0)
                residual, self._score = residual + curvature * earlier, self._score - earlier
            effects, information = (
                carriers.new_zeros(len(carriers), n_levels + 1),
                carriers.square(),
            )
            information *= curvature
            for _ in carriers:
                means, evidence = shrunken_effects(
                    level, n_levels, carriers * residual, information
                )
                most, pattern = (evidence * ~effects.any(1)).max(0)
                if not most:
                    break
                effects[pattern] = means[pattern].clamp(-2 * _LONGEST_STEP, 2 * _LONGEST_STEP)
                change = effects[pattern, level] * carriers[pattern]
                residual, self._score = residual - curvature * change, self._score + change
                self.effects[input] = effects


def _split(values: Tensor) -> tuple[Tensor, ...]:
    return values.split(PIECE_ROWS, -1)


def _total(parts: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, parts)


def _without(term: Term, place: int) -> Term:
    return term[:place] + term[place + 1 :]


def _opposite(step: Factor) -> Factor:
    return step._replace(shape="below" if step.shape == "above" else "above")
