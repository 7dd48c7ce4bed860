"""Any method's predictions for doses, made into smooth responses to the amount."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.dataset import Offer
from shadowprice.data.doses import response_curves

_LEAST_COST = 0.01


def amounts_among(offers: Sequence[Offer]) -> np.ndarray | None:
    return None if offers[0].amount is None else np.array([x.amount for x in offers])


def smoothed(predictions: Predictions, offers: Sequence[Offer], is_rising: bool) -> Predictions:
    if (amounts := amounts_among(offers)) is None:
        return predictions
    curves = torch.from_numpy(response_curves(amounts))
    revenue, cost = (predictions.revenue.double() @ curves.T @ curves).float(), predictions.cost
    if is_rising:
        order = amounts.argsort()
        revenue = _rising(revenue[:, order.tolist()])[:, order.argsort().tolist()]
    smooth = cost @ curves.T @ curves
    # A curve must not make a small amount free.
    floor = torch.where(cost >= 0, _LEAST_COST * cost.abs().mean(1, keepdim=True), -torch.inf)
    is_known = torch.tensor([x.price is not None for x in offers])
    return Predictions(revenue, torch.where(is_known, cost, smooth.maximum(floor)))


def _rising(values: Tensor) -> Tensor:
    """Midway between the least rising curve above them and the greatest below."""
    columns = values.unbind(1)  # ONNX has no cumulative maximum.
    above, below = accumulate(columns, torch.maximum), accumulate(columns[::-1], torch.minimum)
    return (torch.stack([*above], 1) + torch.stack([*below][::-1], 1)) / 2
