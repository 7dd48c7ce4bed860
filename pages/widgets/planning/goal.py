"""Set a goal in place of a budget, and give the margin."""

import streamlit as st

from pages.widgets.messages import plain
from pages.widgets.planning.desk import Desk
from shadowprice.allocation.goals import Aim, Goal
from shadowprice.allocation.money import Margin
from shadowprice.api.findings import Allocation
from shadowprice.errors import InputError

_AIMS: dict[Aim, str] = {
    "average-return": "The most I can spend at an average return of",
    "marginal-return": "The most I can spend while the last unit returns",
    "revenue": "The budget for extra revenue of",
    "profit": "The most profitable budget",
}
_BASES = {"gross": "No, revenue is before the discount", "net": "Yes, it is taken off already"}


def goal_panel(desk: Desk, plan: Allocation | None) -> None:
    left, right = st.columns(2)
    goal, margin = desk.choices.goal, desk.choices.margin
    with left.form("goal", height="stretch"):
        place = list(_AIMS).index(goal.aim) if goal else 0
        aim = st.radio("Find", list(_AIMS), place, format_func=_AIMS.__getitem__)
        usual = goal.target if goal and goal.aim != "profit" else None
        help = "A return is extra revenue for each unit spent."
        target = st.number_input("Target", min_value=0.0, value=usual, format="%g", help=help)
        is_asked = st.form_submit_button("Find the budget", type="primary")
    with right.form("margin", height="stretch"):
        percent = st.number_input(
            "Margin, %",
            0.0,
            100.0,
            100 * margin.share if margin else None,
            format="%g",
            help="The share of a sale at full price that is profit. Leave it empty for no profit.",
        )
        basis = st.radio(
            plain(f"Does {desk.record.roles.revenue} already have the offer's cost taken off?"),
            list(_BASES),
            list(_BASES).index(margin.revenue_is) if margin else None,
            format_func=_BASES.__getitem__,
        )
        is_given = st.form_submit_button("Use this margin")
    if is_asked:
        if (margin if aim == "profit" else target) is None:
            raise InputError("Give the margin first." if aim == "profit" else "Give the target.")
        desk.choose(goal=Goal(aim, target or 0))
        st.rerun()
    if is_given:
        if percent and not basis:
            raise InputError(
                "Answer the question too, so that the cost is subtracted exactly once."
            )
        kept = None if goal and goal.aim == "profit" and not percent else goal
        desk.choose(margin=Margin(percent / 100, str(basis)) if percent else None, goal=kept)
        st.rerun()
