"""Bidding results in words, tables and figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from shadowprice.bidding.simulation import METHODS, UNSHADED, Score
from shadowprice.planning.wording import amount
from shadowprice.reports.colours import ACCENT, NEUTRAL, series_colour
from shadowprice.reports.figures import DASHED, styled


def bids_sentence(
    wins: int, spend: float, budget: float, value: float, threshold: float | None, **_: object
) -> str:
    level = f", at a threshold of {amount(threshold)}" if threshold else ""
    return f"{wins:,} wins worth {amount(value)}, for {amount(spend)} of {amount(budget)}{level}."


def simulation_sentence(scores: Mapping[str, Score]) -> str:
    shares = {name: f"{score.share_of_optimum:.1%}" for name, score in scores.items()}
    sentence = f"In this simulated market, MSBCB wins {shares['msbcb']} of a bound on the value"
    if "msbcb-fresh" in shares:
        sentence += f" on the users it learnt from, and {shares['msbcb-fresh']} on new ones"
    if UNSHADED in shares:
        sentence += f". At first price without shading, it wins {shares[UNSHADED]}"
    if "bandit" in shares:
        sentence += f". Bidding on each impression alone wins {shares['bandit']}"
    return f"{sentence}."


def scores_table(scores: Mapping[str, Score]) -> pd.DataFrame:
    rows = {
        name: {
            "Value": amount(score.value),
            "Of the bound": f"{score.share_of_optimum:.2%}",
            "Spend": amount(score.spend),
            "Interactions": f"{score.interactions:,}",
            "Seconds": f"{score.seconds:.1f}",
        }
        for name, score in scores.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def learning_figure(points: pd.DataFrame, scores: Mapping[str, Score], optimum: float) -> go.Figure:
    """A method that does not learn is a level line."""
    figure = go.Figure()
    span = [0, points["interactions"].max()]
    for name, score in scores.items():
        own = points[points["method"] == name]
        line = {"color": series_colour((*METHODS, UNSHADED).index(name))}
        if len(own):
            figure.add_scatter(
                x=own["interactions"], y=own["value"] / optimum, name=name, line=line
            )
        else:
            level = [score.share_of_optimum] * 2
            figure.add_scatter(x=span, y=level, name=name, line=line | {"dash": "dot"})
    figure.add_scatter(x=span, y=[1, 1], name="bound", line=DASHED)
    figure.update_traces(mode="lines")
    return styled(figure, "Interactions", "Share of the bound", yaxis_tickformat=".0%")


def pacing_figure(pacing: pd.DataFrame) -> go.Figure:
    periods = np.arange(1, len(pacing) + 1)
    figure = go.Figure()
    figure.add_bar(x=periods, y=pacing["spend"], name="Spend", marker_color=ACCENT)
    figure.add_scatter(x=periods, y=pacing["plan"], name="Plan", line=DASHED)
    figure.add_vline(len(pacing) / 2 + 0.5, line_color=NEUTRAL, annotation_text="Prices +50%")
    return styled(figure, "Period", "Spend", yaxis_range=[0, 1.2 * pacing["spend"].max()])


def sequence_figure(bids: pd.DataFrame) -> go.Figure:
    """One user's requests."""
    numbers = np.arange(1, len(bids) + 1)
    figure = go.Figure()
    bars = {"bid": "Long-term bid", "myopic_bid": "Myopic bid"}
    for place, (column, name) in enumerate(bars.items()):
        figure.add_bar(x=numbers, y=bids[column], name=name, marker_color=series_colour(place))
    for is_shown, name, symbol in (
        (True, "Price, shown", "circle"),
        (False, "Price, not shown", "x"),
    ):
        is_kind = bids["shown"] == is_shown
        marker = {"symbol": symbol, "size": 11, "color": "#e69f00"}
        figure.add_scatter(
            x=numbers[is_kind], y=bids["price"][is_kind], name=name, mode="markers", marker=marker
        )
    return styled(figure, "Request", "Bid", xaxis_dtick=1)
