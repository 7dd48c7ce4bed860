"""The model of an adopted run, which reads its predictions from the user's own columns."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.outcome import PrimaryOutcome
from shadowprice.data.score_columns import ScoreColumns
from shadowprice.uplift.core.model import Blueprint, UpliftModel

OWN_SCORES = "own scores"
_DIGITS = 7


class ScoresModel(UpliftModel):
    """`source` is the input that holds each prediction: outcomes × offers."""

    source: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.register_buffer("source", torch.zeros(2, len(blueprint.offers), dtype=torch.long))

    @classmethod
    def of(
        cls,
        blueprint: Blueprint,
        columns: ScoreColumns,
        outcome: PrimaryOutcome,
        level: float,
        costs: np.ndarray,
    ) -> "ScoresModel":
        """Uplifts are added to the gain `level`, and an offer with no column has its `costs`."""
        offers = zip(blueprint.offers, columns.cost, strict=True)
        priced = tuple(replace(x, price=None) if column else x for x, column in offers)
        model = cls(replace(blueprint, offers=priced))
        inputs = {feature.name: at.start for feature, at in blueprint.encoder.places()}
        units, sign = model.units, -1 if outcome.lower_is_better else 1
        for place, names in enumerate((columns.revenue, columns.cost)):
            model.source[place] = torch.tensor([inputs[x] if x else 0 for x in names])
            units.scale[place] = torch.tensor([bool(x) for x in names])
        units.scale[0] *= sign
        units.offset[0] = outcome.to_gain(0.0) if columns.has_levels else level
        units.offset[1] = torch.tensor(costs) * (1 - units.scale[1])
        return model

    @property
    def cost_columns(self) -> list[str | None]:
        names = {at.start: feature.name for feature, at in self.blueprint.encoder.places()}
        costs = zip(self.source[1].tolist(), self.units.scale[1], strict=True)
        return [names[at] if is_read else None for at, is_read in costs]

    def forward(self, features: Tensor) -> Tensor:
        return features.T[self.source][None]

    def predict(self, features: np.ndarray) -> Predictions:
        scores, costs = (features[:, at].astype(float) for at in self.source.numpy())
        revenue, cost = (
            (self.units.offset[place] + self.units.scale[place] * torch.from_numpy(x)).contiguous()
            for place, x in enumerate((scores, as_typed(costs)))
        )
        return Predictions(revenue.float(), cost)


def as_typed(costs: np.ndarray) -> np.ndarray:
    """Inputs are in float32, and a thousand offers at 0.1 must still cost 100."""
    costs = costs.astype(np.float32).astype(float)
    unit = 10 ** (_DIGITS - np.ceil(np.log10(np.abs(costs).clip(1e-30))))
    return (costs * unit).round() / unit
