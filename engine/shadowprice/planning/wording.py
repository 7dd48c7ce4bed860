"""Results in plain words."""

import numpy as np

from shadowprice.allocation.evaluation.interval import Interval, Verdict, verdict_of
from shadowprice.allocation.evaluation.league import League
from shadowprice.errors import quoted

NEW_PRICES = (
    "New prices change only what an offer costs us. A different face value is a new offer, to "
    "which people respond differently: that needs an experiment."
)
NO_ROWS = (
    "This run was exported without its experiment's rows, so the totals are the model's "
    "predictions, and there is no interval or verdict."
)
_DOUBT = "No verdict: the experiment failed its sample ratio check, and may be biased."


def amount(value: float) -> str:
    """Whole units from 100 up, and three digits below that."""
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}s" if count > 1 else f"{count:,} {noun}"


def with_range(interval: Interval) -> str:
    estimate = amount(interval.estimate)
    low, high = interval.low, interval.high
    if low is None or high is None:
        return f"{estimate} (predicted; no interval is claimed)"
    if amount(low) == amount(high):
        return estimate
    return f"{estimate} (95% interval {amount(low)} to {amount(high)})"


def league_sentence(league: League, is_doubtful: bool) -> str:
    leader, *close_behind = league.contenders
    if is_doubtful:
        return _DOUBT
    if not close_behind:
        return f"'{leader}' wins: it earns more than every other entry, beyond noise."
    others = quoted(close_behind, 4)
    return f"No clear winner: '{leader}' leads, but the experiment cannot tell it from {others}."


def log_sentence(gain: Interval, revenue: str) -> str:
    change = f"Against a plan from the experiment alone, {revenue} changes by {with_range(gain)}."
    leads = {
        "targeting-helps": "The log helped.",
        "no-evidence": "The log made no measurable difference.",
        "untargeted-is-better": "The log did harm: train again without it.",
    }
    return f"{leads[verdict_of(gain)]} {change}"


def verdict_sentence(verdict: Verdict, gain: Interval, revenue: str, is_doubtful: bool) -> str:
    """`is_doubtful` means that a check has put the experiment itself in doubt."""
    change = f"{revenue} changes by {with_range(gain)}"
    figure = f"Against the best untargeted plan of the same spend, {change}."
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
    return (
        f"No evidence that targeting helps. {figure} Where the data cannot tell people apart, "
        "the plan leans toward the untargeted one."
    )
