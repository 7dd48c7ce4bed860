"""What shows that a column of an experiment was recorded after the offer."""

import re
from dataclasses import dataclass

import numpy as np

from shadowprice.data.checks.leaks import (
    explained_share,
    funnel_steps,
    groups_of,
    nearly_determines,
)
from shadowprice.data.randomisation.clusters import share_one_offer
from shadowprice.data.randomisation.variables import Variable
from shadowprice.names import words_of

_COPY = 0.9999
# The data cannot tell `opened`, which is 0 for the control, from `is_vip` where every VIP got the
# offer; nor `visit`, which every sale needs, from `is_member`. The names can.
_ABOUT_THE_OFFER = re.compile(
    r"(treat|offer|coupon|voucher|discount|promo|incentive|reward|campaign|creative|subject|open|"
    r"click|redeem|redemp|claim|deliver|bounce|expos|impression|receiv|mailed|emailed|variant|"
    r"control|holdout|assign|unsub)\w*|arm|cell|test|sent|used|cost|price|viewed|seen"
)
_A_STEP = re.compile(
    r"(visit|click|open|view|brows|session|cart|basket|checkout|land|search|respon|repl|lead|quot|"
    r"appl|sign|regist|install|trial|start|log|call|book|order|conver|purchas|redeem|engag)\w*"
)
_ABOUT_THE_PAST = re.compile(r"prior|previous|prev|past|last|before|history|lifetime|ever|pre")


@dataclass(frozen=True)
class Aftermath:
    """Each row's offer, what came of it, and its file."""

    arm: np.ndarray
    revenue: np.ndarray
    cost: np.ndarray
    file: np.ndarray

    def why_later(self, variable: Variable, p_value: float, predicts: bool) -> str | None:
        """One that `predicts` the offer is let go only on proof, since it may be a confounder."""
        has_it = np.bincount(self.file, ~variable.is_blank)[self.file] > 0
        variable, arm = variable[has_it], self.arm[has_it]
        if not len(arm):
            return None
        groups = groups_of(variable.kind, variable.values)
        outcomes = {"the outcome": self.revenue[has_it]}
        cost = self.cost[has_it]
        # A fixed price says only which offer a row got.
        if any(np.ptp(cost[arm == x]) > 0 for x in np.unique(arm)):
            outcomes["cost"] = cost

        is_named_a_step = _is_named(variable, _A_STEP)
        for name, outcome in outcomes.items():
            if not predicts:
                if nearly_determines(
                    variable.values, groups, outcome, is_named_a_step and p_value < 0.01
                ):
                    return f"it nearly determines {name}"
                continue
            is_earlier, is_later = funnel_steps(groups, outcome)
            if name == "cost":  # Whatever decided the offer is also an earlier step of its cost.
                is_step = is_earlier and is_later
            else:
                is_step = is_later or (is_earlier and is_named_a_step)
            if is_step and not share_one_offer(variable.codes, arm):
                return f"it is a step of the same funnel as {name}"
            if explained_share(variable.values, groups, outcome) > _COPY:
                return f"it nearly determines {name}"
        if predicts and _is_only_for_the_treated(variable, arm == 0):
            return "only people who got an offer have it"
        return None


def _is_only_for_the_treated(variable: Variable, is_control: np.ndarray) -> bool:
    if not is_control.any() or np.ptp(variable.codes[is_control]) > 0:
        return False
    if variable.is_blank[is_control].all():
        is_sent_with_it = variable.kind == "date" or variable.is_blank[~is_control].mean() < 0.01
        return is_sent_with_it or _is_named(variable, _ABOUT_THE_OFFER)
    return _is_named(variable, _ABOUT_THE_OFFER)


def _is_named(variable: Variable, pattern: re.Pattern[str]) -> bool:
    words = words_of(variable.name)
    return any(map(pattern.fullmatch, words)) and not any(map(_ABOUT_THE_PAST.fullmatch, words))
