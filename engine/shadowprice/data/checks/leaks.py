"""Signs that a column was recorded after the decision that it would be used to make."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from shadowprice.data.checks.assignment import SIGNIFICANCE
from shadowprice.data.encoding import MAX_LEVELS, Kind

_BINS = 8


@dataclass(frozen=True)
class Outcomes:
    """What happened to each experiment row; `first_rows` picks one row for each person."""

    arm: np.ndarray
    probability: np.ndarray
    revenue: np.ndarray
    cost: np.ndarray
    first_rows: np.ndarray

    def why_leaked(self, kind: Kind, values: np.ndarray, n_tests: int) -> str | None:
        groups = groups_of(kind, values)
        rows = self.first_rows
        p_value = _arm_p_value(groups[rows], self.arm[rows], self.probability[rows])
        doubt = "it seems to be recorded after the offer, since it"
        for name, outcome in (("revenue", self.revenue), ("cost", self.cost)):
            if nearly_determines(values, groups, outcome, follows_offers=p_value < 0.01):
                return f"{doubt} nearly determines {name}"
        if p_value < SIGNIFICANCE / n_tests:
            return (
                f"{doubt} predicts which offer people got (if the experiment was stratified by "
                "it, give the probabilities with --propensity)"
            )
        return None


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
    sizes = np.bincount(groups)
    group_means = np.bincount(groups, outcome) / sizes.clip(1)
    for guess in (np.nan_to_num(values), group_means[groups]):
        if np.ptp(guess) > 0 and np.corrcoef(guess, outcome)[0, 1] ** 2 > 0.98:
            return True
    happened = outcome != 0
    is_marked = groups != sizes.argmax()
    both = (happened & is_marked).sum()
    is_later_step = both >= max(15, 0.99 * is_marked.sum())
    is_earlier_step = both >= max(15, 0.99 * happened.sum())
    # A purchase implies a visit. But so would being a member, if only members can buy, so an
    # earlier step of the funnel must also move with the offers.
    if is_later_step:
        return bool(is_earlier_step or happened.mean() < 0.25)
    return bool(is_earlier_step and follows_offers and is_marked.mean() < 0.5)


def follows(groups: np.ndarray, happened: np.ndarray, purity: float = 0.85) -> bool:
    """Whether a column is unusual almost only after an event, as a cart is after a click."""
    is_marked = groups != np.bincount(groups).argmax()
    if is_marked.sum() < 15:
        return False
    misses, usual_misses = (1 - happened[rows].mean() for rows in (is_marked, ~is_marked))
    return bool(misses <= 1 - purity and misses < 0.2 * usual_misses)


def _arm_p_value(groups: np.ndarray, arm: np.ndarray, probability: np.ndarray) -> float:
    """Pearson's test of groups against arms, on rows weighted by 1 / probability."""
    n_arms = arm.max() + 1
    # The test needs a few expected rows in every cell, so small groups are pooled.
    enough = 5 * len(arm) / np.bincount(arm).min()
    groups = np.where(np.bincount(groups)[groups] < enough, groups.max() + 1, groups)
    cells = groups * n_arms + arm
    n_cells = (groups.max() + 1) * n_arms
    sizes = np.bincount(groups)[:, None]
    weight, square = (
        np.bincount(cells, probability**-power, n_cells).reshape(-1, n_arms) for power in (1, 2)
    )
    is_used = sizes[:, 0] >= enough
    if is_used.sum() < 2:
        return 1.0
    sizes, weight, square = sizes[is_used], weight[is_used], square[is_used]
    expected = sizes * weight.sum(0) / sizes.sum()
    typical_weight = np.where(
        weight > 0, square / weight.clip(1e-12), square.sum(0) / weight.sum(0)
    )
    statistic = ((weight - expected) ** 2 / (expected * typical_weight)).sum()
    return float(chdtrc((len(sizes) - 1) * (n_arms - 1), statistic))
