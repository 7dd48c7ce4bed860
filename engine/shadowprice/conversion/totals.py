"""Running totals, such as lifetime orders or spend, that include the conversion itself.

A conversion lifts such a total off its floor. So nobody on the floor has converted, and the rate
jumps just above it. Under an honest history, the rate would only fall as the total falls.
"""

import re

import numpy as np
from scipy.special import chdtrc

from shadowprice.data.checks.leaks import groups_of
from shadowprice.names import words_of

_PURCHASES = r"lifetime|c?ltv|clv|spen[dt]|revenue|(order|purchase|buy|conver|booking|transact).*"
_EARLIER = r"prior|prev.*|before|earlier|past"
# The conversions that the floor must lack, with and without a name that speaks of purchases.
_MISSING_IF_NAMED, _MISSING = 6, 25
_SIGNIFICANCE = 0.01


def includes_conversion(column: str, values: np.ndarray, converted: np.ndarray) -> bool:
    """Among clicks. A blank counts as the floor."""
    if np.isnan(values).all():
        return False
    values = np.nan_to_num(values, nan=np.nanmin(values) - 1)
    is_above = values >= values[converted].min()
    if not (n_below := int((~is_above).sum())):
        return False
    values, converted = values[is_above], converted[is_above]
    is_near = values <= np.sort(values)[:n_below][-1]
    missing = min(n_below, is_near.sum()) * converted[is_near].mean()
    if _names_purchases(column):
        return bool(missing >= _MISSING_IF_NAMED)
    return bool(missing >= _MISSING) and _is_moved(values, converted)


def _names_purchases(column: str) -> bool:
    words = words_of(column)
    is_earlier = any(re.fullmatch(_EARLIER, word) for word in words)
    return not is_earlier and any(re.fullmatch(_PURCHASES, word) for word in words)


def _is_moved(values: np.ndarray, converted: np.ndarray) -> bool:
    """Nobody buys what is out of stock either, but above that floor buyers are like the others."""
    groups = np.unique(groups_of("number", values), return_inverse=True)[1]
    expected = np.bincount(groups) * converted.mean()
    statistic = ((np.bincount(groups, converted) - expected) ** 2 / expected).sum()
    return bool(
        chdtrc(len(expected) - 1, statistic / max(1 - converted.mean(), 1e-9)) < _SIGNIFICANCE
    )
