"""Splines for the experiment and for the log, with each fold's rows kept from its own."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import torch
from torch import Tensor

from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.dataset import Study
from shadowprice.data.sampling import generator
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.core.links import LINKS
from shadowprice.uplift.core.model import Blueprint
from shadowprice.uplift.core.networks import Towers
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_FOLDS
from shadowprice.uplift.splines.grid import Grid
from shadowprice.uplift.splines.levels import recurring_values
from shadowprice.uplift.splines.model import Splines
from shadowprice.uplift.splines.sample import SKETCH, Sample
from shadowprice.uplift.splines.search import Found, Search

# Each member leaves out two folds: it serves either, and is calibrated on the other.
_PAIRS = [*combinations(range(N_FOLDS), 2)]
_MOST_EXPERIMENT_ROWS, MOST_LOG_ROWS = 60_000, 500_000
_LISTING_ROWS, _MOST_CELLS = 100_000, 30_000_000
_TRIAL_ROWS, _TRIAL_ROUNDS, _LEAST_Z = 8_000, 4, 1


class SplineFitter:
    """`unit` numbers the experiment's clusters, if it has any."""

    def __init__(
        self,
        study: Study,
        blueprint: Blueprint,
        experiment: Rows,
        unit: Tensor | None,
        constants: Hyperparameters,
    ) -> None:
        self._experiment, self._unit, self._constants = experiment, unit, constants
        self._blueprint, self._grid = blueprint, Grid(experiment.features, study.encoder.ranks)
        few = slice(None, None, len(experiment) // _LISTING_ROWS + 1)
        found = recurring_values(study.experiment.features[few], study.experiment.person[few])
        self._values = {x: y.to(experiment.features) for x, y in found.items()}
        self.shares = (experiment.arm.bincount() / len(experiment))[:, None]

    def on_experiment(
        self, fold: Tensor, report: Callable[[float], None]
    ) -> tuple[Splines, Tensor]:
        """Each fold's splines, and its scores of every row by those members that never saw it."""
        rows = self._experiment

        def member(place: int) -> Found:
            first, second = _PAIRS[place]
            own = self._shuffled((fold != first) & (fold != second), _MOST_EXPERIMENT_ROWS, place)
            return self._grown(self._experiment_sample(own), place).found()

        members: list[Found] = []
        for found in Workers().map(member, range(len(_PAIRS))):
            members.append(found)
            report(len(members) / len(_PAIRS))
        splines = Splines.of(members, self._values, self.shares)
        held = rows.outcome.new_zeros(N_FOLDS, len(self.shares), len(rows))
        serves = held.new_zeros(N_FOLDS, len(_PAIRS))
        for place, pair in enumerate(_PAIRS):
            serves[pair, place] = 1 / (N_FOLDS - 1)
        for other in fold.unique().tolist():
            scores = splines.score(rows.features[fold == other])
            blind = serves * (serves[other] > 0)
            held[..., fold == other] = torch.tensordot(blind / blind.sum(1, True), scores, 1)
        return splines.averaged(serves), held

    def on_log(self, log: Rows, is_open: Tensor, target: Towers) -> list[Search]:
        """A search for each of the Target's members, of what that member's level leaves.

        One search alone depends too much on the terms that it happens to find first.
        """

        def member(place: int) -> Search:
            most = 2 * MOST_LOG_ROWS // len(is_open)
            rows = log.take(self._shuffled(is_open[place], most, place))
            level = score_rows(lambda x: self.shares.T @ target(x).scores[place, 0], rows.features)
            return self._grown(self._sample(rows, level[0], None), place)

        return [*Workers().map(member, range(len(is_open)))]

    def by_pairs(self, searches: list[Search]) -> Splines:
        pairs = torch.eye(len(searches) // 2).repeat_interleave(2, 1) / 2
        return self.gathered(searches).averaged(pairs.to(self.shares))

    def gathered(self, searches: list[Search]) -> Splines:
        return Splines.of([x.found() for x in searches], self._values, self.shares)

    def is_additive(self) -> bool:
        """Whether sums fit the outcome better than products do, on held-out rows."""
        rows = self._experiment
        own = self._shuffled(torch.ones_like(rows.arm, dtype=torch.bool), _TRIAL_ROWS, 0)
        learnt, held = self._experiment_sample(own[::2]), rows.take(own[1::2])
        errors = []
        for name, unit in (("log", 1.0), ("identity", float(learnt.outcome.std()) or 1.0)):
            link, outcome = LINKS[name], learnt.outcome / unit  # type: ignore[index]
            offset = link.score(outcome.mean())
            sample = replace(learnt, outcome=outcome, offset=offset.expand_as(outcome), link=link)
            search = Search(sample, self._grid, {}, self._constants).grow(_TRIAL_ROUNDS)
            scores = self.gathered([search]).score(held.features)[0]
            errors.append((unit * link.mean(offset + held.factual(scores)) - held.outcome[0]) ** 2)
        gain = errors[0] - errors[1]
        return bool(gain.mean() > _LEAST_Z * gain.std() / len(gain) ** 0.5)

    def _experiment_sample(self, own: Tensor) -> Sample:
        rows = self._experiment.take(own)
        level = rows.average_scores()[0].float().expand(len(rows))
        return self._sample(rows, level, None if self._unit is None else self._unit[own])

    def _sample(self, rows: Rows, level: Tensor, unit: Tensor | None) -> Sample:
        offers = torch.arange(len(self.shares), device=rows.arm.device)[:, None]
        order = torch.arange(len(rows), device=rows.arm.device)
        order[SKETCH] = rows.arm[SKETCH].argsort(stable=True)
        rows, level, unit = rows.take(order), level[order], None if unit is None else unit[order]
        shapes = self._blueprint.shapes
        return Sample(
            columns=rows.features.T.float().contiguous(),
            given=(rows.arm == offers).float() - self.shares,
            outcome=rows.outcome[0],
            weight=rows.weight[0],
            offset=level,
            unit=unit,
            link=rows.units.links[0],
            curves=self._blueprint.curves.to(level),
            shapes=None if shapes is None else shapes.to(level),
        )

    def _grown(self, sample: Sample, seed: int) -> Search:
        search = Search(sample, self._grid, self._values, self._constants, seed)
        return search.grow(self._constants.spline_rounds)

    def _shuffled(self, is_own: Tensor, most: int, seed: int) -> Tensor:
        rows = is_own.nonzero()[:, 0]
        size = min(most, len(rows), _MOST_CELLS // self._blueprint.encoder.width)
        order = generator("splines", seed).choice(len(rows), size, replace=False)
        return rows[torch.from_numpy(order).to(rows)]
