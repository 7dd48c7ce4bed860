"""Families of simulated worlds with known truth. The seed draws the world's laws and its people."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from shadowprice.data.simulator import Simulated
from shadowprice.options.roles import ColumnRoles

Rng = np.random.Generator
N_NUMBERS = 18


@dataclass(frozen=True)
class People:
    """Standard normal traits, two categories, and a hidden ±1 trait that confounds the log.

    `place` holds two uniform numbers, from which a family may make categories of its own.
    """

    x: np.ndarray
    city: np.ndarray
    tier: np.ndarray
    hidden: np.ndarray
    place: np.ndarray


@dataclass(frozen=True)
class Laws:
    """True means (people × offers), the log's preferences, and how outcomes are drawn.

    `draw` takes each row's mean revenue, its offer and a generator, and returns revenue and cost.
    `columns` are further features, and `is_misled` marks the only people whose log is confounded.
    """

    revenue: np.ndarray
    cost: np.ndarray
    preference: np.ndarray
    hidden_effect: np.ndarray
    draw: Callable[[np.ndarray, np.ndarray, Rng], tuple[np.ndarray, np.ndarray]]
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    is_misled: np.ndarray | None = None


def smooth_function(people: People, rng: Rng, n_terms: int = 4) -> np.ndarray:
    """A few linear, bent and interacting terms, with variance near 1."""
    x = people.x[:, rng.permutation(N_NUMBERS)].T
    terms = [x[0], 1.5 * np.tanh(x[1]), 1.4 * np.sin(1.5 * x[2]), x[0].clip(-2, 2) * np.tanh(x[3])]
    terms += [np.abs(x[4]) * 1.6 - 1.3, x[5], rng.normal(size=3)[people.tier], x[6]]
    weights = rng.uniform(0.5, 1, n_terms) * rng.choice([-1, 1], n_terms)
    return weights @ np.array(terms[:n_terms]) / np.linalg.norm(weights)


def rule(people: People, rng: Rng) -> np.ndarray:
    """Two conditions joined by 'and', true for about a quarter of people."""
    first, second = people.x[:, rng.permutation(N_NUMBERS)[:2]].T * rng.choice([-1, 1], (2, 1))
    by_city = np.isin(people.city, rng.permutation(12)[:6])
    other = by_city if rng.random() < 0.35 else second > rng.uniform(-0.5, 0.5)
    return (first > rng.uniform(-0.5, 0.5)) & other


def fixed_prices(prices: np.ndarray, people: People) -> np.ndarray:
    return np.tile(prices, (len(people.x), 1))


def doses(people: People, rng: Rng) -> Laws:
    """Order counts under five depths of discount, paid on each order; mild confounding."""
    depth = np.linspace(0, 1, 5)
    habit, taste = smooth_function(people, rng, 8), smooth_function(people, rng)
    bend = 1 + 0.35 * np.tanh(smooth_function(people, rng, 2))
    lift = (0.4 + 0.35 * np.tanh(taste))[:, None] * depth ** (0.7 * bend[:, None])
    revenue = np.exp(-0.3 + 0.45 * habit[:, None] + lift)
    targeting = 0.8 * habit + 0.5 * smooth_function(people, rng) + 0.4 * people.hidden

    def draw(mean: np.ndarray, arm: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        orders = rng.poisson(mean)
        return orders, orders * depth[arm]

    return Laws(revenue, revenue * depth, np.outer(2 * targeting, depth), 0.2 * revenue, draw)


def segments(people: People, rng: Rng) -> Laws:
    """Yes/no revenue at fixed prices; the confounding is opposite in two segments."""
    prices = np.array([0, 1.0, 2.0, 3.5])
    habit, taste, other = (smooth_function(people, rng, n) for n in (8, 4, 3))
    lift = np.outer(0.5 + 0.45 * taste, [0, 0.6, 1, 1.3]) + np.outer(other, [0, 0.2, -0.1, 0.2])
    revenue = 0.75 * expit(-1 + 0.7 * habit[:, None] + lift)
    side = np.sign(people.x[:, rng.integers(N_NUMBERS)])
    targeting = 0.6 * smooth_function(people, rng) - 0.4 * habit + 0.8 * side * people.hidden

    def draw(mean: np.ndarray, arm: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        return (rng.random(len(arm)) < mean) * 1.0, prices[arm]

    preference = np.outer(targeting, [0, 0.8, 1.2, 1.6])
    return Laws(revenue, fixed_prices(prices, people), preference, 0.3 * revenue, draw)


def rules(people: People, rng: Rng) -> Laws:
    """Rare, heavy-tailed purchases; unordered offers that follow rules and harm some people."""
    face_value = np.array([0, 6.0, 8.0, 10.0])
    habit = 0.5 * smooth_function(people, rng, 3) + 0.7 * rule(people, rng)
    annoyed = rule(people, rng)
    lifts = [
        0.1 + 0.8 * rule(people, rng) + 0.5 * rule(people, rng) - 0.6 * annoyed for _ in range(3)
    ]
    purchase_rate = 0.75 * expit(-2.7 + habit[:, None] + np.c_[np.zeros(len(habit)), *lifts])
    basket = 50 * np.exp(0.3 * smooth_function(people, rng, 2))
    preference = 0.7 * np.c_[-habit, *(smooth_function(people, rng, 2) for _ in range(3))]
    preference += np.outer(0.4 * people.hidden, [0, 1, 1, 1])
    revenue = purchase_rate * basket[:, None]

    def draw(mean: np.ndarray, arm: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        bought = rng.random(len(arm)) < mean / basket
        amount = basket * rng.lognormal(-0.5, 1, len(arm))
        return bought * amount, bought * face_value[arm] + 0.2 * (arm > 0)

    cost = purchase_rate * face_value + 0.2 * (face_value > 0)
    return Laws(revenue, cost, preference, 0.25 * revenue, draw)


def narrow_log(people: People, rng: Rng) -> Laws:
    """Profit that can be negative, with additive effects; an unconfounded log of little overlap."""
    prices = np.array([0, 2.0, 5.0])
    habit, taste, other = (smooth_function(people, rng, n) for n in (8, 5, 3))
    gain = np.outer(2 + 2 * taste, [0, 1, 1.6]) + np.outer(other, [0, -0.7, 1.2])
    revenue = 4 + 9 * habit[:, None] + gain + np.outer(rule(people, rng), [0, 2, 3])
    score = 0.5 * taste + 0.5 * habit + 0.7 * smooth_function(people, rng, 2)

    def draw(mean: np.ndarray, arm: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        return mean + 15 * rng.standard_t(5, len(arm)), prices[arm]

    preference = np.outer(5 * score, [0, 1, 2]) + np.array([0, 0, -4])
    return Laws(revenue, fixed_prices(prices, people), preference, 0 * revenue, draw)


def personas(people: People, rng: Rng) -> Laws:
    """Overdispersed months of renewal by cluster of people; strong confounding that varies."""
    prices = np.array([0, 1.0, 1.5, 2.0, 3.0, 4.0])
    traits = people.x[:, rng.permutation(N_NUMBERS)[:5]]
    membership = softmax(1.5 * traits @ rng.normal(size=(5, 6)), axis=1)
    response = rng.normal(0.25, 0.4, (6, 6)) * np.sqrt(prices)
    habit = 0.3 * smooth_function(people, rng, 6) + membership @ rng.normal(0, 0.4, 6)
    revenue = 2 * np.exp(habit)[:, None] + membership @ response
    revenue = revenue.clip(0.05)
    confounding = people.hidden * (1 + 0.5 * np.tanh(smooth_function(people, rng, 2)))
    preference = membership @ rng.normal(size=(6, 6)) + np.outer(confounding, prices / 2.5)

    def draw(mean: np.ndarray, arm: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        return rng.poisson(mean * rng.gamma(4, 1 / 4, len(arm))), prices[arm]

    return Laws(revenue, fixed_prices(prices, people), preference, 0.35 * revenue, draw)


def misleading(people: People, rng: Rng) -> Laws:
    """Order counts. For half the people a hidden trait steers the log, one way or the other."""
    prices = np.array([0, 1.0, 2.0])
    habit, taste, other, steering = (smooth_function(people, rng, n) for n in (6, 4, 3, 2))
    lift = np.outer(0.3 + 0.2 * taste, [0, 1, 1.5]) + np.outer(other, [0, -0.08, 0.12])
    revenue = np.exp(0.35 * habit[:, None] + lift)
    is_misled = people.x[:, rng.integers(N_NUMBERS)] * rng.choice([-1, 1]) > 0
    hidden_pull = 1.5 * is_misled * np.tanh(1.5 * steering + 0.3) * people.hidden
    preference = np.outer(0.5 * smooth_function(people, rng) + hidden_pull, [0, 1, 1.3])

    def draw(mean: np.ndarray, arm: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        return rng.poisson(mean), prices[arm]

    costs = fixed_prices(prices, people)
    return Laws(revenue, costs, preference, 0.5 * revenue, draw, is_misled=is_misled)


def stores(people: People, rng: Rng) -> Laws:
    """Effects that differ between 300 stores, and between 60 trades whose codes are numbers."""
    prices = np.array([0, 1.0, 2.0])
    habit, taste = smooth_function(people, rng, 6), smooth_function(people, rng, 3)
    store, trade = (n * people.place[:, i] ** 1.5 for i, n in enumerate((300, 60)))
    store, trade = store.astype(int), trade.astype(int)
    by_store, by_trade = rng.normal(size=(2, 300))[:, store], rng.normal(size=(2, 60))[:, trade]
    gain = 2 + 0.8 * taste + 1.3 * by_store[0] + 0.9 * by_trade[0]
    level = 20 + 4 * habit + 2 * by_store[1] + by_trade[1]
    revenue = level[:, None] + np.outer(gain, [0, 1, 1.6])
    preference = np.outer(0.5 * habit + 0.3 * people.hidden, [0, 1, 1.5])
    columns = {
        "store": np.char.add("store ", store.astype(str)),
        "trade": rng.permutation(np.arange(1_000, 9_999))[trade],
    }

    def draw(mean: np.ndarray, arm: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        return mean + 6 * rng.normal(size=len(arm)), prices[arm]

    return Laws(revenue, fixed_prices(prices, people), preference, 0.1 * revenue, draw, columns)


FAMILIES = {family.__name__: family for family in (doses, segments, rules, narrow_log, personas)}
ALL_FAMILIES = FAMILIES | {family.__name__: family for family in (misleading, stores)}
ROLES = ColumnRoles(treatment="offer", control="offer 0", revenue="revenue", cost="cost")


def draw_people(
    family: str, seed: int, source: str, n_rows: int, sample: int = 0
) -> tuple[People, Laws, Rng]:
    rng = np.random.default_rng([seed, sample, ["experiment", "log", "audience"].index(source), 1])
    x = rng.normal(size=(n_rows, N_NUMBERS))
    x[:, 1::3] = 0.5 * x[:, 0::3] + 0.75**0.5 * x[:, 1::3]
    city, tier = (rng.integers(n, size=n_rows) for n in (12, 3))
    people = People(x, city, tier, rng.choice([-1, 1], n_rows), rng.spawn(1)[0].random((n_rows, 2)))
    laws_rng = np.random.default_rng([seed, list(ALL_FAMILIES).index(family)])
    return people, ALL_FAMILIES[family](people, laws_rng), rng


def draw_world(family: str, seed: int, source: str, n_rows: int, sample: int = 0) -> Simulated:
    """One table of a world: its `experiment`, `log` or `audience`. `sample` redraws the people."""
    people, laws, rng = draw_people(family, seed, source, n_rows, sample)
    x = people.x
    # Half of the traits are recorded on a skewed scale, as amounts and counts are.
    recorded = np.c_[x[:, : N_NUMBERS // 2], 20 * np.exp(x[:, N_NUMBERS // 2 :])].round(3)
    table = pd.DataFrame(recorded).add_prefix("x").assign(**laws.columns)
    table["city"] = np.array([f"city {index}" for index in range(12)])[people.city]
    table["tier"] = np.array(["bronze", "silver", "gold"])[people.tier]
    if source != "audience":
        preference = laws.preference if source == "log" else np.zeros_like(laws.preference)
        propensities = softmax(preference, axis=1)
        arm = (propensities.cumsum(1)[:, :-1] < rng.random((n_rows, 1))).sum(1)
        means = laws.revenue + laws.hidden_effect * people.hidden[:, None]
        table["offer"] = np.array([f"offer {index}" for index in range(propensities.shape[1])])[arm]
        table["revenue"], table["cost"] = laws.draw(means[np.arange(n_rows), arm], arm, rng)
    return Simulated(table, laws.revenue, laws.cost)
