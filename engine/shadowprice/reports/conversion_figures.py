"""The figures of a conversion audit."""

from collections.abc import Mapping
from html import escape

import altair as alt
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from shadowprice.allocation.evaluation.interval import NORMAL
from shadowprice.conversion.audit import (
    BY_RATE,
    Audit,
    CalibrationReport,
    Space,
    hidden_driver_factors,
)
from shadowprice.reports.colours import ACCENT, NEUTRAL, series_colour
from shadowprice.reports.figures import DASHED, histograms, styled

_PERCENT = {"tickformat": ".1~%", "rangemode": "tozero"}


def reliability_figure(audits: Mapping[str, Audit], space: Space) -> go.Figure:
    figure = go.Figure()
    top = 0.0
    for (name, audit), colour in zip(audits.items(), (series_colour(1), ACCENT), strict=False):
        table = audit.table(space, BY_RATE)
        top = max(top, table["predicted"].max())
        figure.add_scatter(
            x=table["predicted"],
            y=table["observed"],
            error_y={"array": NORMAL * table["error"], "thickness": 1},
            name=name,
            mode="lines+markers",
            line={"color": colour},
        )
    figure.add_scatter(x=[0, top], y=[0, top], mode="lines", line=DASHED, name="Perfect")
    return styled(figure, "Predicted rate", "Measured rate", xaxis=_PERCENT, yaxis=_PERCENT)


def group_figure(audit: Audit, space: Space, grouping: str) -> go.Figure:
    table = audit.table(space, grouping)
    figure = go.Figure()
    names = [escape(name) for name in table["group"]]
    error = {"array": NORMAL * table["error"], "thickness": 1}
    figure.add_bar(
        x=names, y=table["observed"], error_y=error, name="Measured", marker_color=NEUTRAL
    )
    marker = {"color": ACCENT, "size": 11, "symbol": "diamond"}
    figure.add_scatter(
        x=names, y=table["predicted"], mode="markers", marker=marker, name="Predicted"
    )
    return styled(figure, escape(grouping), "Rate", xaxis={"type": "category"}, yaxis=_PERCENT)


def hidden_driver_figure(found: CalibrationReport) -> go.Figure:
    figure = go.Figure()
    strengths = np.linspace(1, 4, 31)
    lower, higher = found.observed * np.array([hidden_driver_factors(x) for x in strengths]).T
    for place, (name, rates) in enumerate((("If it deters", higher), ("If it helps", lower)), 1):
        figure.add_scatter(x=strengths, y=rates, name=name, line={"color": series_colour(place)})
    flat = [found.predicted] * 2
    figure.add_scatter(x=[1, 4], y=flat, mode="lines", line=DASHED, name="Predicted")
    return styled(figure, "Strength of the hidden trait", "True rate", yaxis=_PERCENT)


def rate_distributions(audit: Audit) -> alt.LayerChart:
    is_click = audit.evidence["click"].to_numpy()
    groups = {"Clicked": audit.rate[is_click], "Not clicked": audit.rate[~is_click]}
    observed = pd.DataFrame({"value": audit.table("clicks")["observed"]})
    rule = alt.Chart(observed).mark_rule(strokeDash=[5, 4], color=NEUTRAL, size=2)
    return histograms(groups, "Predicted conversion rate", "%") + rule.encode(x="value:Q")


def heads_figure(evidence: pd.DataFrame) -> go.Figure:
    rows = evidence.iloc[:: len(evidence) // 1_500 + 1]
    figure = go.Figure()
    for place, (name, click) in enumerate((("Clicked", True), ("Not clicked", False))):
        part = rows[rows["click"] == click]
        marker = {"color": series_colour(place), "size": 4, "opacity": 0.5}
        figure.add_scatter(
            x=part["factual"], y=part["counterfactual"], mode="markers", marker=marker, name=name
        )
    figure.add_scatter(x=[0, 1], y=[1, 0], mode="lines", line=DASHED, name="Sum of 1")
    return styled(figure, "Factual head", "Counterfactual head", xaxis=_PERCENT, yaxis=_PERCENT)
