"""Simulated impressions with known rates. In each family, x0 and x1 drive both clicks and sales."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from shadowprice.conversion.simulator import SimulatedImpressions

FAMILIES = ("smooth", "rules", "ids", "waves")
CLICK_RATE = 0.08


def draw_impressions(
    family: str, seed: int, n_rows: int, n_numbers: int = 10
) -> SimulatedImpressions:
    rng = np.random.default_rng([seed, FAMILIES.index(family), 5])
    x = rng.normal(size=(n_numbers, n_rows))
    size = rng.uniform(0.7, 1.3, 4)
    position, segment = rng.integers(5, size=n_rows), rng.integers(4, size=n_rows)
    table = pd.DataFrame({f"x{i}": values.round(3) for i, values in enumerate(x)})
    table = table.assign(position=position, segment=np.array(list("ABCD"))[segment])
    shared = (x[0] + x[1]) / 2**0.5
    click = shared + 0.5 * x[2] - 0.3 * position
    terms = [0.8 * shared, 0.6 * x[3]]
    if family == "smooth":
        terms += [0.5 * np.tanh(x[4] * x[5]), 0.2 * (segment - 1.5)]
    elif family == "rules":
        click += 0.8 * (x[6] > 0.5) - 0.5 * (segment == 2)
        terms[1] = 0.9 * (x[3] > 0.3) - 0.4
        terms += [0.9 * (x[4] > 0) * (x[5] < -0.2), -0.8 * (segment == 1) * (x[2] > 0)]
    elif family == "ids":
        item = (3_000 * rng.random(n_rows) ** 2).astype(int)
        appeal, quality = rng.normal(size=(2, 3_000))[:, item]
        table["item_id"] = item
        click += 0.4 * appeal
        terms += [0.25 * appeal + 0.3 * quality, 0.3 * (x[4] ** 2 - 1).clip(max=3)]
    else:
        click += 0.4 * np.sin(2 * x[3]) + 0.3 * x[4] * x[5]
        terms[1] = 0.7 * np.sin(1.5 * x[3])
        terms += [0.4 * x[2] * x[6], 0.6 * np.abs(x[7]) - 0.5]
    level = brentq(lambda level: expit(click[:50_000] + level).mean() - CLICK_RATE, -10, 10)
    return SimulatedImpressions.draw(rng, table, expit(click + level), expit(size @ terms - 2))
