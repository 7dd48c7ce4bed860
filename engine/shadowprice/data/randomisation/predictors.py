"""A column that predicts the offer: settle what it is where the data can, and otherwise ask."""

import re
from dataclasses import dataclass

import numpy as np

from shadowprice.data.checks.leaks import (
    explained_share,
    funnel_steps,
    groups_of,
    nearly_determines,
)
from shadowprice.data.design import Answer, Question
from shadowprice.data.randomisation.balance import Assignment
from shadowprice.data.randomisation.clusters import share_one_offer
from shadowprice.data.randomisation.variables import Variable, first_rows
from shadowprice.names import words_of

_COPY = 0.9999
# The data cannot tell `opened`, which is 0 for the control, from `is_vip` where every VIP got the
# offer. The names can.
_ABOUT_THE_OFFER = re.compile(
    r"(treat|offer|coupon|voucher|discount|promo|incentive|reward|campaign|creative|subject|"
    r"open|click|redeem|redemp|claim|deliver|bounce|expos|impression|receiv|mailed|emailed|"
    r"variant|control|holdout|assign|unsub)\w*|arm|cell|test|sent|used|cost|price|viewed|seen"
)
_ABOUT_THE_PAST = re.compile(r"prior|previous|prev|past|last|before|history|lifetime|ever|pre")


@dataclass(frozen=True)
class Predictors:
    assignment: Assignment
    revenue: np.ndarray
    cost: np.ndarray

    def why_recorded_later(self, variable: Variable, p_value: float, predicts: bool) -> str | None:
        """One that `predicts` the offer is let go only on proof, since it may be a confounder."""
        groups = groups_of(variable.kind, variable.values)
        if not predicts:
            for name, outcome in self._outcomes().items():
                if nearly_determines(variable.values, groups, outcome, p_value < 0.01):
                    return f"it nearly determines {name}"
            return None

        for name, outcome in self._outcomes().items():
            is_earlier, is_later = funnel_steps(groups, outcome)
            # Whatever decided the offer is also an earlier step of its cost.
            is_step = is_earlier and is_later if name == "cost" else is_earlier or is_later
            if is_step and not self._decides_the_offer(variable):
                return f"it is a step of the same funnel as {name}"
            if explained_share(variable.values, groups, outcome) > _COPY:
                return f"it nearly determines {name}"
        if self.is_only_for_the_treated(variable):
            return "only people who got an offer have it"
        return None

    def is_only_for_the_treated(self, variable: Variable) -> bool:
        is_control = self.assignment.arm == 0
        if variable.is_blank[is_control].all() and not variable.is_blank[~is_control].all():
            return (
                variable.is_blank[~is_control].mean() < 0.01
                or _is_about_the_offer(variable)
                or variable.kind == "date"
            )
        return np.ptp(variable.codes[is_control]) == 0 and _is_about_the_offer(variable)

    def question(self, variable: Variable, difference: float, may_stratify: bool) -> Question:
        name, assignment = variable.name, self.assignment
        answers = [Answer("It was recorded after the offer", "after", name)]
        if may_stratify:
            answers.append(Answer("The offers' probabilities were set by it", "strata", name))
        units = first_rows(assignment.unit)
        if share_one_offer(variable.groups[units], assignment.arm[units]):
            finding = "everyone with the same value got the same offer"
        else:
            finding = f"it differs between the offers by {difference:.2g} standard deviations"
        answers.append(Answer("Whole groups of it were randomised together", "cluster", name))
        otherwise = (
            "If the offers followed it, or something related, this is no experiment, and no effect "
            "can be measured from it. It can still be the log (--obs) beside one."
        )
        if not may_stratify:
            otherwise = f"Or the stated probabilities (--propensity) are wrong. {otherwise}"
        text = f"'{name}' predicts which offer people got: {finding}. Why is that?"
        return Question(text, answers, otherwise)

    def _outcomes(self) -> dict[str, np.ndarray]:
        """A fixed price says only which offer a row got."""
        arm = self.assignment.arm
        varies = any(np.ptp(self.cost[arm == x]) > 0 for x in np.unique(arm))
        return {"revenue": self.revenue, "cost": self.cost} if varies else {"revenue": self.revenue}

    def _decides_the_offer(self, variable: Variable) -> bool:
        return share_one_offer(variable.codes, self.assignment.arm)


def _is_about_the_offer(variable: Variable) -> bool:
    words = words_of(variable.name)
    return any(map(_ABOUT_THE_OFFER.fullmatch, words)) and not any(
        map(_ABOUT_THE_PAST.fullmatch, words)
    )
