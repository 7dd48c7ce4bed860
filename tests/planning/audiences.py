"""Audiences for the toy experiment, and what an offer truly adds for them."""

import numpy as np
import pandas as pd

from tests.helpers import toy

DOSE = {"none": 0, "small": 1, "big": 1.5}


def audience(n, seed):
    people = toy(n, seed)[["x", "z", "city"]]
    good, bad = (np.where(sign * people["x"] > 0.3, "small", "none") for sign in (1, -1))
    return people.assign(customer_id=[f"={seed}-{i}" for i in range(n)], good=good, bad=bad)


def gain(offers, people):
    return pd.Series(offers).map(DOSE) * (2 + 2 * people["x"])
