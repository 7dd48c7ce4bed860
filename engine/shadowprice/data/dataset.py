"""The checked, numeric form of an experiment and its log."""

from dataclasses import dataclass, field, replace

import numpy as np

from shadowprice.data.design import Design
from shadowprice.data.encoding import Encoder
from shadowprice.data.notices import Notice
from shadowprice.data.outcome import PrimaryOutcome
from shadowprice.data.spilling import joined
from shadowprice.options.roles import ColumnRoles


@dataclass(frozen=True)
class Offer:
    """`price` is what the offer costs for every person; None where that has to be predicted.

    `price_if_redeemed` is set instead where only the probability of paying it is unknown.
    `stored_as` is the label where the user's table held it as a number or as true or false.
    `amount` is there if the offers are doses.
    """

    label: str
    price: float | None = None
    price_if_redeemed: float | None = None
    stored_as: bool | int | float | None = field(default=None, compare=False)
    amount: float | None = None


@dataclass(frozen=True)
class Dataset:
    """One table's rows. `arm` indexes the offers.

    `person` numbers the independent units, across both tables: people, or the clusters that they
    were randomised in.
    """

    features: np.ndarray
    arm: np.ndarray
    revenue: np.ndarray
    cost: np.ndarray
    person: np.ndarray

    def __len__(self) -> int:
        return len(self.arm)

    def __getitem__(self, rows: np.ndarray) -> "Dataset":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        parts = (self.features[x] for x in np.array_split(rows, len(rows) // 2**16 + 1))
        features = joined(parts, (len(rows), self.features.shape[1]), self.features.dtype)
        return Dataset(
            features, self.arm[rows], self.revenue[rows], self.cost[rows], self.person[rows]
        )


@dataclass(frozen=True)
class Study:
    """All that a method learns from. The control is offer 0, and revenue is the outcome's gain.

    For each experiment row there is its `probability` of the offer that it got, its place in the
    user's table (`rows`), its `stratum`, and its `others` outcomes. The columns in `late`
    seem to be recorded after the offer.
    """

    roles: ColumnRoles
    offers: tuple[Offer, ...]
    encoder: Encoder
    experiment: Dataset
    probability: np.ndarray
    log: Dataset | None
    notices: tuple[Notice, ...]
    outcome: PrimaryOutcome
    design: Design
    rows: np.ndarray
    stratum: np.ndarray
    others: np.ndarray | None = None
    late: tuple[str, ...] = ()

    @property
    def weight(self) -> np.ndarray | None:
        """Inverse probabilities that average 1 on each offer; None where they would all be 1.

        Without them, a wave that sold more would be credited to the offer that it gave most.
        """
        arm, n_arms = self.experiment.arm, len(self.offers)
        weight = 1 / self.probability / arm_means(1 / self.probability, arm, n_arms)[arm]
        return None if np.allclose(weight, 1) else weight

    def part(self, rows: np.ndarray) -> "Study":
        """Some of the experiment's rows, with no log."""
        return replace(
            self,
            experiment=self.experiment[rows],
            probability=self.probability[rows],
            log=None,
            rows=self.rows[rows],
            stratum=self.stratum[rows],
            others=None if self.others is None else self.others[rows],
        )


def arm_means(
    values: np.ndarray, arm: np.ndarray, n_arms: int, weight: np.ndarray | None = None
) -> np.ndarray:
    totals = np.bincount(arm, values if weight is None else weight * values, n_arms)
    return totals / np.bincount(arm, weight, n_arms).clip(1e-12)
