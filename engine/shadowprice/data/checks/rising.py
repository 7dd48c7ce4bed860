"""Whether the experiment contradicts a response that is required to rise."""

import numpy as np

from shadowprice.data.dataset import Study
from shadowprice.data.notices import Notice

_CLEAR_Z = 3.5


def check_rising(study: Study) -> list[Notice]:
    if not study.roles.rising:
        return []
    rows, weight = study.experiment, 1 / study.probability
    amounts = np.array([offer.amount for offer in study.offers])[rows.arm]
    amount, gain = (x - np.average(x, weights=weight) for x in (amounts, rows.revenue))
    slopes = np.bincount(rows.person, weight * amount * gain)
    if slopes.sum() >= -_CLEAR_Z * np.linalg.norm(slopes):
        return []
    text = (
        f"Larger amounts in '{study.roles.treatment}' clearly do worse, so --rising flattens the "
        "response. If these are discounts, write them as positive amounts."
    )
    return [Notice("warning", text)]
