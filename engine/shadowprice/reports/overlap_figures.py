"""The figures of an offline evaluation."""

from html import escape

import altair as alt
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from shadowprice.offline_eval.decision import Candidate, Decision
from shadowprice.offline_eval.estimators import estimates
from shadowprice.offline_eval.scores import Scores
from shadowprice.planning.wording import amount
from shadowprice.reports.colours import ACCENT, series_colour
from shadowprice.reports.figures import DASHED, histograms, styled

_CLIPS = (1, 2, 5, 10, 20, 50, 100)


def candidates_table(decision: Decision) -> pd.DataFrame:
    decision = decision.as_shown()

    def row(x: Candidate) -> dict[str, str]:
        gain = f"{x.gain.estimate:+.3g} ({x.gain.low:+.3g} to {x.gain.high:+.3g})"
        return {
            "Policy": x.name,
            "Value (95% interval)": f"{amount(x.value)} ({amount(x.low)} to {amount(x.high)})",
            "Against the live policy": "" if x is decision.live else gain,
            "Cold-start share": f"{x.cold_start:.1%}",
            "Effective sample": f"{x.ess:.0%}",
        }

    return pd.DataFrame(map(row, [decision.live, *decision.candidates]))


def classifier_distributions(scores: Scores, policy: int) -> alt.Chart:
    probabilities = {name: 1 / (1 + x) for name, x in _ratios(scores, policy).items()}
    return histograms(
        probabilities, "Classifier's probability that an impression is the log's", "%"
    )


def weight_distributions(scores: Scores, policy: int) -> alt.Chart:
    weights = {name: x.clip(0.01, 100) for name, x in _ratios(scores, policy).items()}
    return histograms(weights, "Weight, shown from 0.01 to 100", is_log=True)


def _ratios(scores: Scores, policy: int) -> dict[str, np.ndarray]:
    return {"The log's": scores.ratio[:, policy], "The candidate's": scores.own_ratio[:, policy]}


def estimators_figure(scores: Scores, policy: int, candidate: Candidate, clip: float) -> go.Figure:
    found = {name: values[policy] for name, values in estimates(scores, clip).items()}
    marker = {"size": 11, "color": ACCENT}
    figure = go.Figure(go.Scatter(x=[*found.values()], y=[*found], mode="markers", marker=marker))
    figure.add_vrect(candidate.low, candidate.high, fillcolor=ACCENT, opacity=0.15, line_width=0)
    figure.add_vline(float(scores.reward.mean()), line=DASHED)
    return styled(figure, "Value per request", "")


def clip_figure(scores: Scores, policy: int) -> go.Figure:
    figure = go.Figure()
    by_clip = [estimates(scores, clip) for clip in _CLIPS]
    for place, name in enumerate(("Weighted DR", "SNIPS", "IPS")):
        values = [found[name][policy] for found in by_clip]
        figure.add_scatter(x=_CLIPS, y=values, name=name, line={"color": series_colour(place)})
    axis = {"type": "log", "tickvals": _CLIPS}
    return styled(figure, "Largest weight allowed", "Value per request", xaxis=axis)


def cold_segments_figure(segments: pd.DataFrame, policy: str) -> go.Figure:
    own = segments[(segments["policy"] == policy) & (segments["share"] > 0.01)]
    worst = own.assign(size=own["cold"] ** 2 * own["share"]).nlargest(8, "size").iloc[::-1]
    names = [escape(f"{x.feature}: {x.segment} ({x.share:.0%})") for x in worst.itertuples()]
    figure = go.Figure(go.Bar(x=worst["cold"], y=names, orientation="h", marker_color=ACCENT))
    return styled(figure, "Cold-start share in the segment", "", xaxis={"tickformat": ".1~%"})
