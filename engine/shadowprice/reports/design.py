"""An experiment's design in words, as a table and as a chart."""

import altair as alt
import pandas as pd

from shadowprice.data.design import Design
from shadowprice.reports.colours import ACCENT

_MOST_STRATA, _MOST_FEATURES = 20, 12


def design_sentence(design: Design) -> str:
    units = "single people"
    if design.cluster:
        units = f"{design.n_clusters:,} whole groups by '{design.cluster}'"
    if len(design.strata) < 2:
        return f"Offers went at random to {units}."
    strata = f"each of {len(design.strata):,} strata"
    return f"Offers went at random to {units}, with their own probabilities in {strata}."


def strata_table(design: Design) -> pd.DataFrame:
    rows = [
        (
            x.name or "Everyone",
            f"{sum(x.counts):,}",
            *(f"{n / sum(x.counts):.0%}" for n in x.counts),
        )
        for x in design.strata[:_MOST_STRATA]
    ]
    return pd.DataFrame(rows, columns=["Stratum or wave", "Rows", *design.offers])


def balance_chart(balance: dict[str, float]) -> alt.Chart:
    """The features that differ most, on an axis long enough that noise looks small."""
    largest = sorted(balance.items(), key=lambda item: -item[1])[:_MOST_FEATURES]
    scale = alt.Scale(domain=[0, max(0.3, largest[0][1])])
    return (
        alt.Chart(pd.DataFrame(largest, columns=["Feature", "Difference"]), height=alt.Step(22))
        .mark_bar(color=ACCENT)
        .encode(
            x=alt.X("Difference:Q", scale=scale, title="Difference, in standard deviations"),
            y=alt.Y("Feature:N", sort=None, title=None),
            tooltip=["Feature", alt.Tooltip("Difference:Q", format=".2f")],
        )
    )
