"""A simulated shop with known truth: an experiment, a confounded log and an audience."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from shadowprice.options.roles import ColumnRoles

OFFERS = ("No offer", "Free shipping", "10% off", "20% off")
ROLES = ColumnRoles(
    treatment="offer",
    control=OFFERS[0],
    revenue="revenue",
    cost="cost",
    id="customer_id",
    time="send_date",
)

_MAILING = np.array([0, 0.15, 0.15, 0.15])
_SHIPPING = np.array([0, 4.0, 0, 0])
_DISCOUNT = np.array([0, 0, 0.1, 0.2])
_START = {"log": "2025-09-01", "experiment": "2026-03-02", "audience": "2026-04-06"}
_DAYS = {"log": 180, "experiment": 14, "audience": 1}


@dataclass(frozen=True)
class Simulated:
    """A table, and each row's true expected revenue and cost under every offer."""

    table: pd.DataFrame
    revenue: np.ndarray
    cost: np.ndarray


def simulate(
    source: Literal["experiment", "log", "audience"],
    n_rows: int,
    seed: int = 0,
    confounding: float = 0.5,
    steering: float = 0,
) -> Simulated:
    """Draw customers. Each source has its own people, even with the same seed.

    The log's offers followed the features, and also an intent to buy that the table does not
    record; `confounding` is how strongly. With `steering`, staff gave regular customers offers by
    that intent: to the keen if their baskets were small, and otherwise to the hesitant.
    """
    stream = list(_START).index(source)
    rng = np.random.default_rng([seed, stream])
    people = _draw_people(rng, n_rows)
    people.insert(0, "customer_id", [f"C{stream}{index:07d}" for index in range(n_rows)])
    sent = np.datetime64(_START[source]) + rng.integers(_DAYS[source], size=n_rows)
    people.insert(1, "send_date", sent.astype(str))
    purchase_rate, basket = _buying(people)
    unit_cost = _SHIPPING + _DISCOUNT * basket[:, None]
    truth = purchase_rate * basket[:, None], _MAILING + purchase_rate * unit_cost
    if source == "audience":
        return Simulated(people, *truth)

    intent = rng.choice([-1, 1], n_rows)
    preference = np.zeros((n_rows, len(OFFERS)))
    if source == "log":
        lapsed = np.log(people["days_since_order"].to_numpy() / 60)
        loyal = np.log1p(people["orders_last_year"].to_numpy()) - 1
        preference[:, 0] = 0.8
        preference += np.outer(0.5 * lapsed, [0, 0, 1, 2]) + np.outer(0.7 * loyal, [0, 1, 1, 0])
        preference += np.outer(confounding * intent, [0, 0.5, 1, 1])
        is_regular = people["orders_last_year"].to_numpy() > 2
        side = np.where(people["average_basket"] < 50, 1, -1)
        preference += np.outer(steering * is_regular * side * intent, [0, 1, 1, 1])
    arm = (softmax(preference, axis=1).cumsum(1) < rng.random((n_rows, 1))).sum(1)
    bought = rng.random(n_rows) < purchase_rate[np.arange(n_rows), arm] * (1 + 0.3 * intent)
    revenue = bought * basket * rng.gamma(9, 1 / 9, n_rows)
    cost = _MAILING[arm] + bought * _SHIPPING[arm] + _DISCOUNT[arm] * revenue
    table = people.assign(offer=np.array(OFFERS)[arm], revenue=revenue.round(2), cost=cost.round(2))
    return Simulated(table, *truth)


def _draw_people(rng: np.random.Generator, n: int) -> pd.DataFrame:
    activity = rng.normal(size=n)
    age = rng.normal(42, 13, n).clip(18, 85).round()
    return pd.DataFrame(
        {
            "age": pd.array(np.where(rng.random(n) < 0.06, np.nan, age), dtype="Int64"),
            "region": rng.choice(["City", "Suburb", "Town", "Rural"], n, p=[0.35, 0.3, 0.2, 0.15]),
            "channel": rng.choice(["App", "Web", "Store"], n, p=[0.35, 0.45, 0.2]),
            "is_member": rng.random(n) < expit(activity - 0.8),
            "months_as_customer": rng.gamma(2, 14, n).astype(int) + 1,
            "days_since_order": np.exp(rng.normal(4 - 0.4 * activity, 0.7)).astype(int) + 1,
            "orders_last_year": rng.poisson(np.exp(0.9 + 0.5 * activity)),
            "average_basket": np.exp(rng.normal(3.9, 0.4, n)).round(2),
            "share_bought_on_sale": rng.beta(1.3, 2.2, n).round(2),
            "emails_opened": rng.binomial(12, expit(0.5 * activity + rng.normal(-0.7, 0.8, n))),
        }
    )


def _buying(people: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each person's probability of buying under each offer, and their expected basket."""
    column = {name: values.to_numpy() for name, values in people.items()}
    basket = column["average_basket"]
    lapsed = np.log(column["days_since_order"] / 60)
    habit = -1.5 + 0.5 * np.log1p(column["orders_last_year"]) - 0.35 * lapsed
    habit += 0.4 * column["is_member"] - 0.4
    reach = 0.5 + column["emails_opened"] / 8
    bargain = 3.0 * column["share_bought_on_sale"] - 0.3 + 0.4 * np.tanh(lapsed)
    delivery = 0.2 + 1.3 * (column["region"] == "Rural") + 0.7 * (basket < 45)
    delivery = delivery * ~column["is_member"] * (column["channel"] != "Store")
    lift = reach[:, None] * np.c_[np.zeros(len(people)), delivery, 0.7 * bargain, 1.2 * bargain]
    return 0.75 * expit(habit[:, None] + lift), basket
