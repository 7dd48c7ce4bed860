"""An evaluation of uplift runs, as tables and figures."""

from html import escape

import pandas as pd
import plotly.graph_objects as go

from shadowprice.planning.evaluation import Evaluation
from shadowprice.planning.retest import Retest
from shadowprice.planning.wording import Units, amount
from shadowprice.reports.colours import ACCENT, offer_colour
from shadowprice.reports.figures import DASHED, styled
from shadowprice.reports.plans import brief


def promise_table(found: Retest) -> pd.DataFrame:
    titles = {
        "extra_revenue": found.units.gain_title,
        "gain_over_untargeted": "Gain over untargeted",
        "spend": found.units.spend_title,
    }
    rows = [
        (title, brief(getattr(found.promised, name)), brief(getattr(found, name)))
        for name, title in titles.items()
    ]
    return pd.DataFrame(rows, columns=["Per customer", "Promised", "Measured"])


def deciles_table(found: Evaluation) -> pd.DataFrame:
    rows = [(x.offer, x.decile, amount(x.predicted), brief(x.measured)) for x in found.deciles]
    return pd.DataFrame(rows, columns=["Offer", "Decile", "Predicted uplift", "Measured"])


def budget_figure(
    curve: pd.DataFrame, units: Units, budget: float | None, each: str = ""
) -> go.Figure:
    """`curve` is a `budget_curve`. With no interval, it is drawn as a prediction."""
    figure, budgets = go.Figure(), curve["budget"]
    if is_measured := curve["low"].notna().all():
        edge = {"mode": "lines", "line_width": 0, "hoverinfo": "skip", "x": budgets}
        figure.add_scatter(y=curve["low"], showlegend=False, **edge)
        band = {"fill": "tonexty", "fillcolor": "rgba(20, 144, 127, 0.18)"}
        figure.add_scatter(y=curve["high"], name="95% interval", **band, **edge)
    name = "Measured" if is_measured else "Predicted"
    figure.add_scatter(x=budgets, y=curve["extra_revenue"], name=name, line_color=ACCENT)
    figure.add_scatter(x=budgets, y=curve["untargeted"], name="No targeting", line=DASHED)
    if budget is not None and budget <= budgets.max():
        figure.add_vline(budget, line={"color": ACCENT, "dash": "dot"})
    across = "Budget, in people" if units.counts_people else "Budget"
    figure.update_traces(mode="lines")
    return styled(figure, across + each, escape(units.gain_title) + each)


def curve_figure(found: Evaluation) -> go.Figure:
    return budget_figure(found.budget_curve(), found.units, found.budget, " per customer")


def deciles_figure(found: Evaluation) -> go.Figure:
    figure = go.Figure()
    for arm, label in enumerate([*found.mix][1:], 1):
        own = [x for x in found.deciles if x.offer == label]
        figure.add_scatter(
            x=[x.predicted for x in own],
            y=[x.measured.estimate for x in own],
            error_y={
                "array": [(x.measured.high or 0) - x.measured.estimate for x in own],
                "thickness": 1,
            },
            text=[f"Decile {x.decile}" for x in own],
            name=escape(label),
            mode="markers",
            marker={"size": 8, "color": offer_colour(arm)},
        )
    predicted = sorted(x.predicted for x in found.deciles)
    figure.add_scatter(x=predicted, y=predicted, mode="lines", line=DASHED, name="As predicted")
    return styled(figure, "Predicted uplift", "Measured uplift")


def qini_figure(found: Evaluation) -> go.Figure:
    figure = go.Figure()
    for arm, (label, curve) in enumerate(found.qini_curve().groupby("offer", sort=False), 1):
        shared = {"x": curve["share"], "mode": "lines", "line_color": offer_colour(arm)}
        figure.add_scatter(y=curve["qini"], name=escape(str(label)), **shared)
        figure.add_scatter(y=curve["random"], line_dash="dash", showlegend=False, **shared)
    title = "Share of people, by predicted uplift"
    return styled(figure, title, "Qini, per customer", xaxis_tickformat=".0%")
