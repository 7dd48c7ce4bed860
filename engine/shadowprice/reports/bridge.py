"""What a run's Bridge found and earned, in words and a picture."""

import altair as alt
import pandas as pd

from shadowprice.planning.bridge import BUDGET_SHARE, PER_PEOPLE, BridgeFindings, GateVerdict
from shadowprice.planning.wording import Units
from shadowprice.reports.colours import ACCENT, LOSS

DIAGNOSES: dict[GateVerdict, tuple[str, str]] = {
    "healthy": (
        "The gates are healthy.",
        "They are open where the log misleads, as experiment rows that they never saw confirm.",
    ),
    "harmful": (
        "The gates do harm.",
        "The plan measures clearly worse than with shut gates. Train with a fixed gate of 0.",
    ),
    "unproven": (
        "The gates are unproven.",
        "The experiment does not show that the log misleads more for some people than for others.",
    ),
    "collapsed-to-teacher": (
        "The gates are open for everyone.",
        "The experiment contradicts the log throughout. Look for what biased the log.",
    ),
    "collapsed-to-target": (
        "The gates are shut.",
        "The experiment finds no fault with what the log says about who responds.",
    ),
    "never-moved": (
        "The gates never moved.",
        "The experiment gave them no direction. Train for more epochs, or on a larger experiment.",
    ),
}


def whom_sentence(found: BridgeFindings) -> str | None:
    if not (misled := [group for group in found.groups if group.is_misled]):
        return None
    lead = "The log misleads" if found.verdict == "healthy" else "The Bridge doubts the log"
    whom = "; or ".join(" and ".join(group.conditions) for group in misled)
    return f"{lead} for {sum(x.share for x in misled):.0%} of people: those with {whom}."


def earned_sentences(found: BridgeFindings, units: Units) -> list[str]:
    gains = {"shut gates": found.over_shut_gates, "no log": found.over_no_log}
    lines = [f"Against {x}, the plan {units.moves(y)}." for x, y in gains.items() if y]
    basis = (
        f"That is measured on the experiment, for {PER_PEOPLE:,} people, at {BUDGET_SHARE:.0%} of "
        "the way along the budget slider."
    )
    return [*lines, basis] if lines else []


def groups_chart(found: BridgeFindings) -> alt.LayerChart:
    table = pd.DataFrame(
        {
            "group": f"{' and '.join(x.conditions) or 'Everyone'} ({x.share:.0%} of people)",
            "gate": x.gate,
            "colour": LOSS if x.is_misled else ACCENT,
        }
        for x in found.groups
    )
    base = alt.Chart(table, height=alt.Step(52)).encode(y=alt.Y("group:N", sort=None, axis=None))
    title = "Mean gate: 0 trusts the log, and 1 does not"
    bars = base.mark_bar(height=14, yOffset=8).encode(
        x=alt.X("gate:Q", scale=alt.Scale(domain=[0, 1]), title=title),
        color=alt.Color("colour:N", scale=None),
    )
    names = base.mark_text(align="left", dy=-9, limit=alt.ExprRef("width"), color="currentColor")
    return bars + names.encode(x=alt.value(2), text="group:N")
