"""A programme in words, tables and figures."""

import math
from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd
import plotly.graph_objects as go

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.recommendation import Call
from shadowprice.errors import quoted
from shadowprice.options.programme import ProgrammeTerms
from shadowprice.planning.programme.outlook import Alternatives
from shadowprice.planning.programme.plan import CampaignFigures
from shadowprice.planning.programme.sending import ProgrammeSend
from shadowprice.planning.programme.watching import Watched
from shadowprice.planning.wording import amount, counted, with_range
from shadowprice.reports.cards import CALLS, Card
from shadowprice.reports.colours import series_colour
from shadowprice.reports.figures import DASHED, styled
from shadowprice.reports.plans import brief
from shadowprice.runs.programme_plans import ProgrammePlan

# The gravest first.
_VERDICTS: dict[Call, str] = {
    "do-not-ship": "Shown to lose money, or to do worse than offers at random",
    "not-judged": "With no known profit",
    "test-first": "Not yet shown both to pay and to beat offers at random",
    "ship": "Shown to pay, and to beat offers at random",
}


def status_sentence(found: ProgrammeSend) -> str:
    offers = counted(found.rows, "offer")
    return {
        "planned": f"The plan gives {offers}, from a budget of {amount(found.budget)}.",
        "sent": f"The send of {found.date} gives {offers}, and is recorded.",
        "already-sent": f"The send of {found.date} was made already, so nothing new is planned.",
        "outside-the-period": f"{found.date} lies outside the period, so nothing is planned.",
    }[found.status]


def period_sentences(found: ProgrammeSend) -> list[str]:
    lines = [
        f"Against the holdout, the programme has so far improved {name} by {with_range(effect)}."
        for name, effect in found.effects.items()
    ]
    if x := found.period:
        n_left = min(max(x.sends - x.send + (found.status != "already-sent"), 0), x.sends)
        lines.append(
            f"Of the period's {amount(x.budget)}, {amount(x.spent)} is spent and "
            f"{amount(x.allowance)} set aside for offers not yet settled. That leaves "
            f"{amount(x.left)} for {counted(n_left, 'send')}."
        )
    return lines


def campaigns_table(campaigns: Mapping[str, CampaignFigures]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Campaign": name,
            "Offers": f"{x.offers:,}",
            "Spend": brief(x.spend),
            "Gain": f"{x.units.gain}: {brief(x.extra_revenue)}",
            "Profit": brief(x.profit),
            "Marginal return": brief(x.marginal_return),
        }
        for name, x in campaigns.items()
    )


def sends_table(sends: Sequence[Watched]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Send": str(x.date),
            "Campaign": x.campaign,
            "Planned": amount(x.planned),
            "Spent or set aside": amount(x.committed),
            "Promised gain": amount(x.promised.estimate),
            "Realised": brief(x.realised),
            "Drifted": ", ".join(x.drifted),
        }
        for x in sends
    )


def alternatives_sentences(found: Alternatives) -> list[str]:
    return [
        f"Planning together is predicted to earn {amount(max(0, found.together - found.in_turn))} "
        f"more than the {amount(found.in_turn)} of one campaign after another, with equal budgets.",
        f"The contact caps are predicted to cost {amount(found.without_caps - found.together)}.",
    ]


def terms_sentences(terms: ProgrammeTerms) -> list[str]:
    lines = [f"At most {counted(terms.max_offers_per_person, 'offer')} a person in one send."]
    if cap := terms.cap:
        lines.append(f"At most {counted(cap.offers, 'offer')} in any {counted(cap.days, 'day')}.")
    if terms.holdout:
        lines.append(f"A holdout of {terms.holdout:.0%} gets nothing.")
    for x in terms.campaigns:
        limits = [*map(str, x.rules), *[f"at least {amount(x.floor)}"] * bool(x.floor)]
        limits += [] if x.budget is None else [f"at most {amount(x.budget)}"]
        lines += [f"{x.name}: {'; '.join(limits)}."] * bool(limits)
    return lines


def campaigns_figure(curves: pd.DataFrame, budget: float) -> go.Figure:
    """A campaign's curve falls where another takes its people."""
    figure = go.Figure()
    for place, (name, own) in enumerate(curves.groupby("campaign", sort=False)):
        line = {"name": escape(str(name)), "mode": "lines", "line_color": series_colour(place)}
        figure.add_scatter(x=own["budget"], y=own["worth"], **line)
    figure.add_vline(min(budget, curves["budget"].max()), line=DASHED)
    return styled(figure, "Total budget", "Predicted earnings")


def programme_card(title: str, plan: ProgrammePlan) -> Card:
    """It ships only if every campaign that gives an offer would on its own."""
    active = [name for name, n_offers in plan.offers.items() if n_offers]
    by_call = {call: [x for x in active if plan.calls[x] == call] for call in _VERDICTS}
    call: Call = next((x for x in _VERDICTS if by_call[x]), "do-not-ship")
    reasons = [f"{_VERDICTS[x]}: {quoted(names)}." for x, names in by_call.items() if names]
    facts = {"Reason": " ".join(reasons) or "It gives nobody an offer."}
    for name in active:
        profit = f", for a profit of {with_range(x)}" if (x := plan.profits[name]) else ""
        facts[f"Campaign {len(facts)}"] = f"'{name}' spends {amount(plan.spends[name])}{profit}."
    profits = [x for name in active if (x := plan.profits[name])]
    picture = None
    if profits and len(profits) == len(active):
        # Campaigns may share an experiment, so their margins are added up as they are.
        ends = [[x.low for x in profits], [x.high for x in profits]]
        whole = (None if None in each else math.fsum(filter(None, each)) for each in ends)
        picture = "Profit", Interval(sum(x.estimate for x in profits), *whole)
    saved = f"Saved on {plan.at:%Y-%m-%d} by {plan.by}."
    about = f"A budget of {amount(plan.budget)} for '{plan.audience.name}', in the programme"
    facts["Rules"] = " ".join(plan.terms)
    return Card(
        title,
        call,
        CALLS[call],
        facts,
        plan.doubts,
        picture,
        f"{about} '{plan.programme}'. {saved}",
    )
