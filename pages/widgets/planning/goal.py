"""Set a goal in place of a budget, and say what the outcome is worth."""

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
    "gross": "No, it is before the discount",
    "net": "Yes, it is taken off already",
}


def panel(state: PlanState, plan: Allocation | None) -> None:
    left, right = st.columns(2)
    goal, margin = state.choices.goal, state.choices.margin
    outcome, units = state.run.outcome, state.units
    aims = _AIMS | {"revenue": plain(f"The budget that {units.verb(1)} by")}
    with left.form("goal", height="stretch"):
        place = list(_AIMS).index(goal.aim) if goal else 0
        aim = st.radio("Find", list(_AIMS), place, format_func=aims.__getitem__)
        usual = goal.target if goal and goal.aim != "profit" else None
        help = plain(units.a_return)
        target = st.number_input("Target", min_value=0.0, value=usual, format="%g", help=help)
        is_asked = st.form_submit_button("Find the budget", type="primary")
    with right.form("margin", height="stretch"):
        given = {}
        if margin:
            is_whole = margin.value is not None and margin.share == 1
            given = {"value": margin.value, "margin": None if is_whole else margin.share}
        form = OptionForm(MarginOptions, usual=given)
        value, share = form.ask("value"), form.ask("margin")
        basis = None
        if outcome.kind != "yes-no":
            basis = st.radio(
                plain(f"Does {outcome.name} already have the offer's cost taken off?"),
                list(_BASES),
                list(_BASES).index(margin.revenue_is) if margin else None,
                format_func=_BASES.__getitem__,
            )
        currency = st.text_input(
            "Currency", state.choices.currency, max_chars=4, placeholder="Such as $, € or CHF"
        )
        is_given = st.form_submit_button("Work out the profit")
    if is_asked:
        if aim == "profit" and not state.campaign().profits.usable(margin):
            raise InputError(units.missing)
        if aim != "profit" and target is None:
            raise InputError("Give the target.")
        state.choose(goal=Goal(aim, target or 0))
        st.rerun()
    if is_given:
        if share and share > 1:
            raise InputError("A margin is at most 100%. What one unit is worth goes in its value.")
        if share and not (basis or value) and outcome.kind == "amount":
            raise InputError(
                "Answer the question too, so that the cost is subtracted exactly once."
            )
        options = MarginOptions(value=value or None, margin=share or None, revenue_is=basis)
        margin = Margin.of(options, outcome)
        kept = None if goal and goal.aim == "profit" and not margin else goal
        state.choose(margin=margin, goal=kept, currency=currency.strip())
        st.rerun()
