"""Results in plain words."""

from dataclasses import dataclass

import numpy as np

from shadowprice.allocation.evaluation.interval import Interval, Verdict, verdict_of
from shadowprice.allocation.evaluation.league import League
from shadowprice.errors import quoted

NEW_PRICES = (
    "New prices change only what an offer costs us. A different face value is a new offer, to "
    "which people respond differently: that needs an experiment."
)
_PREDICTED = "so the totals are the model's predictions, and there is no interval or verdict."
# Why a run measures nothing, by its basis.
UNMEASURED = {
    "experiment": f"This run was exported without its experiment's rows, {_PREDICTED}",
    "scores": f"These scores came with no experiment, {_PREDICTED}",
    "log": f"This run is provisional. It learnt from a log with no experiment, {_PREDICTED}",
}
_DOUBT = "No verdict: a check failed, so the experiment's figures may be biased."


def amount(value: float) -> str:
    """Whole units from 100 up, and three digits below that."""
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")


def money(value: float, currency: str) -> str:
    """A sign such as € goes before the amount, and a code such as CHF after it."""
    size = amount(abs(value))
    size += "0" * bool(currency and size[-2:-1] == ".")  # Cents have two digits.
    return "-" * (value < 0) + (f"{size} {currency}" if currency.isalpha() else currency + size)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def people(count: float) -> str:
    return "1 person" if count == 1 else f"{amount(count)} people"


def with_range(interval: Interval) -> str:
    estimate = amount(interval.estimate)
    low, high = interval.low, interval.high
    if low is None or high is None:
        return f"{estimate} (predicted; no interval is claimed)"
    if amount(low) == amount(high):
        return estimate
    return f"{estimate} (95% interval {amount(low)} to {amount(high)})"


@dataclass(frozen=True)
class Units:
    """What a plan's figures are measured in, and the phrases that say so.

    A column's name may be singular, plural or a verb, so no phrase puts a number before it. A gain
    is in the better direction.
    """

    outcome: str
    lower_is_better: bool = False
    counts_people: bool = False

    @property
    def gain(self) -> str:
        return f"{'reduction' if self.lower_is_better else 'increase'} in {self.outcome}"

    @property
    def gain_title(self) -> str:
        return self.gain[0].upper() + self.gain[1:]

    @property
    def spend(self) -> str:
        return "number of offers" if self.counts_people else "spend"

    @property
    def spend_title(self) -> str:
        return "People with an offer" if self.counts_people else "Spend"

    @property
    def among(self) -> str:
        """What joins a budget to its audience."""
        return "out of" if self.counts_people else "for"

    @property
    def one_more(self) -> str:
        return "one more person" if self.counts_people else "1 more of budget"

    @property
    def a_return(self) -> str:
        each = "person with an offer" if self.counts_people else "unit spent"
        return f"A return is the {self.gain} for each {each}."

    def budget(self, total: float) -> str:
        return people(total) if self.counts_people else amount(total)

    def verb(self, gain: float) -> str:
        is_rise = (gain >= 0) != self.lower_is_better
        return f"{'raises' if is_rise else 'reduces'} {self.outcome}"

    def moves(self, gain: Interval | float) -> str:
        """Such as "reduces churned by 120"."""
        if isinstance(gain, Interval):
            return f"{self.verb(gain.estimate)} by {with_range(size_of(gain))}"
        return f"{self.verb(gain)} by {amount(abs(gain))}"

    def loses(self, lost: float) -> str:
        return f"{amount(lost)} of the {self.gain}"

    @property
    def missing(self) -> str:
        """Why there is no profit, and what would give one."""
        if self.counts_people:
            return (
                "The budget counts people, so profit is unknown. Give every offer a price "
                f"(--arm-cost), and say what one unit of '{self.outcome}' is worth (--value)."
            )
        return (
            f"Profit is unknown. Say what one unit of '{self.outcome}' is worth (--value) or, if "
            "it is money, give a margin (--margin)."
        )


def size_of(change: Interval) -> Interval:
    """The change in the direction of its estimate."""
    return change if change.estimate >= 0 else change.times(-1)


def league_sentence(league: League, is_doubtful: bool) -> str:
    leader, *close_behind = league.contenders
    if is_doubtful:
        return _DOUBT
    if not close_behind:
        return f"'{leader}' wins: it does better than every other entry, beyond noise."
    others = quoted(close_behind, 4)
    return f"No clear winner: '{leader}' leads, but the experiment cannot tell it from {others}."


def log_sentence(gain: Interval, units: Units) -> str:
    change = f"Against a plan from the experiment alone, this one {units.moves(gain)}."
    leads = {
        "targeting-helps": "The log helped.",
        "no-evidence": "The log made no measurable difference.",
        "untargeted-is-better": "The log did harm: train again without it.",
    }
    return f"{leads[verdict_of(gain)]} {change}"


def verdict_sentence(
    verdict: Verdict, gain: Interval, units: Units, is_doubtful: bool, is_adopted: bool
) -> str:
    """`is_doubtful` means that a check has put the experiment itself in doubt."""
    change = f"this one {units.moves(gain)}"
    figure = f"Against the best untargeted plan of the same {units.spend}, {change}."
    if is_doubtful:
        return _DOUBT
    if gain.low is None:
        return f"No evidence either way: run an experiment on people like these. {figure}"
    if gain.low == gain.high == 0:
        return "There is nothing to target at this budget: everyone gets the same."
    if verdict == "targeting-helps":
        return f"Targeting helps. {figure}"
    if verdict == "untargeted-is-better":
        return f"An untargeted plan is better: give out the offers at random instead. {figure}"
    leaning = " Where the data cannot tell people apart, the plan leans toward the untargeted one."
    return f"No evidence that targeting helps. {figure}" + leaning * (not is_adopted)
