"""The response to the amount, segment by segment."""

import altair as alt
import numpy as np
import pandas as pd

from shadowprice.data.segments import segments_of
from shadowprice.reports.colours import series_colour
from shadowprice.reports.figures import HEIGHT
from shadowprice.runs.uplift_run import UpliftRun

_PEOPLE, _MOST_SEGMENTS = 4_096, 8


def most_telling(run: UpliftRun, features: np.ndarray) -> str | None:
    """The feature whose segments differ most in their mean response."""
    gains, segments = _gains(run, features)
    means = {x: gains.mean(axis=1).groupby(y).transform("mean").var() for x, y in segments.items()}
    return max(means, key=means.__getitem__, default=None)


def response_table(run: UpliftRun, features: np.ndarray, by: str | None) -> pd.DataFrame:
    """The largest segments' predicted gain over the control, at each tested amount."""
    gains, segments = _gains(run, features)
    groups = gains.groupby(segments[by] if by else np.full(len(gains), "Everyone"))
    means = groups.mean()[groups.size().rank(method="first", ascending=False) <= _MOST_SEGMENTS]
    return means.rename_axis(index="segment", columns="amount").stack().reset_index(name="gain")


def response_chart(table: pd.DataFrame, title: str) -> alt.Chart:
    names = [*table["segment"].unique()]
    scale = alt.Scale(domain=names, range=[series_colour(n) for n in range(len(names))])
    legend = alt.Legend(orient="top", title=None, columns=3)
    return (
        alt.Chart(table, height=HEIGHT + 60)
        .mark_line(point=True, interpolate="monotone")
        .encode(
            x=alt.X("amount:Q", title=title),
            y=alt.Y("gain:Q", title=None),
            color=alt.Color("segment:N", scale=scale, legend=legend),
        )
    )


def _gains(run: UpliftRun, features: np.ndarray) -> tuple[pd.DataFrame, dict[str, pd.Categorical]]:
    features = features[:: len(features) // _PEOPLE + 1]
    gains = run.model.predict(features).extra_revenue.numpy()
    amounts = [offer.amount for offer in run.offers]
    return pd.DataFrame(gains, columns=amounts), segments_of(run.encoder, features)
