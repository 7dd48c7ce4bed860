"""A decision for a manager who knows no statistics."""

from dataclasses import dataclass
from typing import Literal

from shadowprice.allocation.interval import Interval
from shadowprice.data.notices import Notice, quoted
from shadowprice.offline_eval.routing import Decision
from shadowprice.reports.wording import amount

Advice = Literal["ship", "test-first", "do-not-ship"]


@dataclass(frozen=True)
class Card:
    """`facts` are labelled sentences: the gain, the risk, the reason and any test."""

    title: str
    advice: Advice
    recommendation: str
    facts: dict[str, str]

    @property
    def text(self) -> str:
        return "\n".join([self.recommendation, *(f"{k}: {v}" for k, v in self.facts.items())])


def evaluation_card(title: str, decision: Decision, reward: str, notices: list[Notice]) -> Card:
    live, best, test = decision.live, decision.best, decision.test

    def percent(value: float) -> str:
        return f"{value / max(abs(live.value), 1e-12):+.1%}"

    leader = max(decision.candidates, key=lambda candidate: candidate.value)
    coldest = max(decision.candidates, key=lambda candidate: candidate.cold_start)
    gain, accepted = leader.gain, f"{decision.stakes.tolerance:.1%}"
    reasons = {
        "clear": "The log holds enough of what every candidate would show to settle this.",
        "blind": " ".join(notice.text for notice in notices if notice.level == "alarm"),
        "cold-start": f"{coldest.cold_start:.0%} of what '{coldest.name}' would show was hardly "
        "ever shown before, so the log cannot say how people would respond.",
        "too-close": f"The log is too small to tell '{best}' from '{decision.rival}'.",
    }
    facts = {
        "Expected gain": f"'{leader.name}' changes {reward} by {percent(gain.estimate)} against "
        f"today's {amount(live.value)} a request; very likely between {percent(gain.low or 0)} "
        f"and {percent(gain.high or 0)}.",
        "Risk": f"At worst, choosing '{best}' gives up {percent(decision.risk)[1:]} of today's "
        f"{reward} to '{decision.rival}'. You accept {accepted}."
        if decision.risk
        else f"Even at worst, '{best}' beats every other choice.",
        "Reason": reasons[decision.cause],
    }
    if test:
        facts["Test plan"] = (
            f"Run {quoted(test.policies)} side by side, on {test.requests_each:,} requests each. "
            f"At {decision.stakes.daily_requests:,.0f} requests a day, that takes {test.days:,} "
            f"day{'s' * (test.days > 1)}, and finds a difference of {accepted} four times in five."
        )
        return Card(title, "test-first", "Run an A/B test first.", facts)
    if best == live.name:
        return Card(title, "do-not-ship", "Keep what runs today.", facts)
    return Card(title, "ship", f"Ship '{best}'.", facts)


def span(interval: Interval) -> str:
    if interval.low is None or interval.high is None:
        return "no range is claimed"
    return f"very likely between {amount(interval.low)} and {amount(interval.high)}"
