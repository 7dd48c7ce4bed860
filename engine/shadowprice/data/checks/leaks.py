"""Signs that a column was recorded after the decision that it would be used to make."""

import numpy as np

from shadowprice.data.encoding import MAX_LEVELS, Kind

_BINS = 8


def groups_of(kind: Kind, values: np.ndarray) -> np.ndarray:
    return values.clip(max=MAX_LEVELS) if kind in ("text", "id") else _bins(values)


def _bins(values: np.ndarray) -> np.ndarray:
    """Quantile bins, with one of its own for a common value such as 0 and one for blanks."""
    edges = np.unique(np.nanquantile(values, np.arange(1, _BINS) / _BINS, method="nearest"))
    is_common = [(values == edge).mean() > 1 / _BINS for edge in edges]
    bins = edges.searchsorted(values) + edges[is_common].searchsorted(values, "right")
    return np.where(np.isnan(values), 2 * _BINS, bins)


def nearly_determines(
    values: np.ndarray, groups: np.ndarray, outcome: np.ndarray, follows_offers: bool = False
) -> bool:
    if np.ptp(outcome) == 0:
        return False
    if explained_share(values, groups, outcome) > 0.98:
        return True
    is_earlier, is_later = funnel_steps(groups, outcome)
    # A purchase implies a visit. But so would being a member, if only members can buy, so an
    # earlier step of the funnel must also move with the offers.
    return is_later or (is_earlier and follows_offers)


def explained_share(values: np.ndarray, groups: np.ndarray, outcome: np.ndarray) -> float:
    """Of the outcome's variance, by a straight line or by the groups' means."""
    group_means = np.bincount(groups, outcome) / np.bincount(groups).clip(1)
    guesses = [x for x in (np.nan_to_num(values), group_means[groups]) if np.ptp(x) > 0]
    return max((np.corrcoef(guess, outcome)[0, 1] ** 2 for guess in guesses), default=0.0)


def funnel_steps(groups: np.ndarray, outcome: np.ndarray) -> tuple[bool, bool]:
    """Whether the outcome implies an unusual value, as a sale does a visit; and the reverse."""
    happened = outcome != 0
    is_marked = groups != np.bincount(groups).argmax()
    both = (happened & is_marked).sum()
    is_enough = both >= 15 or max(is_marked.mean(), happened.mean()) ** both < 1e-6
    is_earlier = is_enough and both >= 0.99 * happened.sum()
    is_later = is_enough and both >= 0.99 * is_marked.sum()
    if is_earlier and is_later:
        return True, True
    return bool(is_earlier and is_marked.mean() < 0.5), bool(is_later and happened.mean() < 0.25)


def follows(groups: np.ndarray, happened: np.ndarray, purity: float = 0.85) -> bool:
    """Whether a column is unusual almost only after an event, as a cart is after a click."""
    is_marked = groups != np.bincount(groups).argmax()
    if is_marked.sum() < 15:
        return False
    misses, usual_misses = (1 - happened[rows].mean() for rows in (is_marked, ~is_marked))
    return bool(misses <= 1 - purity and misses < 0.2 * usual_misses)
