"""Simulated outcomes on real people's features. The seed picks the people, laws and noise."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks.public_data import covariates
from shadowprice.data.simulator import Simulated

Rng = np.random.Generator
Term = Callable[[np.ndarray, np.ndarray, np.ndarray, Rng], np.ndarray]

_PEOPLE = ("insurance", "charity", "insurance", "hillstrom", "charity")
_AUDIENCE_ROWS = 6_000


def _step(x: np.ndarray, rng: Rng) -> np.ndarray:
    is_above = x > np.quantile(x, rng.uniform(0.25, 0.75))
    is_above = is_above if is_above.any() else x > x.min()
    return 1.0 * (is_above if rng.random() < 0.5 else ~is_above)


# Each makes one term from three features. `kinks` is kept out of tuning.
SURFACES: dict[str, tuple[Term, ...]] = {
    "steps": (
        lambda x, y, z, rng: _step(x, rng),
        lambda x, y, z, rng: _step(x, rng) * _step(y, rng),
    ),
    "interactions": (
        lambda x, y, z, rng: x * _step(y, rng),
        lambda x, y, z, rng: x * y,
        lambda x, y, z, rng: _step(x, rng) * _step(y, rng) * _step(z, rng),
        lambda x, y, z, rng: x,
    ),
    "polynomials": (
        lambda x, y, z, rng: x,
        lambda x, y, z, rng: (x - rng.normal()) ** 2,
        lambda x, y, z, rng: np.exp(0.4 * (x + y)),
        lambda x, y, z, rng: x**3 - 2 * x,
    ),
    "kinks": (
        lambda x, y, z, rng: np.maximum(x, y),
        lambda x, y, z, rng: np.abs(x - rng.normal(0, 0.5)),
        lambda x, y, z, rng: np.where(_step(x, rng), y, -z),
        lambda x, y, z, rng: _step(x + y, rng),
    ),
}


def _traits(people: pd.DataFrame, rng: Rng) -> np.ndarray:
    """Standardised and clipped, with a random value for each level of a category."""
    traits = []
    for _, column in people.items():
        if not pd.api.types.is_numeric_dtype(column):
            column = pd.Series(rng.normal(size=column.nunique())[column.factorize()[0]])
        column = column.astype(float).mask(column == -999)
        column = column.fillna(column.median()).clip(*column.quantile([0.02, 0.98]))
        if column.value_counts(normalize=True).iloc[0] < 0.8:
            traits.append(((column - column.mean()) / column.std()).clip(-3, 3))
    return np.array(traits)


def _function(family: str, traits: np.ndarray, n_terms: int, rng: Rng) -> np.ndarray:
    terms = SURFACES[family]
    total = np.zeros(traits.shape[1])
    for place in range(n_terms):
        term = terms[place % len(terms)](*traits[rng.permutation(len(traits))[:3]], rng)
        total += rng.uniform(0.4, 1) * rng.choice([-1, 1]) * term / (term.std() or 1)
    return (total - total.mean()) / total.std()


def draw_surface(
    family: str, seed: int, n_logged: int
) -> tuple[pd.DataFrame, pd.DataFrame, Simulated]:
    """The experiment, the log and the audience, who share no person.

    Even seeds have low noise, and odd ones high. Every fourth has a yes/no outcome, and every
    third has two offers. People recur in the log, whose offers followed a hidden trait too.
    """
    rng = np.random.default_rng([seed, list(SURFACES).index(family), 2])
    people = covariates(_PEOPLE[seed % len(_PEOPLE)])
    traits, n_offers = _traits(people, rng), 1 + (seed % 3 == 0)
    traits = traits[rng.permutation(len(traits))[:16]]
    level = _function(family, traits, 8, rng)
    taste = _function(family, traits, rng.integers(3, 7), rng)
    other = _function(family, traits, 2, rng)
    effects = np.c_[0 * taste, 0.5 + 0.5 * taste, 0.8 + 0.6 * taste + 0.4 * other]
    means = level[:, None] + effects[:, : n_offers + 1]
    is_yes_no = seed % 4 == 3
    means = expit(means - 1.5) if is_yes_no else 10 + means
    noise = rng.uniform(1.2, 2.5) if seed % 2 else rng.uniform(0.2, 0.7)
    prices, targeting = np.array([0, 1, 1.7])[: n_offers + 1], _function(family, traits, 3, rng)

    def observed(rows: np.ndarray, is_log: bool) -> pd.DataFrame:
        hidden = rng.choice([-1, 1], len(rows))
        preference = is_log * np.outer(0.5 * (targeting + level)[rows] + 0.5 * hidden, prices)
        arm = (softmax(preference, axis=1).cumsum(1)[:, :-1] < rng.random((len(rows), 1))).sum(1)
        mean = means[rows, arm]
        if is_yes_no:
            revenue = 1.0 * (rng.random(len(rows)) < mean + 0.5 * hidden * mean * (1 - mean))
        else:
            revenue = mean + noise * (0.5 * hidden + 0.75**0.5 * rng.normal(size=len(rows)))
        offer = np.char.add("offer ", arm.astype(str))
        return people.iloc[rows].assign(offer=offer, revenue=revenue, cost=prices[arm])

    sizes = np.cumsum([_AUDIENCE_ROWS, rng.integers(4_000, 9_000)])
    audience, experiment, rest = np.split(rng.permutation(len(people)), sizes)
    truth = Simulated(people.iloc[audience], means[audience], np.tile(prices, (len(audience), 1)))
    return observed(experiment, False), observed(rng.choice(rest, n_logged), True), truth
