import numpy as np
import pandas as pd

from shadowprice.data.io.reading import read_table
from shadowprice.data.preparation import prepare_study
from shadowprice.options.roles import ColumnRoles

SHOP = {
    "treatment": "offer",
    "control": "No offer",
    "revenue": "revenue",
    "cost": "cost",
    "id": "customer_id",
    "time": "send_date",
}
TOY = {"treatment": "offer", "control": "none", "revenue": "sales"}
TOY_PRICES = {"small": 2, "big": 5}


def toy(n=1_500, seed=0, shares=(1 / 3, 1 / 3, 1 / 3), gain=lambda x: 2 + 2 * x):
    """An experiment in which 'small' adds gain(x) to sales, and 'big' half as much again."""
    rng = np.random.default_rng(seed)
    arm, x, z = rng.choice(3, n, p=shares), rng.normal(size=n), rng.normal(size=n)
    sales = 10 + z + np.array([0, 1, 1.5])[arm] * gain(x) + rng.normal(0, 2, n)
    return pd.DataFrame(
        {
            "x": x.round(4),
            "z": z.round(4),
            "city": rng.choice(["Köln", "Bonn", "Ulm"], n),
            "offer": np.array(["none", "small", "big"])[arm],
            "sales": sales.round(2),
        }
    )


def study_of(experiment, log=None, **roles):
    if "cost" not in roles:
        roles.setdefault("arm_cost", TOY_PRICES)
    log = None if log is None else read_table(log)
    return prepare_study(read_table(experiment), log, ColumnRoles(**TOY | roles))


def said(notices):
    return " ".join(notice.text for notice in notices)


def feature_names(study):
    return [feature.name for feature in study.encoder.features]


def contains(interval, value):
    return interval.low <= value <= interval.high


def is_near(interval, value):
    """Within twice the 95% margin, which one draw misses about once in 10,000 times."""
    return abs(value - interval.estimate) <= interval.high - interval.low
