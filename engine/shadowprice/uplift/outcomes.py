"""Revenue and cost in the units that networks learn in, and back."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from shadowprice.data.dataset import Dataset, Offer, Study, arm_means
from shadowprice.uplift.links import LINKS, LinkName

Links = tuple[LinkName, LinkName]


def choose_links(study: Study) -> Links:
    """Logit for yes/no, log for amounts and counts, identity where losses are a real part."""
    tables = [rows for rows in (study.experiment, study.log) if rows is not None]
    is_modelled = np.array([offer.price is None for offer in study.offers])

    def for_amounts(columns: list[np.ndarray]) -> LinkName:
        is_positive = all(-x[x < 0].sum() < 0.02 * x[x > 0].sum() for x in columns if x.any())
        return "log" if is_positive else "identity"

    revenues = [rows.revenue for rows in tables]
    is_yes_no = all(np.isin(revenue, (0, 1)).all() for revenue in revenues)
    costs = [rows.cost[rows.arm == arm] for rows in tables for arm in np.flatnonzero(is_modelled)]
    return (
        "logit" if is_yes_no else for_amounts(revenues),
        "logit" if study.roles.redeemed else for_amounts(costs),
    )


class Units(nn.Module):
    """outcome = offset + scale × mean(score), each outcome (revenue, cost) × offer.

    A known price is an offset with scale 0, so nothing is learnt for it.
    """

    offset: Tensor
    scale: Tensor

    def __init__(self, links: Links, n_arms: int) -> None:
        super().__init__()
        self.links = [LINKS[name] for name in links]
        self._names = links
        self.register_buffer("offset", torch.zeros(2, n_arms, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(2, n_arms, dtype=torch.float64))

    def fit(self, rows: Dataset, offers: tuple[Offer, ...]) -> "Units":
        """Revenue has one scale for all offers; each offer's cost has its own."""
        n_arms = len(offers)
        for index, (values, group) in enumerate(
            ((rows.revenue, 0 * rows.arm), (rows.cost, rows.arm))
        ):
            of_arm = np.arange(n_arms) * index
            mean = arm_means(values, group, n_arms)
            if self._names[index] == "identity":
                self.offset[index] = torch.tensor(mean[of_arm])
                self.scale[index] = float(np.std(values - mean[group])) or 1
            elif self._names[index] == "log":
                self.scale[index] = torch.tensor(np.where(mean > 0, mean, 1)[of_arm])
        for arm, offer in enumerate(offers):
            if offer.price is not None:
                self.offset[1, arm], self.scale[1, arm] = offer.price, 0
            elif offer.price_if_redeemed is not None:
                self.scale[1, arm] = offer.price_if_redeemed
        return self

    def means(self, scores: Tensor) -> Tensor:
        """Scaled means of scores that are members × outcomes × offers × rows."""
        return torch.stack([link.mean(scores[:, o]) for o, link in enumerate(self.links)], 1)

    def restore(self, means: Tensor) -> Tensor:
        """Scaled means, ... × outcomes × offers × rows, in the user's units."""
        return self.offset.to(means)[..., None] + self.scale.to(means)[..., None] * means


@dataclass(frozen=True)
class Rows:
    """A table on the device. `outcome` and `weight` are outcomes × rows.

    The weight gives each outcome's gradient the same noise, and is 0 for a known price.
    `information` is the average curvature of each outcome's weighted loss.
    """

    features: Tensor
    arm: Tensor
    outcome: Tensor
    weight: Tensor
    information: Tensor
    units: Units

    @classmethod
    def of(cls, rows: Dataset, units: Units, device: torch.device, tame: bool = False) -> "Rows":
        arm = torch.from_numpy(rows.arm)
        scale = units.scale[:, arm]
        raw = torch.from_numpy(np.stack([rows.revenue, rows.cost]))
        outcome = torch.where(scale != 0, (raw - units.offset[:, arm]) / scale, 0).float()
        weight, information = (scale != 0).float(), torch.zeros(2)
        for index, link in enumerate(units.links):
            if tame and link is LINKS["log"]:
                outcome[index] = _tame_tail(outcome[index])
            known = outcome[index, scale[index] != 0]
            noise = float(known.std()) if len(known) > 1 else 0
            weight[index] *= 1 / noise if noise else 0
            information[index] = link.curvature(known.mean()) / noise if noise else 0
        tensors = torch.from_numpy(rows.features), arm, outcome, weight, information
        features, arm, outcome, weight, information = (x.to(device) for x in tensors)
        return cls(features, arm, outcome, weight, information, units.to(device))

    def __len__(self) -> int:
        return len(self.arm)

    def take(self, rows: Tensor) -> "Rows":
        return Rows(
            self.features.index_select(0, rows),
            self.arm.index_select(0, rows),
            self.outcome.index_select(1, rows),
            self.weight.index_select(1, rows),
            self.information,
            self.units,
        )

    def average_scores(self) -> Tensor:
        """The constant score that fits each outcome best."""
        means = (self.outcome * self.weight).sum(1) / self.weight.sum(1).clamp(min=1e-9)
        return torch.stack([link.score(x) for link, x in zip(self.units.links, means, strict=True)])

    def factual(self, values: Tensor) -> Tensor:
        """Each row's own offer out of values that are ... × offers × rows."""
        return values.gather(-2, self.arm.expand(*values.shape[:-2], 1, -1)).squeeze(-2)


def _tame_tail(outcome: Tensor) -> Tensor:
    """Compress the largest tenth of purchases, whose noise would drown the rest."""
    positive = outcome[outcome > 0]
    if not len(positive):
        return outcome
    knee = positive.kthvalue(max(1, int(0.9 * len(positive)))).values
    return torch.where(outcome > knee, knee * (1 + (outcome / knee).log()), outcome)
