"""Four simulated campaigns on the same customers, and the best that any programme could do."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

import shadowprice

NAMES = ("winback", "upsell", "loyalty", "app")
VALUES = (3, 1, 2, 1.5)
PRICES = {"small": 1.0, "big": 2.5}
FEATURES = [f"x{n}" for n in range(6)]


def customers(n: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([seed, 0])
    table = pd.DataFrame(rng.standard_normal((n, 6), np.float32), columns=FEATURES)
    return table.assign(id=rng.permutation(n), opted_out=rng.random(n) < 0.1)


def effects(people: pd.DataFrame, campaign: int) -> np.ndarray:
    """Of the small offer and the big one. All campaigns want some of the same people."""
    keen = np.exp(0.4 * people["x0"] + 0.4 * people[f"x{campaign + 1}"]).to_numpy(float)
    return np.outer(keen, [1, 1.7]) * (2.4, 1.4, 2, 1.2)[campaign] / VALUES[campaign]


def train_runs(
    folder: Path, n_rows: int, seed: int, n_campaigns: int = 4, **options: object
) -> None:
    for campaign, name in enumerate(NAMES[:n_campaigns]):
        rows, rng = (
            customers(n_rows, seed + campaign + 1),
            np.random.default_rng([seed, campaign, 1]),
        )
        arm = rng.integers(3, size=n_rows)
        gain = np.c_[np.zeros(n_rows), effects(rows, campaign)][np.arange(n_rows), arm]
        rows["offer"] = np.array(["none", *PRICES])[arm]
        rows[f"{name}_sales"] = rows["x5"] + gain + rng.normal(10, 2, n_rows)
        roles = {"treatment": "offer", "control": "none", "revenue": f"{name}_sales"}
        saved = {"out": folder / name, "overwrite": True}
        shadowprice.train(rows, **roles, features=FEATURES, arm_cost=PRICES, **saved, **options)


def write_programme(path: Path, head: str, extras: tuple[str, ...] = ("",) * 4) -> Path:
    tables = (
        f'[[campaign]]\nname = "{name}"\nrun = "{name}"\nvalue = {value}\n{extra}'
        for name, value, extra in zip(NAMES, VALUES, extras, strict=False)
    )
    path.write_text("\n".join([head, *tables]), encoding="utf-8")
    return path


def true_gains(people: pd.DataFrame, listed: pd.DataFrame) -> np.ndarray:
    """Of each row of a list, in its campaign's own outcome."""
    rows = pd.Index(people["id"]).get_indexer(listed["id"])
    every = np.stack([effects(people, campaign) for campaign in range(len(NAMES))])
    campaign = pd.Index(NAMES).get_indexer(listed["campaign"])
    return every[campaign, rows, (listed["treatment"] == "big").to_numpy(int)]


def predicted_worth(folder: Path, people: pd.DataFrame, n_campaigns: int = 4) -> np.ndarray:
    """People × campaigns × offers, in money."""
    worths = []
    for name, value in zip(NAMES[:n_campaigns], VALUES, strict=False):
        scores = shadowprice.predict(folder / name, people)
        levels = scores[[f"revenue_{x}" for x in ("none", *PRICES)]].to_numpy(float)
        worths.append(value * (levels[:, 1:] - levels[:, :1]))
    return np.stack(worths, 1)


def worth_of(listed: pd.DataFrame, people: pd.DataFrame, worth: np.ndarray) -> float:
    rows = pd.Index(people["id"]).get_indexer(listed["id"])
    campaign = pd.Index(NAMES).get_indexer(listed["campaign"])
    return float(worth[rows, campaign, (listed["treatment"] == "big").to_numpy(int)].sum())


def highs_bound(
    worth: np.ndarray, budget: float, room: np.ndarray, spans: dict[int, tuple[float, float]]
) -> float:
    """`spans` hold some campaigns' floors and ceilings. A worth of −∞ bars an offer."""
    n, n_campaigns, _ = worth.shape
    cost = np.broadcast_to([*PRICES.values()], worth.shape)
    own = [(cost * (np.arange(n_campaigns) == x)[:, None]).ravel() for x in spans]
    limits = sparse.vstack(
        [
            sparse.kron(sparse.eye(n * n_campaigns), np.ones((1, 2))),
            sparse.kron(sparse.eye(n), np.ones((1, 2 * n_campaigns))),
            sparse.csr_array(np.array([cost.ravel(), *own, *(-x for x in own)])),
        ]
    )
    floors, ceilings = np.reshape([*spans.values()], (-1, 2)).T
    bounds = np.r_[np.ones(n * n_campaigns), room, budget, ceilings, -floors]
    is_open = np.isfinite(worth.ravel())
    gains = np.where(is_open, worth.ravel(), 0)
    return -linprog(-gains, limits, bounds, bounds=np.c_[0 * is_open, is_open]).fun
