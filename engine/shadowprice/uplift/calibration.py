"""The experiment has the last word on every prediction.

For each fold, a small Bayesian regression on the other folds decides how far to trust each
network, matches every offer's mean, and adds the few corrections that the experiment insists on.
The corrections are a sum of single effects (SuSiE; Wang, Sarkar, Carbonetto and Stephens, 2020):
each averages over "one input matters, for one pattern of offers" and "nothing does".
"""

import math

import torch
from torch import Tensor, nn

from shadowprice.training.kernels import affine
from shadowprice.uplift.core.links import Link
from shadowprice.uplift.core.splits import N_FOLDS

_N_EFFECTS = 12
_N_SWEEPS = 5
_EFFECT_SIZES = (0.02, 0.05, 0.12, 0.3)
_ODDS_OF_NOTHING = 0.3
_TRUST_SPREAD = 0.4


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
        weights, on_level = self.correction.flatten(0, 1)[:, :-1], self.correction[..., -1:]
        scores = affine(self.intercept.view(-1, 1), weights, inputs).view(*on_level.shape[:2], -1)
        trusts = self.trust.T.reshape(len(sources), 2, -1, 1, 1)
        for place, (source, (in_level, in_effects)) in enumerate(zip(sources, trusts, strict=True)):
            extra = in_level - in_effects + on_level * (place == 0)
            scores.addcmul_(in_effects, source).addcmul_(extra, source.mean(1, keepdim=True))
        return scores

    @torch.no_grad()
    def fit(
        self,
        sources: list[Tensor],
        prior_trust: list[float],
        inputs: Tensor,
        arm: Tensor,
        outcome: Tensor,
        mask: Tensor,
        link: Link,
    ) -> None:
        """`sources` must be held-out scores, and `mask` (folds × rows) each fold's usable rows."""
        n_arms = self.intercept.shape[1]
        for fold, is_used in enumerate(mask):
            rows = is_used.nonzero()[:, 0]
            if not len(rows):
                continue
            own = [source[fold : fold + 1, :, rows] for source in sources]
            parts = torch.cat([part.expand(1, n_arms, -1) for part in _parts(own)])
            regression = _Regression(
                parts=parts[:, arm[rows], torch.arange(len(rows))],
                prior=torch.tensor(prior_trust).repeat_interleave(2).to(outcome),
                inputs=torch.cat([inputs[:, rows], _level(own)]),
                arm=arm[rows],
                n_arms=n_arms,
                outcome=outcome[rows],
                link=link,
            )
            self.intercept[fold], self.trust[fold], self.correction[fold] = regression.solve()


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
        n_arms: int,
        outcome: Tensor,
        link: Link,
    ) -> None:
        self._arm, self._outcome, self._link, self._n_arms = arm, outcome, link, n_arms
        is_arm = (arm == torch.arange(n_arms, device=arm.device)[:, None]).to(outcome)
        self._counts = is_arm.sum(1)
        self._part_means = parts @ is_arm.T / self._counts.clamp(min=1)
        self._dense = torch.cat([is_arm, parts - self._part_means[:, arm]]).double()
        start = link.score(outcome.mean()).expand(n_arms)
        self._prior = torch.cat([start, prior]).double()
        self._precision = torch.full_like(self._prior, _TRUST_SPREAD**-2)
        self._precision[:n_arms] = 0.25
        self._inputs = inputs

    def solve(self) -> tuple[Tensor, Tensor, Tensor]:
        n_arms, arm = self._n_arms, self._arm
        offset = torch.zeros_like(self._outcome)
        dense, residual, weight = self._fit_dense(self._prior, offset)

        centre = self._inputs @ weight / weight.sum()
        inputs = self._inputs - centre[:, None]
        spread = (inputs.square() @ weight / weight.sum()).sqrt().clamp(min=0.1)
        inputs /= spread[:, None]
        squares = inputs.square()
        patterns = self._patterns(dense[:n_arms].float())
        carriers = patterns[:, arm]
        effects = inputs.new_zeros(_N_EFFECTS, len(patterns), len(inputs))
        fitted = inputs.new_zeros(_N_EFFECTS, len(arm))
        for _ in range(_N_SWEEPS):
            information = (carriers.square() * weight) @ squares.T
            # The larger of the model's noise and the noise seen, so that outliers prove nothing.
            noise = torch.maximum(information, (carriers * residual).square() @ squares.T)
            for index in range(_N_EFFECTS):
                residual = residual + weight * fitted[index]
                effects[index] = _single_effect(
                    (carriers * residual) @ inputs.T, information, noise
                )
                fitted[index] = (effects[index] @ inputs * carriers).sum(0)
                residual = residual - weight * fitted[index]
            dense, residual, weight = self._fit_dense(dense, fitted.sum(0))

        correction = patterns.T @ effects.sum(0) / spread
        trust = dense[n_arms:].float()
        return (
            dense[:n_arms].float() - trust @ self._part_means - correction @ centre,
            trust,
            correction,
        )

    def _patterns(self, levels: Tensor) -> Tensor:
        """Ways that an input can act across offers: on all, on one, or as their mean effects do."""
        shares = self._counts / self._counts.sum()
        contrasts = torch.cat([torch.eye(self._n_arms).to(levels), levels[None]])
        contrasts = contrasts - (contrasts @ shares)[:, None]
        contrasts = contrasts / (contrasts.amax(1) - contrasts.amin(1)).clamp(min=1e-6)[:, None]
        return torch.cat([torch.ones_like(levels)[None], contrasts])

    def _fit_dense(self, dense: Tensor, offset: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Newton's method. Also returns each row's residual and curvature over the dispersion."""
        for _ in range(25):
            mean = self._link.mean(dense @ self._dense + offset)
            residual, weight = self._outcome - mean, self._link.curvature(mean)
            dispersion = (residual.square().sum() / weight.sum()).clamp(min=1e-6)
            residual, weight = residual / dispersion, weight / dispersion
            hessian = (self._dense * weight) @ self._dense.T + self._precision.diag()
            gradient = self._dense @ residual - self._precision * (dense - self._prior)
            step = torch.linalg.solve(hessian, gradient)
            dense = dense + step / step.abs().max().clamp(min=1)
            if step.abs().max() < 1e-3:
                break
        return dense, residual.float(), weight.float()


def _single_effect(score: Tensor, information: Tensor, noise: Tensor) -> Tensor:
    """The posterior mean of coefficients of which at most one is not zero."""
    information = information.clamp(min=1e-6)
    estimate, error = score / information, noise.clamp(min=1e-6) / information.square()
    prior = score.new_tensor(_EFFECT_SIZES).square()[:, None, None]
    shrinkage = prior / (prior + error)
    evidence = (shrinkage * estimate.square() / error + (error / (prior + error)).log()) / 2
    nothing = evidence.new_tensor([math.log(_ODDS_OF_NOTHING * evidence.numel())])
    chance = torch.cat([evidence.flatten(), nothing]).softmax(0)[:-1].view_as(evidence)
    return (chance * shrinkage).sum(0) * estimate
