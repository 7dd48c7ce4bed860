"""The experiment has the last word on every prediction.

For each fold, a small Bayesian regression on the other folds decides how far to trust each
network, matches every offer's mean, and adds the few corrections that the experiment insists on.
The corrections are a sum of single effects (SuSiE; Wang, Sarkar, Carbonetto and Stephens, 2020):
each averages over "one input matters, for one pattern of offers" and "nothing does".
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.doses import BEND_SPREADS
from shadowprice.data.glm import fit_glm
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.training.kernels import affine
from shadowprice.uplift.core.links import Link
from shadowprice.uplift.core.splits import N_FOLDS


class Calibrator(nn.Module):
    """One outcome's calibrated scores, folds × offers × rows, from several sources of scores."""

    intercept: Tensor
    trust: Tensor
    correction: Tensor

    def __init__(self, n_sources: int, n_arms: int, n_inputs: int) -> None:
        super().__init__()
        self.register_buffer("intercept", torch.zeros(N_FOLDS, n_arms))
        self.register_buffer("trust", torch.zeros(N_FOLDS, 2 * n_sources))
        self.register_buffer("correction", torch.zeros(N_FOLDS, n_arms, n_inputs + 1))

    def forward(self, sources: list[Tensor], inputs: Tensor) -> Tensor:
        weights = self.correction.flatten(0, 1)[:, :-1]
        scores = affine(self.intercept.view(-1, 1), weights, inputs).unflatten(0, (N_FOLDS, -1))
        return torch.baddbmm(scores, self._mixing(), torch.cat(sources, 1))

    def _mixing(self) -> Tensor:
        """Folds × offers × the sources' offers: a source's level and effects have each a trust."""
        n_arms = self.intercept.shape[1]
        in_level, in_effects = self.trust.unflatten(1, (-1, 2))[:, None, :, :, None].unbind(3)
        on_level = pad(self.correction[..., -1:], (0, in_level.shape[2] - 1))[..., None]
        own = torch.eye(n_arms, device=on_level.device)[:, None]
        return (in_effects * own + (in_level - in_effects + on_level) / n_arms).flatten(2)

    @torch.no_grad()
    def fit(
        self,
        sources: list[Tensor],
        prior_trust: Tensor,
        inputs: Tensor,
        arm: Tensor,
        outcome: Tensor,
        weights: Tensor,
        cluster: Tensor | None,
        link: Link,
        curves: Tensor,
        shapes: Tensor | None,
        constants: Hyperparameters,
    ) -> None:
        """`sources` must be held-out scores, and `weights` (folds × rows) 0 on unusable rows.

        `prior_trust` is folds × (mean, spread) × sources.
        The offers' means are matched along the `curves`. Doses are corrected along their `shapes`.
        """
        n_arms = self.intercept.shape[1]

        def solve(fold: int) -> tuple[Tensor, Tensor, Tensor]:
            rows = weights[fold].nonzero()[:, 0]
            own = [source[fold : fold + 1, :, rows] for source in sources]
            parts = torch.cat([part.expand(1, n_arms, -1) for part in _parts(own)])
            return _Regression(
                parts=parts[:, arm[rows], torch.arange(len(rows))],
                prior=prior_trust[fold].repeat_interleave(2, 1).to(outcome),
                inputs=torch.cat([inputs[:, rows], _level(own)]),
                arm=arm[rows],
                curves=curves,
                shapes=shapes,
                outcome=outcome[rows],
                weight=weights[fold, rows],
                cluster=None if cluster is None else cluster[rows],
                link=link,
                constants=constants,
            ).solve()

        folds = weights.any(1).nonzero()[:, 0].tolist()
        for fold, solved in zip(folds, Workers().map(torch.no_grad()(solve), folds), strict=True):
            self.intercept[fold], self.trust[fold], self.correction[fold] = solved


def _parts(sources: list[Tensor]) -> list[Tensor]:
    """Each source's level and its effects, which earn trust separately."""
    levels = [source.mean(1, keepdim=True) for source in sources]
    return [x for s, level in zip(sources, levels, strict=True) for x in (level, s - level)]


def _level(sources: list[Tensor]) -> Tensor:
    return sources[0].mean(1)


class _Regression:
    """One fold's fit. Columns are centred within each offer, so they leave its mean alone."""

    def __init__(
        self,
        parts: Tensor,
        prior: Tensor,
        inputs: Tensor,
        arm: Tensor,
        curves: Tensor,
        shapes: Tensor | None,
        outcome: Tensor,
        weight: Tensor,
        cluster: Tensor | None,
        link: Link,
        constants: Hyperparameters,
    ) -> None:
        self._arm, self._curves, self._shapes = arm, curves, shapes
        n_arms = curves.shape[1]
        self._outcome, self._weight, self._link = outcome, weight, link
        self._constants = constants
        self._counts, along = arm.bincount(minlength=n_arms), curves[:, arm]
        self._part_means = parts @ along.T @ torch.linalg.pinv(along @ along.T) @ curves
        self._dense = torch.cat([along, parts - self._part_means[:, arm]]).double()
        start = link.score(outcome.mean()) * curves.sum(1)
        self._prior = torch.cat([start, prior[0]]).double()
        spreads = torch.cat([torch.full_like(start, constants.intercept_spread), prior[1]])
        self._precision = spreads.double() ** -2
        self._inputs, self._cluster = inputs, cluster

    def solve(self) -> tuple[Tensor, Tensor, Tensor]:
        n_curves, arm = len(self._curves), self._arm
        constants = self._constants
        offset = torch.zeros_like(self._outcome)
        dense, residual, weight = self._fit_dense(self._prior, offset)
        if self._shapes is not None:
            # A dose's mean response seldom bends or twists by as much as it moves in all.
            size = dense[1:n_curves].norm().clamp(min=1e-3)
            spreads = size * dense.new_tensor(BEND_SPREADS)[: n_curves - 2]
            self._precision[2:n_curves] = spreads**-2
            dense, residual, weight = self._fit_dense(dense, offset)

        centre = self._inputs @ weight / weight.sum()
        inputs = self._inputs - centre[:, None]
        spread = (inputs.square() @ weight / weight.sum()).sqrt().clamp(min=0.1)
        inputs /= spread[:, None]
        squares = inputs.square()
        patterns = self._patterns(dense[:n_curves].float() @ self._curves)
        carriers = patterns[:, arm]
        effects = inputs.new_zeros(constants.corrections, len(patterns), len(inputs))
        fitted = inputs.new_zeros(constants.corrections, len(arm))
        shared_noise = self._shared_noise(carriers * residual, inputs)
        for _ in range(constants.correction_sweeps):
            information = (carriers.square() * weight) @ squares.T
            # The larger of the model's noise and the noise seen, so that outliers prove nothing.
            noise = torch.maximum(information, (carriers * residual).square() @ squares.T)
            noise = noise.maximum(shared_noise)
            for index in range(constants.corrections):
                residual = residual + weight * fitted[index]
                score = (carriers * residual) @ inputs.T
                effects[index] = _single_effect(score, information, noise, constants)
                fitted[index] = (effects[index] @ inputs * carriers).sum(0)
                residual = residual - weight * fitted[index]
            dense, residual, weight = self._fit_dense(dense, fitted.sum(0))

        correction = patterns.T @ effects.sum(0) / spread
        levels, trust = dense.float().tensor_split([n_curves])
        intercept = levels @ self._curves - trust @ self._part_means - correction @ centre
        return intercept, trust, correction

    def _shared_noise(self, residuals: Tensor, inputs: Tensor) -> Tensor:
        """The variance that whole clusters' luck gives each score, as patterns × inputs.

        It is large for an input that a cluster shares, such as a store's size.
        """
        if self._cluster is None:
            return inputs.new_zeros(())
        _, cluster, sizes = self._cluster.unique(return_inverse=True, return_counts=True)
        luck, totals = (
            x.new_zeros(len(x), len(sizes)).index_add_(1, cluster, x) for x in (residuals, inputs)
        )
        return luck.square() @ (totals / sizes).square().T

    def _patterns(self, levels: Tensor) -> Tensor:
        """Ways that an input can act across offers: on all, on one, or as their mean effects do."""
        shares = self._counts / self._counts.sum()
        own = torch.eye(len(levels)).to(levels) if self._shapes is None else self._shapes[:2]
        contrasts = torch.cat([own, levels[None]])
        contrasts = contrasts - (contrasts @ shares)[:, None]
        contrasts = contrasts / (contrasts.amax(1) - contrasts.amin(1)).clamp(min=1e-6)[:, None]
        return torch.cat([torch.ones_like(levels)[None], contrasts])

    def _fit_dense(self, dense: Tensor, offset: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also returns each row's residual and curvature over the dispersion."""
        fit = fit_glm(
            self._dense,
            self._outcome,
            self._precision,
            prior_mean=self._prior,
            start=dense,
            offset=offset,
            weight=self._weight,
            mean_of=self._link.mean,
            variance_of=self._link.curvature,
            estimates_dispersion=True,
            tolerance=1e-3,
            most_steps=25,
        )
        return fit.coefficients, fit.residual.float(), fit.curvature.float()


def _single_effect(
    score: Tensor, information: Tensor, noise: Tensor, constants: Hyperparameters
) -> Tensor:
    """The posterior mean of coefficients of which at most one is not zero."""
    information = information.clamp(min=1e-6)
    estimate = score / information
    error = noise.clamp(min=1e-6) / information.square()
    prior = score.new_tensor(constants.correction_sizes).square()[:, None, None]
    shrinkage = prior / (prior + error)
    evidence = (shrinkage * estimate.square() / error + (error / (prior + error)).log()) / 2
    nothing = evidence.new_tensor([math.log(constants.no_correction_odds * evidence.numel())])
    posterior = torch.cat([evidence.flatten(), nothing]).softmax(0)[:-1].view_as(evidence)
    return (posterior * shrinkage).sum(0) * estimate
