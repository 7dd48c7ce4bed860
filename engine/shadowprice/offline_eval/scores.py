"""All that the estimators need to know about each request, and how it is learnt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from shadowprice.data.notices import Notice
from shadowprice.offline_eval.models import N_FOLDS, OfflineModels
from shadowprice.offline_eval.requests import Requests
from shadowprice.options.offline_eval import OfflineSettings
from shadowprice.progress import Reporter
from shadowprice.training.device import choose_device, seeded
from shadowprice.training.folds import Folds

COLD_RATIO = 9
_LEAST_PROPENSITY = 1e-3


@dataclass(frozen=True)
class Scores:
    """Matrices are requests × policies, and policy 0 is the live one.

    `ratio`, `own_ratio`, `logged_probability` and `skill` are the classifier's (see `Ratios`).
    `predicted` is the shared reward model's, and `unweighted` and `separate` are its controls.
    `known_weight` and `known_cold` come from logged propensities.
    """

    reward: np.ndarray
    user: np.ndarray
    item: np.ndarray
    ratio: np.ndarray
    own_ratio: np.ndarray
    logged_probability: np.ndarray
    skill: np.ndarray
    predicted: np.ndarray
    unweighted: np.ndarray | None = None
    separate: np.ndarray | None = None
    known_weight: np.ndarray | None = None
    known_cold: np.ndarray | None = None

    def weights(self, clip: float) -> np.ndarray:
        """Of the logged impressions, for each policy."""
        return (self.ratio if self.known_weight is None else self.known_weight).clip(max=clip)

    @cached_property
    def supported_weights(self) -> np.ndarray:
        """Zero where the log is too thin to speak for a policy."""
        if self.known_weight is not None:
            return self.known_weight * (self.known_weight <= 1 / _LEAST_PROPENSITY)
        return self.ratio * (self.ratio <= COLD_RATIO)

    @cached_property
    def cold(self) -> np.ndarray:
        """1 where a policy shows what the log hardly did. It goes by pairs, so K cannot move it."""
        is_cold = self.own_ratio > COLD_RATIO
        return is_cold.astype(np.float32) if self.known_cold is None else self.known_cold

    def error(self, terms: np.ndarray) -> np.ndarray:
        """The standard error of each column's mean, going by user."""
        centred = (terms - terms.mean(0, dtype=float)).reshape(len(terms), -1)
        if self.user.max() + 1 < len(terms):
            centred = np.stack([np.bincount(self.user, column) for column in centred.T], 1)
        squares = np.einsum("ij,ij->j", centred, centred)
        return np.sqrt(squares).reshape(terms.shape[1:]) / len(terms)

    def unseen_error(self, weights: np.ndarray, n_unseen: int) -> np.ndarray:
        """The error that some surprises more than were seen would add to each weighted mean.

        Else heavy rows that happened to get no click would seem to prove that none ever does.
        """
        return n_unseen**0.5 * _telling_size(weights) * self._surprise_size / len(weights)

    @cached_property
    def _surprise_size(self) -> np.ndarray:
        return _telling_size(self.reward - self.predicted[:, 0])


def _telling_size(values: np.ndarray) -> np.ndarray:
    """The size of the values that make up most of each column's variance."""
    squares = np.square(values)
    return (squares * np.abs(values)).sum(0, dtype=float) / squares.sum(0, dtype=float).clip(1e-30)


def learn_scores(requests: Requests, settings: OfflineSettings, report: Reporter) -> Scores:
    device = choose_device(settings.device)
    features = requests.features if requests.is_seen.all() else requests.features * requests.is_seen
    folds = Folds.deal(requests.user, N_FOLDS, settings.seed, device)
    models = OfflineModels(requests.encoder, torch.from_numpy(features).to(device), folds, report)
    with seeded(settings.seed, device):
        ratios = models.ratios()
        shared = ratios.logged[:, 1:].mean(1).clip(1e-3, settings.clip)
        [predicted] = models.rewards(requests.reward, shared[None])
        optional = _from_propensities(requests)
        if settings.controls:
            # Model 0 has the live policy's weights, which are all 1.
            each = models.rewards(requests.reward, ratios.logged.T.clip(1e-3, settings.clip))
            lifts = each.diagonal(axis1=0, axis2=2) - each[..., 0].T
            optional |= {"unweighted": each[0], "separate": lifts + requests.reward[:, None]}
    # Rare ids share one embedding, so the classifier cannot tell which the log never showed.
    own = np.maximum(ratios.own, requests.is_unlogged * np.float32(1 / _LEAST_PROPENSITY))
    is_live = (requests.item == 0).all(0)
    return Scores(
        reward=requests.reward,
        user=requests.user,
        item=requests.item,
        ratio=np.where(is_live, 1, ratios.logged),
        own_ratio=own,
        logged_probability=ratios.logged_probability,
        skill=ratios.skill,
        predicted=predicted,
        **optional,
    )


def _from_propensities(requests: Requests) -> dict[str, np.ndarray]:
    """A logged impression speaks for the policies that chose the very same item."""
    propensity = requests.propensity
    if propensity is None or not requests.item.any():
        return {}
    weight = (requests.item == 0) / propensity[:, :1]
    is_live = (requests.item == 0).all(0)
    weight[:, is_live] = 1
    # Where the log supports a policy in full, its weights average 1; any shortfall is cold.
    kept = weight * (weight <= 1 / _LEAST_PROPENSITY)
    shortfall = 1 - kept.mean(0)
    noise = kept.std(0) / len(kept) ** 0.5
    guessed = np.where(shortfall > 3 * noise, shortfall, 0)
    cold = np.where(np.isnan(propensity).any(0), guessed, propensity < _LEAST_PROPENSITY)
    cold[:, is_live] = 0
    # Otherwise the probabilities are not the live policy's, or the features do not name the item.
    if (np.abs(shortfall - cold.mean(0)) > 4 * noise + 0.02).any() or not weight[:, 1:].any():
        return {}
    return {"known_weight": weight.astype("f4"), "known_cold": cold.astype("f4")}


def describe_weights(requests: Requests, scores: Scores, column: str | None) -> list[Notice]:
    """Whether the logged propensities in `column` were used."""
    if scores.known_weight is not None:
        return [Notice("info", f"The weights are from the logged '{column}'.")]
    if requests.propensity is not None:
        return [
            Notice("warning", f"'{column}' does not fit the policies' choices, so it is not used.")
        ]
    return []
