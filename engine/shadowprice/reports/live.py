"""A live campaign in words and figures."""

from collections.abc import Mapping
from html import escape

import pandas as pd
import plotly.graph_objects as go

from shadowprice.data.io.ledger import Moment
from shadowprice.live.account import Account
from shadowprice.live.record import BUDGET
from shadowprice.planning.wording import amount, counted
from shadowprice.reports.colours import ACCENT, NEUTRAL, offer_colour
from shadowprice.reports.figures import DASHED, styled


def standing_sentence(name: str, account: Account, now: float) -> str:
    state = {"paused": "is paused, and ", "ended": "has ended, and "}.get(
        account.stop(now) or "", ""
    )
    text = (
        f"'{name}' {state}has spent {amount(account.spent)} of {amount(account.budget)} in "
        f"{counted(account.decisions, 'decision')}. Even spending would be at "
        f"{amount(account.planned(now))}."
    )
    if account.reserved:
        text += f" Of the spend, {amount(account.reserved)} is reserved until outcomes come."
    return text


def history_frame(history: list[Moment], account: Account, now: float) -> pd.DataFrame:
    """Up to now or, with no end in time, to the last tick."""
    figures = account.decisions, account.spent, account.planned(now), account.prices[BUDGET]
    last = min(now, account.pacing.until or history[-1].time)
    frame = pd.DataFrame([*history, Moment(last, *figures)])
    return frame.assign(time=pd.to_datetime(frame["time"], unit="s"))


def spend_figure(history: pd.DataFrame, budget: float) -> go.Figure:
    figure = go.Figure()
    for column, name, line in (("spent", "Spent", {"color": ACCENT}), ("planned", "Plan", DASHED)):
        figure.add_scatter(x=history["time"], y=history[column], name=name, line=line, mode="lines")
    figure.add_hline(budget, line_color=NEUTRAL, annotation_text="Budget")
    return styled(figure, "Time (UTC)", "Spend", yaxis_rangemode="tozero")


def price_figure(history: pd.DataFrame, planned: float) -> go.Figure:
    line = {"color": ACCENT, "shape": "hv"}
    figure = go.Figure(go.Scatter(x=history["time"], y=history["shadow_price"], line=line))
    figure.add_hline(planned, line=DASHED, annotation_text="Plan")
    return styled(figure, "Time (UTC)", "Shadow price", yaxis_rangemode="tozero")


def mix_figure(planned: Mapping[str, float], given: Mapping[str, int]) -> go.Figure:
    labels, total = [*{**planned, **given}], sum(given.values()) or 1
    names, colours = [*map(escape, labels)], [*map(offer_colour, range(len(labels)))]
    shares = [given.get(label, 0) / total for label in labels]
    figure = go.Figure(go.Bar(x=names, y=shares, marker_color=colours, showlegend=False, name=""))
    marker = {"symbol": "diamond-open", "size": 12, "color": ACCENT, "line_width": 2}
    plan = [planned.get(label, 0) for label in labels]
    figure.add_scatter(x=names, y=plan, mode="markers", marker=marker, name="Plan", showlegend=True)
    return styled(figure, "", "Share of people", yaxis_tickformat=".0%", xaxis_type="category")
