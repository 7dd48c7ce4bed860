"""A simulated experiment whose true effects are known, with a user's own scores."""

import numpy as np
import pandas as pd

ROLES = {"treatment": "offer", "control": "none", "revenue": "sales"}
PRICES = {"small": 1, "big": 3}
LABELS = ["none", "big", "small"]


def effects(x, z):
    return np.c_[0 * x, 2 + 2 * x + z, 1 + x]


def scored(n=4_000, seed=0, strength=1.0, noise=0.5):
    """`strength` scales the true effects, and not the scores."""
    rng = np.random.default_rng(seed)
    x, z, w = rng.normal(size=(3, n))
    arm, effect = rng.integers(3, size=n), effects(x, z)
    scores = effect + noise * rng.normal(size=(n, 3))
    return pd.DataFrame(
        {
            "id": 10**6 * seed + np.arange(n),
            "x": x,
            "z": z,
            "w": w,
            "offer": np.array(LABELS)[arm],
            "sales": 20 + 2 * w + strength * effect[range(n), arm] + rng.normal(0, 2, n),
            "uplift_big": scores[:, 1],
            "uplift_small": scores[:, 2],
        }
    )


def unscored(*arguments, **keywords):
    return scored(*arguments, **keywords).drop(columns=["uplift_big", "uplift_small"])


def true_gain(people, plan):
    arm = [*map(LABELS.index, plan.table["treatment"])]
    return effects(people["x"], people["z"])[range(len(arm)), arm].sum()


def alarms(result):
    return " ".join(x.text for x in result.notices if x.level == "alarm")
