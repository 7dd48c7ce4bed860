"""A simulated shop with one voucher, which costs 1. These tests use only what the manual shows."""

import numpy as np
import pandas as pd

ROLES = {"treatment": "offer", "control": "none", "revenue": "sales", "arm_cost": {"voucher": 1}}


def customers(n=600, seed=101):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=n).round(3),
            "income": rng.lognormal(7, 0.6, n).round(2),
            "region": rng.choice(["EU", "NA", "APAC"], n),
        }
    )


def with_ids(people, key="customer_id"):
    return people.assign(**{key: [f"C{n:05d}" for n in range(len(people))]})


def with_outcomes(people, effect=None, seed=0):
    """By default the voucher adds more where x and income are high."""
    rng = np.random.default_rng(seed)
    is_offered = rng.random(len(people)) < 0.5
    if effect is None:
        effect = 4 + 2 * people["x"] + np.log(people["income"]) - 7
    sales = 20 + is_offered * effect + rng.normal(0, 1, len(people))
    return people.assign(offer=np.where(is_offered, "voucher", "none"), sales=sales.round(2))


def offered(plan):
    return plan.table["treatment"] == "voucher"


def said(notices):
    return " ".join(notice.text for notice in notices)
