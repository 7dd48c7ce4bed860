"""A simulated shop that shows one of its products on each request, with known click rates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from shadowprice.options.offline_eval import RequestRoles

ROLES = RequestRoles(logged="live", reward="click", request="request_id", policy="policy")
N_PRODUCTS = 40


@dataclass(frozen=True)
class Ranker:
    """Draws a product by a softmax with these weights. It shows no new ones unless `new` is set."""

    fit: float = 0.0
    cheap: float = 0.0
    new: float = -np.inf


RANKERS = {
    "live": Ranker(fit=0.2, cheap=0.3),
    "better fit": Ranker(fit=0.7, cheap=0.3),
    "cheapest first": Ranker(fit=0.1, cheap=0.8),
}


@dataclass(frozen=True)
class SimulatedRequests:
    """A long table, and each policy's true value."""

    table: pd.DataFrame
    values: dict[str, float]


def simulate_requests(
    n_requests: int, seed: int = 0, rankers: Mapping[str, Ranker] = RANKERS, level: float = -2.2
) -> SimulatedRequests:
    """The first ranker is live. `propensity` is its probability of each row's product."""
    rng = np.random.default_rng([seed, 4])
    style, price = rng.normal(size=(2, N_PRODUCTS)).round(2)
    is_new = np.arange(N_PRODUCTS) % 5 == 0
    taste = rng.normal(size=n_requests).round(1)
    is_member = rng.random(n_requests) < 0.3
    fit = np.tanh(np.outer(taste, style)) * 1.5
    rate = expit(level + 0.6 * fit - 0.1 * price + 0.4 * is_member[:, None] + 0.5 * is_new)
    probabilities = [
        softmax(x.fit * fit - x.cheap * price + np.where(is_new, x.new, 0), axis=1)
        for x in rankers.values()
    ]
    parts: list[pd.DataFrame] = []
    requests = np.arange(n_requests)
    for name, probability in zip(rankers, probabilities, strict=True):
        shown = (
            (probability.cumsum(1) < rng.random((n_requests, 1))).sum(1).clip(max=N_PRODUCTS - 1)
        )
        is_live = not parts
        click = rng.random(n_requests) < rate[requests, shown]
        columns = {
            "request_id": requests + 1,
            "policy": name,
            "taste": taste,
            "is_member": is_member,
            "style": style[shown],
            "price": np.exp(3.5 + 0.5 * price[shown]).round(2),
            "is_new": is_new[shown],
            "propensity": probabilities[0][requests, shown],
            "click": click.astype(float) if is_live else np.nan,
        }
        parts.append(pd.DataFrame(columns))
    values = {
        x: float((p * rate).sum(1).mean()) for x, p in zip(rankers, probabilities, strict=True)
    }
    return SimulatedRequests(pd.concat(parts, ignore_index=True), values)
