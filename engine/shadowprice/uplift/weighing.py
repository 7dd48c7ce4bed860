"""The experiment weighs the default method's sources, on rows that they did not learn from."""

from dataclasses import replace

import torch
from torch import Tensor

from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.progress import Progress
from shadowprice.training.folds import out_of_fold
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.bilevel.bridges import RegionalBridge
from shadowprice.uplift.bilevel.regions import Disagreement, Regions, confirmation
from shadowprice.uplift.blend import Blend
from shadowprice.uplift.calibration import Calibrator
from shadowprice.uplift.core.context import FitContext
from shadowprice.uplift.core.networks import Towers
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_FOLDS, by_fold, held_out
from shadowprice.uplift.splines.fitting import MOST_LOG_ROWS

_LARGE_CLUSTER = 5
# Between these gates for everyone, the log's prior trust passes to the experiment.
_DOUBTED, _REJECTED, _REJECTED_SPREAD = 0.5, 0.85, 0.1


def clusters_of(context: FitContext) -> Tensor | None:
    """None where the units are small enough for their rows to count as independent."""
    person = torch.from_numpy(context.study.experiment.person).to(context.device)
    return person if len(person) >= _LARGE_CLUSTER * len(person.unique()) else None


class Weighing:
    """All scores here are held out, for each fold. `splines` holds the experiment's own."""

    def __init__(
        self,
        context: FitContext,
        experiment: Rows,
        teacher: Towers,
        splines: Tensor,
    ) -> None:
        self._context, self._constants, self._rows = context, context.constants, experiment
        self._teacher, self._splines = self._held_out(teacher), splines
        self._inputs, self._clusters = teacher.steps(experiment.features), clusters_of(context)
        self._is_open = context.splits.fold != torch.arange(N_FOLDS).to(experiment.arm)[:, None]
        self._weight = torch.ones_like(experiment.outcome[0])
        if (weight := context.study.weight) is not None:
            self._weight = torch.from_numpy(weight).to(self._weight)
        self._spline_share = self._constants.spline_share * bool(self._constants.spline_rounds)

    def calibrate(self, model: Blend, costs: Calibrator | None = None) -> None:
        """With `costs`, that calibration of them is taken over."""
        constants, towers = self._constants, [self._teacher]
        if model.target:
            towers.insert(0, self._held_out(model.target))
        revenues = [*(x[:, 0] for x in towers), self._splines]
        if model.target:
            revenues.append(self._log_splines(model, revenues[0]))
            revenues.append(model.gated_gap(self._rows.features, revenues))
            revenues.append(self._log_propensities(model.target))
        self._fit(model.revenue, 0, revenues, self._revenue_prior(model.bridge), constants)
        if costs:
            model.cost = costs
            return
        sources = [*(x[:, 1] for x in towers), model.revenue(revenues, self._inputs)]
        own = [constants.main_trust, constants.teacher_trust][: len(towers)]
        trust = [x * (1 - constants.revenue_trust) for x in own] + [constants.revenue_trust]
        self._fit(model.cost, 1, sources, self._prior(trust), constants)

    def find_regions(self, model: Blend, regions: Regions) -> Tensor:
        """Fit them to where the model's log and experiment disagree, and return `confirmation`."""
        assert model.target
        rows, sources = self._rows, [self._teacher[:, 0], self._splines]
        plain = Calibrator(len(sources), len(model.shares), len(self._inputs)).to(model.device)
        # Corrections would fit some of the noise that is to judge the gap.
        constants = replace(self._constants, correction_sweeps=0)
        self._fit(plain, 0, sources, self._revenue_prior(None), constants)
        own = plain(sources, self._inputs)
        target = self._held_out(model.target)[:, 0]
        gap = target.lerp(self._log_splines(model, target), self._spline_share) - own
        gap = gap - (gap * model.shares).sum(1, keepdim=True)
        link, person = rows.units.links[0], torch.from_numpy(self._context.study.experiment.person)

        def on(scores: Tensor, gap: Tensor, chosen: Tensor) -> Disagreement:
            mean = link.mean(rows.factual(scores))
            residual, curvature = rows.outcome[0] - mean, link.curvature(mean)
            return Disagreement(
                rows.features[chosen],
                rows.arm[chosen],
                gap[:, chosen],
                (self._weight * residual)[chosen],
                (self._weight * curvature)[chosen],
                person.to(rows.arm)[chosen].unique(return_inverse=True)[1],
            )

        for fold, parts in enumerate(zip(own, gap, self._is_open, strict=True)):
            regions.fit(fold, on(*parts), self._context.study.encoder)
        folds = self._context.splits.fold
        unseen = on(out_of_fold(own, folds), out_of_fold(gap, folds), self._is_open.any(0))
        opening = out_of_fold(score_rows(regions.opening, rows.features), folds)
        return confirmation(unseen, opening).cpu()

    def _held_out(self, towers: Towers) -> Tensor:
        return held_out(towers.score(self._rows.features), self._context.splits.experiment)

    def _log_splines(self, model: Blend, target: Tensor) -> Tensor:
        assert model.log_splines
        return model.log_scores(model.log_splines.score(self._rows.features), target)

    def _log_propensities(self, target: Towers) -> Tensor:
        return score_rows(lambda x: by_fold(target(x).log_propensity), self._rows.features)

    def _prior(self, trust: list[float]) -> Tensor:
        return torch.tensor([[trust, [self._constants.trust_spread] * len(trust)]] * N_FOLDS)

    def _revenue_prior(self, bridge: RegionalBridge | None) -> Tensor:
        """Each table's towers share their trust with its splines. The other sources have none."""
        log, own, share = (
            self._constants.main_trust,
            self._constants.teacher_trust,
            self._spline_share,
        )
        if bridge is None:
            return self._prior([log * (1 - share), log * share])
        # The towers learn from all of a vast log, and the splines from a sample.
        of_log = share * min(1, MOST_LOG_ROWS / len(self._context.log)) ** 0.5
        trusted = self._prior(
            [log * (1 - of_log), own * (1 - share), own * share, log * of_log, 0, 0]
        )
        rejected = self._prior([0, log * (1 - share), log * share, 0, 0, 0])
        rejected[:, 1, [0, 3]] *= _REJECTED_SPREAD
        least = bridge.regions.gates.amin(1).cpu()[:, None, None]
        prior = trusted.lerp(rejected, ((least - _DOUBTED) / (_REJECTED - _DOUBTED)).clamp(0, 1))
        prior[:, 1, -1] = self._constants.propensity_spread
        return prior

    def _fit(
        self,
        calibrator: Calibrator,
        index: int,
        sources: list[Tensor],
        trust: Tensor,
        constants: Hyperparameters,
    ) -> None:
        self._context.report(Progress("Calibration", index / 2))
        rows = self._rows
        weights = self._weight * (self._is_open & (rows.weight[index] > 0))
        outcome, link = rows.outcome[index], rows.units.links[index]
        blueprint = self._context.blueprint
        curves, shapes = blueprint.curves, blueprint.shapes
        if index:  # Each offer's cost has a scale of its own, which no curve could follow.
            curves, shapes = torch.eye(len(blueprint.offers)), None
        calibrator.fit(
            sources,
            trust,
            self._inputs,
            rows.arm,
            outcome,
            weights,
            self._clusters,
            link,
            curves.to(outcome),
            None if shapes is None else shapes.to(outcome),
            constants,
        )
