"""What every method produces: one predictor for each fold of the experiment."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.dataset import Offer
from shadowprice.data.doses import personal_shapes, response_curves
from shadowprice.data.encoding import Encoder
from shadowprice.training.folds import out_of_fold
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.core.networks import TowerShape
from shadowprice.uplift.core.outcomes import Links, OutcomeScale
from shadowprice.uplift.core.response import amounts_among, smoothed


@dataclass(frozen=True)
class Blueprint:
    """Enough to rebuild a model's shape, so that a run stores only its weights.

    `n_log_members` is how many members learn from the log on their own; 0 without a log.
    `towers` is the default method's alone. Models of `layout` 1 hold no splines and no Bridge,
    and those of layout 2 no student.
    """

    encoder: Encoder
    offers: tuple[Offer, ...]
    links: Links
    n_log_members: int
    towers: TowerShape | None = None
    layout: int = 1
    is_rising: bool = False

    @property
    def shapes(self) -> Tensor | None:
        """For doses, the ways in which people's responses may differ: shapes × offers."""
        amounts = amounts_among(self.offers)
        return None if amounts is None else torch.tensor(personal_shapes(amounts)).float()

    @property
    def curves(self) -> Tensor:
        """Orthonormal rows that span the offers' possible means."""
        amounts = amounts_among(self.offers)
        if amounts is None:
            return torch.eye(len(self.offers))
        return torch.tensor(response_curves(amounts)).float()


class UpliftModel(nn.Module):
    """`forward` gives scaled means, folds × outcomes × offers × rows."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.units = OutcomeScale(blueprint.links, len(blueprint.offers))
        self.blueprint = blueprint

    @property
    def device(self) -> torch.device:
        return self.units.scale.device

    def predict(self, features: np.ndarray) -> Predictions:
        """What is served: the folds' average."""
        return self._restore(score_rows(self.average, self._place(features), is_narrow=True))

    def served(self, features: Tensor) -> Predictions:
        """The same in one pass, which can be traced."""
        return self._restore(self.average(features))

    def average(self, features: Tensor) -> Tensor:
        return self(features).mean(0)

    def predict_out_of_fold(self, features: np.ndarray, fold: Tensor) -> Predictions:
        """The experiment's rows, each by the predictor that never saw it."""
        return self._restore(out_of_fold(score_rows(self, self._place(features)), fold))

    def log_propensities(self, features: Tensor) -> Tensor | None:
        """How likely the log was to give each offer, offers × rows; None if that was not learnt."""
        return None

    def gates(self, features: Tensor) -> Tensor:
        """Of a model that holds a Bridge, as members × outcomes × offers × rows."""
        raise NotImplementedError

    def _place(self, features: np.ndarray) -> Tensor:
        return torch.from_numpy(features).to(self.device)

    def _restore(self, means: Tensor) -> Predictions:
        """Costs are kept in float64, so that known prices add up to the budget exactly."""
        offset, scale = self.units.offset, self.units.scale
        revenue, cost = means.mT
        revenue = torch.addcmul(offset[0].float(), scale[0].float(), revenue)
        cost = cost.double().mul_(scale[1]).add_(offset[1])
        predictions = Predictions(*(x.contiguous().cpu() for x in (revenue, cost)))
        return smoothed(predictions, self.blueprint.offers, self.blueprint.is_rising)
