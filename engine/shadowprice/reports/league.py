"""A comparison as a table and as figures."""

from html import escape

import pandas as pd
import plotly.graph_objects as go

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.planning.wording import Units, amount
from shadowprice.reports.colours import series_colour
from shadowprice.reports.figures import DASHED, intervals_figure
from shadowprice.runs.comparisons import Comparison


def _units(comparison: Comparison) -> Units:
    return Units(comparison.revenue, comparison.lower_is_better, comparison.counts_people)


def league_table(comparison: Comparison) -> pd.DataFrame:
    league, seconds = comparison.league, comparison.training_seconds

    def span(interval: Interval | None, style: str) -> str | None:
        if interval is None:
            return None
        if interval.low == interval.high:
            return format(interval.estimate, style)
        return f"{interval.estimate:{style}} ({interval.low:{style}} to {interval.high:{style}})"

    rows = [
        {
            "Method": score.name,
            f"{_units(comparison).gain_title} per customer": amount(score.extra_revenue),
            "Gain over reference": span(score.gain_over_reference, "+.3g"),
            "Relative EOM": span(score.relative_eom, ".4f"),
            "AUCC": None if score.aucc is None else f"{score.aucc:.3f}",
            "Qini": None if score.qini is None else amount(score.qini),
            "Training": f"{seconds[score.name]:.1f} s" if score.name in seconds else None,
        }
        for score in league.standings
    ]
    return pd.DataFrame(rows).dropna(axis="columns", how="all").fillna("")


def gains_figure(comparison: Comparison) -> go.Figure:
    gains = {x.name: x.gain_over_reference for x in comparison.league.standings}
    return intervals_figure(gains, "Gain over the reference")


def curves_figure(comparison: Comparison) -> go.Figure:
    league, units = comparison.league, _units(comparison)
    figure = go.Figure()
    budgets = league.curve_budgets
    for place, score in enumerate(league.standings):
        line = {"color": series_colour(place)}
        figure.add_scatter(
            x=budgets, y=score.curve, name=escape(score.name), mode="lines", line=line
        )
    figure.add_scatter(
        x=budgets, y=league.untargeted_curve, name="No targeting", mode="lines", line=DASHED
    )
    return figure.update_layout(
        xaxis_title="Share of people with an offer"
        if units.counts_people
        else "Budget per customer",
        yaxis_title=f"{escape(units.gain_title)} per customer",
        legend={"orientation": "h", "y": -0.25},
        height=340,
        margin={"t": 10},
    )
