"""Set a goal in place of a budget, and give the margin."""

import streamlit as st

from pages.state.plan_state import PlanState
from pages.widgets.messages import plain
from pages.widgets.option_form import OptionForm
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.goals import AIMS, Aim, Goal
from shadowprice.errors import InputError
from shadowprice.options.planning import BudgetOrGoal, MarginOptions, RevenueBasis
from shadowprice.planning.allocation import Allocation

_AIMS: dict[Aim, str] = {aim: BudgetOrGoal.declared()[name].label for name, aim in AIMS.items()}
_BASES: dict[RevenueBasis, str] = {
    "gross": "No, revenue is before the discount",
    "net": "Yes, it is taken off already",
}


def goal_panel(state: PlanState, plan: Allocation | None) -> None:
    left, right = st.columns(2)
    goal, margin = state.choices.goal, state.choices.margin
    with left.form("goal", height="stretch"):
        place = list(_AIMS).index(goal.aim) if goal else 0
        aim = st.radio("Find", list(_AIMS), place, format_func=_AIMS.__getitem__)
        usual = goal.target if goal and goal.aim != "profit" else None
        help = "A return is extra revenue for each unit spent."
        target = st.number_input("Target", min_value=0.0, value=usual, format="%g", help=help)
        is_asked = st.form_submit_button("Find the budget", type="primary")
    with right.form("margin", height="stretch"):
        form = OptionForm(MarginOptions, usual={"margin": margin.share if margin else None})
        share = form.ask("margin")
        basis = st.radio(
            plain(f"Does {state.run.roles.revenue} already have the offer's cost taken off?"),
            list(_BASES),
            list(_BASES).index(margin.revenue_is) if margin else None,
            format_func=_BASES.__getitem__,
        )
        is_given = st.form_submit_button("Use this margin")
    if is_asked:
        if aim == "profit" and margin is None:
            raise InputError("Give the margin first.")
        if aim != "profit" and target is None:
            raise InputError("Give the target.")
        state.choose(goal=Goal(aim, target or 0))
        st.rerun()
    if is_given:
        if share and not basis:
            raise InputError(
                "Answer the question too, so that the cost is subtracted exactly once."
            )
        kept = None if goal and goal.aim == "profit" and not share else goal
        state.choose(margin=Margin(share, basis) if share and basis else None, goal=kept)
        st.rerun()
