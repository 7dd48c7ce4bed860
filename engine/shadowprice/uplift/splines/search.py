"""Grow one model of splines: screen for new terms, then keep those that earn their place."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.uplift.core.links import LINKS, Link
from shadowprice.uplift.splines.basis import MOST_FACTORS, Basis, Factor, Term, times
from shadowprice.uplift.splines.grid import BENDS, STEPS, Grid, Tally
from shadowprice.uplift.splines.levels import level_of, shrunken_effects
from shadowprice.uplift.splines.stepwise import stepwise

_MOST_PARENTS, _RANDOM_PARENTS, _MOST_NEW, _NEW_PATTERNS = 20, 5, 16, 2
_LEAST_GAIN, _HEAD_START = 6, 4
_LEVEL_SPREAD, _EFFECT_SPREAD, _INTERCEPT_SPREAD = 0.4, 0.25, 2
_PATTERN_PRICE = 0.5
# Curvatures are measured on this many rows, and slopes on all.
_SKETCH_ROWS, _UNSEEN_ROWS = 16_384, 3
_FEW = slice(_SKETCH_ROWS)
_PIECE_ROWS = 8_192
_LONGEST_STEP = 2
_BACKFITS = 3


@dataclass(frozen=True)
class Sample:
    """Rows in random order, on each tensor's last axis.

    `given` is 1 for the offer that a row got, less each offer's propensity. `offset` is the level
    that is already known, and `unit` numbers the clusters, if there are any. `curves` and
    `shapes` are the `Blueprint`'s.
    """

    columns: Tensor
    given: Tensor
    outcome: Tensor
    weight: Tensor
    offset: Tensor
    unit: Tensor | None
    link: Link
    curves: Tensor
    shapes: Tensor | None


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
        self.patterns = _patterns(sample)
        effects = self.patterns[1:, 1:] @ sample.given
        self._carriers = torch.cat([torch.ones_like(effects[:1]), effects])
        bins = grid.bins(sample.columns)
        self._tally = self._sketch = Tally(bins)
        if bins.shape[1] > _SKETCH_ROWS:
            self._sketch = Tally(bins[:, :_SKETCH_ROWS])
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

    def _working(self) -> tuple[Tensor, Tensor]:
        """Each row's residual and curvature, over the dispersion. Clusters' luck adds to that."""
        sample = self._sample
        mean = sample.link.mean(self._score)
        residual = sample.weight * (sample.outcome - mean)
        curvature = sample.weight * sample.link.curvature(mean)
        noise = residual.square().sum()
        if sample.unit is not None:
            noise = noise.maximum(sample.unit.bincount(residual).square().sum())
        dispersion = (noise / curvature.sum().clamp(min=1e-9)).clamp(min=1e-4)
        return residual / dispersion, curvature / dispersion

    def _basis(self, terms: list[Term]) -> Tensor:
        columns = self._sample.columns
        basis = Basis(terms).to(columns.device)
        return torch.cat([basis(x) for x in columns.split(_PIECE_ROWS, 1)], 1)

    def _parents(self) -> list[Term]:
        """Mostly parts of the strong terms. A few random lines find products with no main effect."""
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
        residual, curvature = self._working()
        parents = self._parents()
        values = self._basis(parents)
        scores = self._tally(values, self._carriers * residual)
        information = self._sketch(values[:, _FEW].square(), curvature[None, _FEW])
        by_pattern = self._carriers.square() @ curvature / curvature[_FEW].sum()
        gains = self._grid.gains(scores, (information[..., None] * by_pattern).flatten(2))
        gains = gains.unflatten(2, (len(parents), -1)).amax(3)
        gains[..., 0] += _HEAD_START * (gains[..., 0] > 0)
        return self._best(gains, parents, _MOST_NEW)

    def _redrawn(self) -> list[Term]:
        """The likeliest factors in place of one of each strong term's, which may be a stand-in."""
        residual, curvature = self._working()
        if not (terms := self.terms[1 : 1 + _MOST_NEW]):
            return []
        parents = [_without(x, self._rng.integers(len(x))) for x in terms]
        patterns = range(len(self.patterns))
        weights = [[self.coefficients.get((x, y), 0) for y in patterns] for x in terms]
        carried = residual.new_tensor(weights) @ self._carriers
        values, own = self._basis(parents) * carried, self._basis(terms) * carried
        scores = self._tally(values * (residual + curvature * own), torch.ones_like(own[:1]))
        information = self._sketch(values[:, _FEW].square(), curvature[None, _FEW])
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
        residual, curvature = self._working()
        terms = [*dict.fromkeys([*self.terms, *found])]
        values, carriers = self._basis(terms), self._carriers
        scale = curvature.sum() / curvature[_FEW].sum()
        centres = values[:, _FEW] @ curvature[_FEW] / curvature[_FEW].sum()
        centres[0] = 0
        values -= centres[:, None]
        slopes, squares = values @ (carriers * residual).T, values[:, _FEW].square()
        expected = squares @ (carriers.square() * curvature)[:, _FEW].T + 1e-9
        noise = (squares @ (carriers * residual)[:, _FEW].square().T / expected).clamp(min=1)

        places = {term: place for place, term in enumerate(terms)}
        old = np.zeros(slopes.shape)
        for (term, pattern), coefficient in self.coefficients.items():
            old[places[term], pattern] = coefficient
        old[0] += centres.cpu().numpy() @ old
        is_tried = np.zeros(old.shape, bool)
        is_tried[*zip(*((places[x], y) for x, y in self.coefficients), strict=True)] = True
        was_in = is_tried.copy()
        promise = np.where(was_in, 0, (slopes.square() / expected).cpu().numpy())
        np.put_along_axis(is_tried[1:], np.argsort(-promise[1:], 1)[:, :_NEW_PATTERNS], True, 1)
        term, pattern = np.nonzero(is_tried)

        columns = values[:, _FEW][term] * carriers[:, _FEW][pattern]
        gram = (scale * (columns * curvature[_FEW]) @ columns.T).double().cpu().numpy()
        # The sketch may lack the few rows that tell two columns apart.
        gram += np.eye(len(gram)) * float(_UNSEEN_ROWS * (scale - 1) * curvature.mean())
        gram += np.diag(1e-5 * gram.diagonal())
        sizes = squares.mean(1).sqrt().clamp(min=0.3).cpu().numpy()[term]
        spread = np.where(pattern == 0, _LEVEL_SPREAD, _EFFECT_SPREAD) / sizes
        constants = self._constants
        n_factors = np.array([*map(len, terms)])[term]
        entry = constants.term_price + constants.factor_price * (n_factors - 1)

        def price(is_in: np.ndarray) -> np.ndarray:
            is_known = np.bincount(term, is_in)[term] > is_in
            return np.where(term == 0, -np.inf, np.where(is_known, _PATTERN_PRICE, entry))

        start = old[term, pattern]
        step = -start + stepwise(
            gram,
            slopes.double().cpu().numpy()[term, pattern] + gram @ start,
            np.where(term == 0, _INTERCEPT_SPREAD, spread) ** -2.0,
            was_in[term, pattern],
            noise.cpu().numpy()[term, pattern],
            price,
        )
        if self._sample.link is not LINKS["identity"]:
            longest = (columns.new_tensor(step) @ columns).abs().quantile(0.998)
            step /= max(1, float(longest) / _LONGEST_STEP)
        new = np.zeros_like(old)
        new[term, pattern] = start + step
        self._score = self._score + (values.new_tensor(new - old).T @ values * carriers).sum(0)
        new[0] -= centres.cpu().numpy() @ new
        strength = np.where(term == 0, np.inf, np.abs(new[term, pattern]) * sizes)
        self.coefficients = {
            (terms[term[x]], int(pattern[x])): new[term[x], pattern[x]]
            for x in np.argsort(-strength, stable=True)
            if strength[x]
        }

    def _fit_levels(self, inputs: dict[int, Tensor]) -> None:
        """Patterns overlap, so each is fitted to what the stronger ones leave."""
        carriers = self._carriers
        for input in [*inputs]:
            level, n_levels = self._levels[input], len(self._values[input])
            residual, curvature = self._working()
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


def _without(term: Term, place: int) -> Term:
    return term[:place] + term[place + 1 :]


def _opposite(step: Factor) -> Factor:
    return step._replace(shape="below" if step.shape == "above" else "above")


def _patterns(sample: Sample) -> Tensor:
    """Patterns × (the level, then offers): on all, on one offer or shape, and as the mean effects do."""
    patterns = torch.eye(len(sample.given) + 1, device=sample.given.device)
    if len(sample.given) == 2:
        return patterns[[0, 2]]
    if sample.shapes is not None:
        shapes = sample.shapes / sample.shapes.amax(1, True).sub(sample.shapes.amin(1, True))
        patterns = torch.block_diag(patterns[:1, :1], shapes)
    given = sample.curves @ sample.given
    weighted = given * sample.weight
    residual = sample.outcome - sample.link.mean(sample.offset)
    means = torch.linalg.pinv(weighted @ given.T, rtol=1e-4) @ (weighted @ residual) @ sample.curves
    means = means / (means.max() - means.min()).clamp(min=1e-9)
    return torch.cat([patterns, torch.cat([means.new_zeros(1), means])[None]])
