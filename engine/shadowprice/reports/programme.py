"""A programme in words, tables and figures."""

from collections.abc import Mapping, Sequence

import pandas as pd

from shadowprice.planning.programme.plan import CampaignFigures
from shadowprice.planning.programme.sending import ProgrammeSend
from shadowprice.planning.programme.watching import Watched
from shadowprice.planning.wording import amount, counted, with_range
from shadowprice.reports.plans import brief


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
