"""A first experiment's design, in words and as a figure."""

import plotly.graph_objects as go

from shadowprice.planning.design import ExperimentDesign
from shadowprice.planning.wording import amount, people
from shadowprice.reports.colours import ACCENT, series_colour
from shadowprice.reports.figures import DASHED, styled


def design_sentences(found: ExperimentDesign) -> list[str]:
    groups = f" in {found.clusters:,} clusters" if found.clusters else ""
    strata = f", within {found.strata:,} strata" if found.strata > 1 else ""
    mix = ", ".join(f"{count:,} get '{label}'" for label, count in found.mix.items())
    cost = "Its cost is unknown without prices."
    if found.cost is not None:
        cost = f"The offers cost {amount(found.cost)}."
    unit = "per customer" if found.is_in_units else "standard deviations"
    return [
        f"The test has {people(found.rows)}{groups}{strata}: {mix}. {cost}",
        f"Four times in five, it finds an average effect of {amount(found.detects)} {unit}.",
        f"Targeting needs far more. Between two halves of these people, it finds only a difference "
        f"in effect of {amount(2 * found.detects)}. Finding one of {amount(found.detects)} takes "
        f"{people(found.people_for_targeting)}, and more if the halves have yet to be learnt.",
    ]


def power_figure(found: ExperimentDesign) -> go.Figure:
    curve, figure = found.power_curve(), go.Figure()
    lines = {
        "average_effect": ("An average effect", ACCENT),
        "difference_between_halves": ("A difference between halves", series_colour(1)),
    }
    for column, (name, colour) in lines.items():
        figure.add_scatter(x=curve["people"], y=curve[column], name=name, line_color=colour)
    figure.add_vline(found.rows, line=DASHED, annotation_text="This test")
    unit = "per customer" if found.is_in_units else "in standard deviations"
    return styled(figure, "People in the test", f"Effect found, {unit}", yaxis_rangemode="tozero")
