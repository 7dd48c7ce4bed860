"""What the figures of every page share."""

from collections.abc import Mapping
from html import escape
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.reports.colours import NEUTRAL, series_colour

DASHED = {"color": NEUTRAL, "dash": "dash"}
HEIGHT = 300


def styled(figure: go.Figure, x_title: str, y_title: str, **layout: Any) -> go.Figure:
    figure.update_layout(
        xaxis_title=x_title,
        yaxis_title=y_title,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        height=HEIGHT,
        margin={"t": 30, "b": 10, "l": 10, "r": 10},
    )
    return figure.update_layout(**layout)


def intervals_figure(totals: Mapping[str, Interval], title: str) -> go.Figure:
    """One row for each name."""
    figure = go.Figure()
    for place, (name, total) in enumerate(totals.items()):
        figure.add_scatter(
            x=[total.estimate],
            y=[escape(name)],
            error_x={"array": [None if total.high is None else total.high - total.estimate]},
            mode="markers",
            marker={"size": 10, "color": series_colour(place)},
            hovertemplate="%{x:.3g}<extra></extra>",
        )
    figure.add_vline(0, line=DASHED)
    return figure.update_layout(
        xaxis_title=escape(title),
        yaxis={"autorange": "reversed", "type": "category"},
        showlegend=False,
        height=max(340, 34 * len(totals)),
        margin={"t": 10},
    )


def histograms(
    groups: Mapping[str, np.ndarray], title: str, style: str = "~g", is_log: bool = False
) -> alt.Chart:
    """Binned here, so that the browser gets a few dozen numbers whatever the data's size."""
    forward, back = (np.log, np.exp) if is_log else (np.asarray, np.asarray)
    low, high = np.quantile(forward(np.concatenate(list(groups.values()))), [0.001, 0.999])
    edges = np.linspace(low, max(high, low + 1e-3), 41)
    table = pd.concat(
        pd.DataFrame(
            {
                "value": back((edges[1:] + edges[:-1]) / 2),
                "share": np.histogram(forward(x).clip(*edges[[0, -1]]), edges)[0] / len(x),
                "group": name,
            }
        )
        for name, x in groups.items()
    )
    colours = alt.Scale(domain=list(groups), range=[series_colour(n) for n in range(len(groups))])
    scale = alt.Scale(type="log" if is_log else "linear", nice=False)
    return (
        alt.Chart(table, height=HEIGHT)
        .mark_area(opacity=0.45, interpolate="step")
        .encode(
            x=alt.X("value:Q", title=title, axis=alt.Axis(format=style, tickCount=6), scale=scale),
            y=alt.Y("share:Q", title="Share of rows", axis=alt.Axis(format="%"), stack=None),
            color=alt.Color("group:N", scale=colours, legend=alt.Legend(orient="top", title=None)),
        )
    )
