"""The response to the amount, segment by segment."""

import altair as alt
import numpy as np
import pandas as pd

from shadowprice.data.segments import segments_of
from shadowprice.reports.colours import series_colour
from shadowprice.reports.figures import HEIGHT
from shadowprice.runs.uplift_run import UpliftRun

_PEOPLE, _MOST_SEGMENTS = 4_096, 8


class Responses:
    """A sample's predicted gain over the control, at each tested amount."""

    def __init__(self, run: UpliftRun, features: np.ndarray) -> None:
        features = features[:: len(features) // _PEOPLE + 1]
        gains = run.model.predict(features).extra_revenue.numpy()
        self._gains = pd.DataFrame(gains, columns=[offer.amount for offer in run.offers])
        self._segments = segments_of(run.encoder, features)

    def most_telling(self) -> str | None:
        """The feature whose segments differ most in their mean response."""
        own = self._gains.mean(axis=1)
        spreads = {x: own.groupby(y).transform("mean").var() for x, y in self._segments.items()}
        return max(spreads, key=spreads.__getitem__, default=None)

    def table(self, by: str | None) -> pd.DataFrame:
        """The largest segments' means."""
        segments = self._segments[by] if by else np.full(len(self._gains), "Everyone")
        groups = self._gains.groupby(segments)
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
