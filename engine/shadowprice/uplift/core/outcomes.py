"""Revenue and cost in the units that networks learn in, and back."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from shadowprice.data.dataset import Dataset, Offer, Study, arm_means
from shadowprice.training.residence import resident
from shadowprice.uplift.core.links import LINKS, Link, LinkName

Links = tuple[LinkName, LinkName]

_CLEAR_SKEW = 0.5
_LEAST_MASS = 0.01


def choose_links(study: Study) -> Links:
    """Logit for yes/no, log for what rises from a floor, and otherwise identity.

    Revenue is a gain here, so a shift of the outcome cannot change its link.
    """
    tables = [rows for rows in (study.experiment, study.log) if rows is not None]
    is_modelled = np.array([offer.price is None for offer in study.offers])

    def for_amounts(columns: list[np.ndarray]) -> LinkName:
        is_positive = all(-x[x < 0].sum() < 0.02 * x[x > 0].sum() for x in columns if x.any())
        return "log" if is_positive else "identity"

    revenues = [rows.revenue for rows in tables]
    is_yes_no = all(np.isin(revenue.round(6), (0, 1)).all() for revenue in revenues)
    revenue_link = for_amounts(revenues) if _has_floor(study) else "identity"
    costs = [rows.cost[rows.arm == arm] for rows in tables for arm in np.flatnonzero(is_modelled)]
    return (
        "logit" if is_yes_no else revenue_link,
        "logit" if study.roles.redeemed else for_amounts(costs),
    )


def _has_floor(study: Study) -> bool:
    """Whether the gain is a count, has a mass at its origin, or is clearly skewed away from it."""
    gain, outcome = study.experiment.revenue, study.outcome
    if outcome.kind == "count" and not outcome.lower_is_better:
        return True
    is_skewed = ((gain - gain.mean()) ** 3).mean() > _CLEAR_SKEW * gain.std() ** 3
    return bool(is_skewed) or is_often_nothing(study)


def is_often_nothing(study: Study) -> bool:
    gain = study.experiment.revenue
    return bool((gain == 0).sum() >= max(_LEAST_MASS * len(gain), 5))


class OutcomeScale(nn.Module):
    """outcome = offset + scale × mean(score), each outcome (revenue, cost) × offer.

    A known price is an offset with scale 0, so nothing is learnt for it.
    """

    offset: Tensor
    scale: Tensor

    def __init__(self, links: Links, n_arms: int) -> None:
        super().__init__()
        self._names = links
        self.register_buffer("offset", torch.zeros(2, n_arms, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(2, n_arms, dtype=torch.float64))

    @property
    def links(self) -> list[Link]:
        """Looked up by name, so that a model can be pickled."""
        return [LINKS[name] for name in self._names]

    def fit(self, rows: Dataset, offers: tuple[Offer, ...]) -> "OutcomeScale":
        """Revenue has one scale for all offers; each offer's cost has its own."""
        n_arms = len(offers)
        self._fit_outcome(0, rows.revenue, np.zeros_like(rows.arm), np.zeros(n_arms, int))
        self._fit_outcome(1, rows.cost, rows.arm, np.arange(n_arms))
        for arm, offer in enumerate(offers):
            if offer.price_if_redeemed is not None and self._names[1] == "logit":
                self.scale[1, arm] = offer.price_if_redeemed
        return self.fix_prices(offers)

    def _fit_outcome(
        self, index: int, values: np.ndarray, group: np.ndarray, group_of_arm: np.ndarray
    ) -> None:
        mean = arm_means(values, group, len(group_of_arm))
        if self._names[index] == "identity":
            self.offset[index] = torch.tensor(mean[group_of_arm])
            self.scale[index] = float(np.std(values - mean[group])) or 1
        elif self._names[index] == "log":
            self.scale[index] = torch.tensor(np.where(mean > 0, mean, 1)[group_of_arm])

    def fix_prices(self, offers: tuple[Offer, ...]) -> "OutcomeScale":
        for arm, offer in enumerate(offers):
            if offer.price is not None:
                self.offset[1, arm], self.scale[1, arm] = offer.price, 0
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
    `information` is the average curvature of each outcome's weighted loss. `index` holds
    the rows' numbers in the table that they were taken from.
    """

    features: Tensor
    arm: Tensor
    outcome: Tensor
    weight: Tensor
    information: Tensor
    units: OutcomeScale
    index: Tensor

    @classmethod
    def of(
        cls, rows: Dataset, units: OutcomeScale, device: torch.device, is_large: bool = False
    ) -> "Rows":
        units = units.to(device)
        arm = torch.from_numpy(rows.arm).to(device)
        is_learnt = (units.scale != 0)[:, arm]
        outcome = torch.empty(2, len(arm), device=device)
        for place, raw in enumerate((rows.revenue, rows.cost)):
            centred = torch.from_numpy(raw).to(device) - units.offset[place, arm]
            scaled = centred.div_(units.scale[place, arm])
            outcome[place] = scaled.masked_fill_(~is_learnt[place], 0)
        if is_large:
            features = resident(rows.features, device)
        else:
            features = torch.from_numpy(rows.features).to(device)
        index = torch.arange(len(arm), device=device)
        return cls(features, arm, outcome, *_weigh(outcome, is_learnt, units), units, index)

    def with_compressed_tails(self, quantile: float) -> "Rows":
        """The noise of positive amounts above this quantile would drown the rest."""
        outcome = self.outcome.clone()
        for index, link in enumerate(self.units.links):
            if link is LINKS["log"]:
                outcome[index] = _compress_tail(outcome[index], quantile)
        weight, information = _weigh(outcome, self.weight > 0, self.units)
        return replace(self, outcome=outcome, weight=weight, information=information)

    def weighted(self, row_weight: np.ndarray | None) -> "Rows":
        if row_weight is None:
            return self
        return replace(self, weight=self.weight * torch.from_numpy(row_weight).to(self.weight))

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
            rows,
        )

    def first(self, n_rows: int) -> "Rows":
        few = slice(n_rows)
        return Rows(
            self.features[few],
            self.arm[few],
            self.outcome[:, few],
            self.weight[:, few],
            self.information,
            self.units,
            self.index[few],
        )

    def __add__(self, other: "Rows") -> "Rows":
        """Both tables, which must be in the same units."""
        arm = torch.cat([self.arm, other.arm])
        return replace(
            self,
            features=torch.cat([self.features.to(other.features), other.features]),
            arm=arm,
            outcome=torch.cat([self.outcome, other.outcome], 1),
            weight=torch.cat([self.weight, other.weight], 1),
            index=torch.arange(len(arm), device=arm.device),
        )

    def spread(self, most: int) -> Tensor:
        """Evenly spaced row numbers."""
        return torch.arange(0, len(self), len(self) // most + 1, device=self.arm.device)

    def average_scores(self) -> Tensor:
        """The constant score that fits each outcome best."""
        totals = torch.stack([x.double().sum() for x in self.outcome * self.weight])
        means = totals / self.weight.sum(1).clamp(min=1e-9)
        return torch.stack([link.score(x) for link, x in zip(self.units.links, means, strict=True)])

    def factual(self, values: Tensor) -> Tensor:
        """Each row's own offer out of values that are ... × offers × rows."""
        return values.gather(-2, self.arm.expand(*values.shape[:-2], 1, -1)).squeeze(-2)


def _weigh(outcome: Tensor, is_learnt: Tensor, units: OutcomeScale) -> tuple[Tensor, Tensor]:
    weight = torch.zeros_like(outcome)
    information = outcome.new_zeros(2)
    for index, link in enumerate(units.links):
        known = outcome[index, is_learnt[index]].double()
        if len(known) > 1 and (noise := known.std()) > 0:
            weight[index] = is_learnt[index] / noise
            information[index] = link.curvature(known.mean()) / noise
    return weight, information


def _compress_tail(outcome: Tensor, quantile: float) -> Tensor:
    positive = outcome[outcome > 0]
    if not len(positive):
        return outcome
    knee = positive.kthvalue(max(1, int(quantile * len(positive)))).values
    return torch.where(outcome > knee, knee * (1 + (outcome / knee).log()), outcome)
