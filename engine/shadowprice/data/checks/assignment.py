"""Who got which offer in the experiment, with what probability, and whether that went to plan."""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc

from shadowprice.data.doses import MAX_DOSES, MIN_DOSE_ROWS, amounts_of
from shadowprice.data.notices import Notice
from shadowprice.data.roles import MAX_OFFERS, PROPENSITY
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key, label_key
from shadowprice.options.roles import ColumnRoles

MIN_ARM_ROWS = 20
MIN_PROBABILITY = 1e-4
SIGNIFICANCE = 0.001
_ROUNDING = 0.005


def find_offers(table: Table, roles: ColumnRoles) -> list[str]:
    """The offers' labels: the control, then the rest in a fixed order."""
    column = f"column '{roles.treatment}'"
    n_values = len(table.raw(roles.treatment).unique())
    most = MAX_DOSES if roles.dose else MAX_OFFERS
    if n_values <= 100 * MAX_OFFERS:  # More are no mere spellings, and slow to sort through.
        labels = table.labels(roles.treatment)
        n_values = len(labels.keys)
    if n_values > most:
        table.refuse(
            f"{column} has {n_values:,} different values, and at most {most} offers are "
            "supported. Check that it is the column of offers. "
            + ("If so, round the amounts." if roles.dose else "If they are amounts, use --dose.")
        )
    if "" in labels.keys:
        is_blank = labels.codes == labels.keys.index("")
        remedy = "Label those rows, with the control's label if they got nothing."
        table.refuse_rows(roles.treatment, is_blank, "is blank", remedy)
    found = quoted(labels.names)
    control = label_key(str(roles.control))
    if control not in labels.keys:
        table.refuse(f"the control '{roles.control}' is not in {column}. Choose one of {found}.")
    if len(labels.keys) < 2:
        table.refuse(f"{column} holds only {found}. An experiment needs an offer and a control.")
    if labels.counts[-1] < least_rows(roles):
        table.refuse(
            f"offer '{labels.names[-1]}' in {column} has {labels.counts[-1]} rows, and the minimum "
            f"is {least_rows(roles)}. Remove its rows, or collect more."
        )
    order = amounts_of(labels.names).tolist() if roles.dose else labels.keys
    if len(set(order)) < len(order):
        table.refuse(f"{column} spells one amount in two ways, among {found}. Keep to one.")
    is_offer = [key != control for key in labels.keys]
    return [name for *_, name in sorted(zip(is_offer, order, labels.names, strict=True))]


def least_rows(roles: ColumnRoles) -> int:
    """For one offer. Amounts learn from their neighbours."""
    return MIN_DOSE_ROWS if roles.dose else MIN_ARM_ROWS


def read_arms(table: Table, column: str, offers: list[str]) -> np.ndarray:
    """Each row's index among the offers, or -1."""
    labels = table.labels(column)
    index = {label_key(offer): arm for arm, offer in enumerate(offers)}
    return np.array([index.get(key, -1) for key in labels.keys])[labels.codes]


def by_offer(
    table: Table, amounts: Mapping[str, float], offers: list[str], what: str
) -> np.ndarray:
    """Line up the user's amounts with the offers."""
    keyed = {label_key(label): amount for label, amount in amounts.items()}
    if missing := [offer for offer in offers if label_key(offer) not in keyed]:
        table.refuse(f"there is no {what} for {quoted(missing)}. Give one for each offer.")
    return np.array([keyed[label_key(offer)] for offer in offers], float)


def read_propensities(table: Table, roles: ColumnRoles, file: np.ndarray) -> np.ndarray:
    """Each row's stated probability of its own offer; NaN in a `file` that states none."""
    if not roles.propensity:
        return np.full(table.n_rows, np.nan)
    probability = table.numbers(roles.propensity)
    is_stated = np.bincount(file, ~np.isnan(probability))[file] > 0
    table.refuse_rows(
        roles.propensity,
        ~((probability >= MIN_PROBABILITY) & (probability < 1)) & (is_stated | ~is_stated.any()),
        "is not a usable probability",
        f"Give each row's probability of the offer that it got, from {MIN_PROBABILITY} to below 1.",
    )
    return probability


def states_shares(table: Table, roles: ColumnRoles, arm: np.ndarray) -> bool:
    """Whether the table has one probability for each offer, as a list from `design` does."""
    taken = (*roles.columns().values(), *roles.strata, *roles.after)
    if PROPENSITY in map(column_key, taken) or not table.has(PROPENSITY):
        return False
    if table.is_nested(PROPENSITY) or table.kind(PROPENSITY) != "number":
        return False
    stated = table.numbers(PROPENSITY, is_feature=True)
    shares = stated[np.unique(arm, return_index=True)[1]]
    is_whole = abs(shares.sum() - 1) < _ROUNDING * len(shares) and shares.min() >= MIN_PROBABILITY
    return bool(is_whole and np.allclose(stated, shares[arm]))


def check_sample_ratio(
    table: Table, roles: ColumnRoles, offers: list[str], arm: np.ndarray, stated: np.ndarray
) -> list[Notice]:
    """An alarm if the counts contradict the plan. Give one row for each independent unit."""
    if roles.propensity:
        arm, stated = arm[~np.isnan(stated)], stated[~np.isnan(stated)]
        p_value = _weights_p_value(arm, stated, len(offers))
        plan = f"the probabilities in '{roles.propensity}' (each row's, of the offer that it got)"
    elif roles.arm_share:
        total = sum(roles.arm_share.values())
        shares = by_offer(table, roles.arm_share, offers, "planned share") / total
        seen = np.bincount(arm, minlength=len(offers))
        expected = shares * len(arm)
        # A planned offer that nobody got adds its whole expected count.
        statistic = ((seen - expected) ** 2 / expected).sum() + len(arm) - expected.sum()
        p_value = chdtrc(len(roles.arm_share) - 1, statistic)
        planned = (f"'{label}' {share / total:.0%}" for label, share in roles.arm_share.items())
        plan = f"the planned shares ({', '.join(sorted(planned))})"
    else:
        return []
    if p_value >= SIGNIFICANCE:
        return []
    counts = np.bincount(arm, minlength=len(offers))
    seen_text = ", ".join(f"'{offer}' {n:,}" for offer, n in zip(offers, counts, strict=True))
    text = (
        f"Sample ratio alarm in {table.name}: the counts ({seen_text}) do not match {plan}, "
        f"p < {SIGNIFICANCE}. Rows were lost or the assignment broke; find out which before you "
        "trust any figure."
    )
    return [Notice("alarm", text)]


def _weights_p_value(arm: np.ndarray, probability: np.ndarray, n_arms: int) -> float:
    """Weighted by 1 / probability, each arm should add up to the whole experiment."""
    mean = np.bincount(arm, 1 / probability, n_arms) / len(arm)
    square = np.bincount(arm, probability**-2, n_arms) / len(arm)
    # Probabilities are often typed rounded, such as 0.33, which shifts every arm alike.
    expected = np.clip(mean.mean(), 0.97, 1.03)
    statistic = len(arm) * ((mean - expected) ** 2 * mean / square.clip(1e-12)).sum()
    return float(chdtrc(n_arms - 1, statistic))
