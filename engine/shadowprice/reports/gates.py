"""The gate inspector's charts."""

import altair as alt
import pandas as pd

from shadowprice.reports.colours import ACCENT, NEUTRAL, offer_colour
from shadowprice.uplift.core.gates import Snapshot

_HEIGHT = 170
_UNIT = alt.Scale(domain=[0, 1])
TRACES = {
    "prediction_loss": "Prediction loss (log)",
    "decision_loss": "Decision loss (experiment)",
    "shadow_price": "Shadow price (λ*)",
    "validation_eom": "Validation EOM",
    "cg_residual": "CG residual",
    "curvature": "Least pᵀHp / pᵀp",
    "solution_norm": "‖v‖",
    "negative_curvature": "Negative curvature (share of solves)",
}


def _colour(labels: list[str]) -> alt.Color:
    scale = alt.Scale(domain=labels, range=[offer_colour(arm) for arm in range(len(labels))])
    legend = alt.Legend(orient="top", title=None, symbolOpacity=1, columns=3, labelLimit=90)
    return alt.Color("offer:N", scale=scale, legend=legend)


def training_chart(
    snapshots: list[Snapshot], labels: list[str], outcome: int, shown: list[str]
) -> alt.LayerChart:
    """Each offer's median gate at each step, inside the range of nine in ten people."""
    rows = [
        {"step": snapshot["step"], "offer": label, "low": low, "gate": median, "high": high}
        for snapshot in snapshots
        for label, (low, _, median, _, high) in zip(labels, snapshot["gates"][outcome], strict=True)
        if label in shown
    ]
    base = alt.Chart(pd.DataFrame(rows), height=_HEIGHT + 140).encode(
        alt.X("step:Q", title="Step"), _colour(labels)
    )
    band = base.mark_area(opacity=0.15).encode(
        alt.Y("low:Q", scale=_UNIT, title="Gate"), alt.Y2("high")
    )
    return band + base.mark_line().encode(alt.Y("gate:Q"))


def people_chart(
    table: pd.DataFrame, segments: pd.Series, labels: list[str], gate: str
) -> alt.VConcatChart:
    """Gates, segments and disagreement, where selecting in one view filters the others."""
    data = table.dropna(subset=gate).assign(
        segment=lambda rows: rows["person"].map(segments.astype(str))
    )
    base = alt.Chart(data.round(4), height=_HEIGHT)
    brush = alt.selection_interval(encodings=["x"], name="gates")
    picked = alt.selection_point(fields=["segment"], name="segments")

    spread = (
        base.transform_filter(picked)
        .transform_calculate(**{gate: f"(min(floor(datum.{gate} * 50), 49) + 0.5) / 50"})
        .mark_bar(size=alt.ExprRef("width / 55"))
        .encode(
            alt.X(
                f"{gate}:Q",
                scale=_UNIT,
                title="Gate: 0 trusts the log, and 1 does not",
            ),
            alt.Y("count():Q", title="People × offers"),
            _colour(labels),
        )
        .add_params(brush)
    )
    by_segment = (
        base.transform_filter(brush)
        .mark_bar()
        .encode(
            alt.X(
                "segment:N",
                sort=list(segments.cat.categories),
                title=None,
                axis=alt.Axis(labelAngle=0, labelOverlap=True),
            ),
            alt.XOffset("offer:N", sort=labels),
            alt.Y(f"mean({gate}):Q", title="Mean gate"),
            _colour(labels),
            opacity=alt.when(picked).then(alt.value(1)).otherwise(alt.value(0.3)),
        )
        .add_params(picked)
    )
    lifts = base.transform_filter(alt.datum.teacher_lift != 0)
    apart = (
        lifts.transform_filter(brush)
        .transform_filter(picked)
        .mark_circle(size=12, opacity=0.45, aria=False)
        .encode(
            alt.X(
                "teacher_lift:Q", title="The Teacher's predicted lift", axis=alt.Axis(tickCount=8)
            ),
            alt.Y("target_lift:Q", title="The Target's"),
            _colour(labels),
        )
    )
    agreement = (
        lifts.transform_aggregate(low="min(teacher_lift)", high="max(teacher_lift)")
        .mark_rule(color=NEUTRAL, strokeDash=[5, 4])
        .encode(x="low:Q", y="low:Q", x2="high", y2="high")
    )
    return alt.vconcat(spread, by_segment, apart + agreement)


def traces_charts(snapshots: list[Snapshot], n_columns: int) -> list[alt.VConcatChart]:
    """One chart for each column, which a browser draws much sooner than one for each trace."""
    value = alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(format=".3~g"))
    panels = [
        alt.Chart(pd.DataFrame(rows, columns=["step", "value"]), title=title, height=80)
        .mark_line(color=ACCENT)
        .encode(alt.X("step:Q", title="Step"), value)
        for name, title in TRACES.items()
        if (rows := [(x["step"], x[name]) for x in snapshots if name in x])
    ]
    return [alt.vconcat(*panels[first::n_columns]) for first in range(n_columns)]
