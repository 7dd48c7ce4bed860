"""Grow one model of splines: screen for new terms, then keep those that earn their place."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.uplift.splines.basis import Coefficients, Term
from shadowprice.uplift.splines.grid import Grid
from shadowprice.uplift.splines.levels import level_of, shrunken_effects
from shadowprice.uplift.splines.proposals import Proposer
from shadowprice.uplift.splines.sample import SKETCH, Sample, in_pieces, total
from shadowprice.uplift.splines.stepwise import stepwise

_NEW_PATTERNS, _UNSEEN_ROWS, _LEAST_ROWS = 2, 3, 30
_LEVEL_SPREAD, _EFFECT_SPREAD, _INTERCEPT_SPREAD = 0.4, 0.25, 2
_PATTERN_PRICE, _CONSTANT_PRICE = 0.5, -1e6
_LONGEST_STEP = 1.5
_BACKFITS = 3
_SETTLED_GAIN = 3


@dataclass(frozen=True)
class Found:
    """A term acts through `patterns`: the first moves every offer alike, and the others move some.

    `effects` go by input, as patterns × levels.
    """

    patterns: Tensor
    coefficients: Coefficients
    effects: dict[int, Tensor]


class Search:
    def __init__(
        self,
        sample: Sample,
        grid: Grid,
        values: dict[int, Tensor],
        constants: Hyperparameters,
        seed: int = 0,
    ) -> None:
        self._sample, self._values, self._constants = sample, values, constants
        self._levels = {x: level_of(y, sample.columns[x]) for x, y in values.items()}
        self.patterns, self._counts = sample.patterns(), sample.sketch_counts()
        effects = self.patterns[1:, 1:] @ sample.given
        self._carriers = torch.cat([torch.ones_like(effects[:1]), effects])
        # A level may also move the offers and leave the control where it is.
        alone = torch.eye(len(self.patterns)).to(effects)
        on_control = self._carriers[:, sample.given[0].argmax(), None]
        self._ways = torch.cat([alone, (alone - on_control * alone[0])[1:]])
        self._propose = Proposer(sample, grid, self._carriers, seed)
        self.coefficients: Coefficients = {((), x): 0 for x in range(len(self.patterns))}
        self.effects: dict[int, Tensor] = {}
        self._score = sample.offset.clone()

    def found(self) -> Found:
        effects = {input: self._ways.T @ x for input, x in self.effects.items()}
        return Found(self.patterns, self.coefficients, effects)

    def reweighted(self, weight_of: Callable[[Tensor], Tensor]) -> "Search":
        """A copy that goes on from here. `weight_of` takes rows × inputs."""
        other, sample = copy.copy(self), self._sample
        other._sample = replace(sample, weight=sample.weight * weight_of(sample.columns.T))
        other._propose, other.effects = self._propose.forked(), {**self.effects}
        return other

    def grow(self, rounds: int) -> "Search":
        """Levels come last, since they would take a step's place, with more noise."""
        for done in range(rounds):
            gain = self._select(
                self._propose(self.coefficients, *self._sample.working(self._score))
            )
            if done and abs(gain) < _SETTLED_GAIN:
                break
        self._fit_levels(self._levels if rounds else {})
        for _ in range(_BACKFITS if self.effects else 0):
            self._select([term for term, _ in self.coefficients])
            self._fit_levels(self.effects)
        return self

    def _select(self, found: list[Term]) -> float:
        """One step of Newton's method, in which columns may come and go. Returns its gain."""
        residual, curvature = self._sample.working(self._score)
        terms, carriers = [*dict.fromkeys(found)], self._carriers
        later = self._sample.values(terms)
        values = next(later)
        centres = values @ curvature[SKETCH] / curvature[SKETCH].sum()
        centres[0] = 0
        slopes = total(
            x @ y.T
            for x, y in zip(chain([values], later), in_pieces(carriers * residual), strict=True)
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
        pieces = zip(
            self._sample.values([terms[x] for x in moved]), in_pieces(carriers), strict=True
        )
        change = torch.cat([(step @ x * y).sum(0) for x, y in pieces])
        share, gain = self._sample.safe_step(self._score, change, curvature)
        if share < 1:
            new, change = old + share * (new - old), share * change
        self._score = self._score + change
        strength = np.abs(new) * sizes[:, None]
        strength[0] = np.inf
        order = np.argsort(-strength, None, stable=True)[: np.count_nonzero(strength)]
        places = (divmod(x, len(carriers)) for x in order.tolist())
        self.coefficients = {(terms[x], y): float(new[x, y]) for x, y in places}
        return gain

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
        expected = squares @ (carriers[:, SKETCH].square() * curvature[SKETCH]).T + 1e-9
        noise = squares @ (carriers[:, SKETCH] * residual[SKETCH]).square().T / expected
        was_in = old != 0
        was_in[0] = True
        is_tried = was_in.copy()
        promise = np.where(was_in, 0, (slopes.square() / expected).cpu().numpy())
        np.put_along_axis(is_tried, np.argsort(-promise, 1)[:, :_NEW_PATTERNS], True, 1)
        scale = curvature.sum() / curvature[SKETCH].sum()
        # A term that rests on a few of the sketch's rows would be fitted to their luck.
        n_rows = squares.sum(1).square() / squares.square().sum(1).clamp(min=1e-12)
        is_tried &= (n_rows >= _LEAST_ROWS * (scale - 1).clamp(min=0).sqrt()).cpu().numpy()[:, None]
        is_tried |= was_in
        term, pattern = np.nonzero(is_tried)

        products, largest = self._products(values, curvature, term, pattern)
        gram = (scale * products).double().cpu().numpy()
        # The sketch may lack the few rows that tell two columns apart.
        unseen = _UNSEEN_ROWS * (scale - 1) * curvature.mean() * largest.clamp(min=1)
        gram += np.diag(unseen.cpu().numpy() + 1e-5 * gram.diagonal())
        sizes = squares.mean(1).sqrt().clamp(min=0.3).cpu().numpy()
        spread = np.where(pattern == 0, _LEVEL_SPREAD, _EFFECT_SPREAD) / sizes[term]
        n_further = np.array([len(x) - 1 for x in terms])[term]
        entry = self._constants.term_price + self._constants.factor_price * n_further

        def price(is_in: np.ndarray) -> np.ndarray:
            is_known = np.bincount(term, is_in)[term] > is_in
            return np.where(term == 0, _CONSTANT_PRICE, np.where(is_known, _PATTERN_PRICE, entry))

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

    def _products(
        self, values: Tensor, curvature: Tensor, term: np.ndarray, pattern: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """The columns' Gram matrix on the sketch, and each one's largest size.

        A carrier is the same for all of an offer's rows, so only the terms need multiplying.
        """
        gram, largest = values.new_zeros(len(term), len(term)), values.new_zeros(len(term))
        wholes = values, curvature[SKETCH], self._carriers[:, SKETCH]
        by_offer = zip(*(x.split(self._counts, -1) for x in wholes), strict=True)
        for own, weight, carriers in (x for x in by_offer if len(x[1])):
            carrier = carriers[pattern, 0]
            gram.addcmul_((own * weight @ own.T)[term][:, term], carrier.outer(carrier))
            largest = largest.maximum(own.abs().amax(1)[term] * carrier.abs())
        return gram, largest

    def _fit_levels(self, inputs: dict[int, Tensor]) -> None:
        """The ways overlap, so each is fitted to what the stronger ones leave."""
        carriers = self._ways @ self._carriers
        for input in [*inputs]:
            level, n_levels = self._levels[input], len(self._values[input])
            residual, curvature = self._sample.working(self._score)
            effects = carriers.new_zeros(len(carriers), n_levels + 1)
            before, information = self.effects.pop(input, effects.clone()), carriers**2 * curvature
            if before.any():
                earlier = (before[:, level] * carriers).sum(0)
                residual, self._score = residual + curvature * earlier, self._score - earlier
            for _ in carriers:
                means, evidence = shrunken_effects(
                    level, n_levels, carriers * residual, information
                )
                most, way = (evidence * ~effects.any(1)).max(0)
                if not most:
                    break
                effects[way] = means.clamp(before - _LONGEST_STEP, before + _LONGEST_STEP)[way]
                change = effects[way, level] * carriers[way]
                residual, self._score = residual - curvature * change, self._score + change
                self.effects[input] = effects
