"""Sends whose offers had other shares than the rest: by date, weekday, hour or file."""

from collections.abc import Callable, Iterator

import numpy as np

from shadowprice.data.design import AS_A_LOG, Answer, Question, Unanswered
from shadowprice.data.randomisation.balance import Assignment
from shadowprice.data.randomisation.strata import MOST_LEFT_OUT, Strata
from shadowprice.data.randomisation.variables import Variable

# Waves that are not needed cost next to nothing, so the dates' own test is a lenient one.
_LEVEL, _PATTERN_LEVEL = 0.01, 0.001
_WEEKDAYS = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"]
_PARTS_OF_A_DAY = ["night", "morning", "afternoon", "evening"]

Assigner = Callable[[Strata], Assignment]


def with_waves(strata: Strata, time: Variable, assign: Assigner) -> Strata:
    """`strata` itself if the shares never changed. Waves are cut within each stratum."""
    arm = assign(strata).arm
    if time.kind == "date" and not time.has_large_groups:
        for cycle in _cycles(time):
            if assign(strata).imbalance_between(cycle.codes).p_value < _PATTERN_LEVEL:
                strata = _checked(strata.crossed(cycle), time, arm)
    assignment, periods = assign(strata), Strata.one(len(arm)).split(time, arm)
    tests = assignment.imbalance_between(periods.codes), assignment.imbalance(time)
    if min(test.p_value for test in tests) < _LEVEL:
        strata = _checked(strata.split(time, arm), time, arm)
    return strata


def _checked(waves: Strata, time: Variable, arm: np.ndarray) -> Strata:
    if waves.lacking(arm).mean() > 1 - MOST_LEFT_OUT:
        raise Unanswered([_about_send_dates(time.name)])
    return waves


def with_shards(strata: Strata, shards: Strata, assign: Assigner) -> Strata:
    """A folder's files may be waves. But they may also be parted by the offer itself."""
    assignment, split = assign(strata), strata.crossed(shards)
    differ = assignment.imbalance_between(shards.codes).p_value < _PATTERN_LEVEL
    return split if differ and split.lacking(assignment.arm).mean() <= MOST_LEFT_OUT else strata


def _cycles(time: Variable) -> Iterator[Strata]:
    """Merging thin dates would hide a pattern that comes round every week, or every day."""
    days = np.nan_to_num(time.values)
    yield Strata((days // 1 % 7).astype(int), _WEEKDAYS)
    yield Strata((days % 1 * len(_PARTS_OF_A_DAY)).astype(int), _PARTS_OF_A_DAY)


def _about_send_dates(column: str) -> Question:
    return Question(
        f"'{column}' predicts which offer people got: the offers went out at different times. "
        "Why is that?",
        [Answer("Everyone was randomised first, and this was recorded later", "after", column)],
        "If the offer changed from one time to the next, this is no experiment: its effect cannot "
        f"be told from the season's. {AS_A_LOG}",
    )
