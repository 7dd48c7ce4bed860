"""A simulated shop's impressions with known rates. Those who click are likelier to convert."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from shadowprice.options.conversion import ConversionRoles

ROLES = ConversionRoles(
    click="click", conversion="conversion", id="impression_id", own=("current_model",)
)


@dataclass(frozen=True)
class SimulatedImpressions:
    """A table, and each row's true probability of a click, and of a conversion after one."""

    table: pd.DataFrame
    ctr: np.ndarray
    cvr: np.ndarray

    @classmethod
    def draw(
        cls, rng: np.random.Generator, table: pd.DataFrame, ctr: np.ndarray, cvr: np.ndarray
    ) -> "SimulatedImpressions":
        click = rng.random(len(table)) < ctr
        conversion = click & (rng.random(len(table)) < cvr)
        return cls(
            table.assign(click=click.astype(int), conversion=conversion.astype(int)), ctr, cvr
        )


def simulate_impressions(n_rows: int, seed: int = 0) -> SimulatedImpressions:
    """`current_model` is a baseline's prediction, which overlooks how well the product fits."""
    rng = np.random.default_rng([seed, 3])
    product, position = rng.integers(300, size=n_rows), rng.integers(1, 6, n_rows)
    appeal, price = np.random.default_rng(0).normal(size=(2, 300))[:, product]
    match = rng.normal(size=n_rows).round(1)
    visits = rng.poisson(2, n_rows)
    device = rng.choice(["Phone", "Desktop", "Tablet"], n_rows, p=[0.6, 0.3, 0.1])
    click = -1.9 + 0.9 * match + 0.3 * appeal - 0.3 * position + 0.1 * visits
    buying = -2.3 - 0.4 * price + 0.3 * appeal + 0.6 * np.log1p(visits) - 0.4 * (device == "Phone")
    table = pd.DataFrame(
        {
            "impression_id": np.arange(1, n_rows + 1),
            "product_id": [f"P{index:03d}" for index in product],
            "price": np.exp(3.5 + 0.6 * price).round(),
            "match_score": match,
            "position": position,
            "device": device,
            "visits_last_week": visits,
            "current_model": expit(buying + 0.55).round(3),
        }
    )
    return SimulatedImpressions.draw(rng, table, expit(click), expit(buying + 0.7 * match))
