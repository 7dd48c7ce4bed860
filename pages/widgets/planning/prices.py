"""What if an offer costs us more, or less?"""

import streamlit as st

from pages.state.plan_state import PlanState
from pages.widgets.messages import plain
from pages.widgets.option_form import OptionForm
from shadowprice.allocation.constraints.prices import by_arm
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import NEW_PRICES


def panel(state: PlanState, plan: Allocation | None) -> None:
    form = OptionForm(PlanTerms, usual=state.choices.terms.keywords(), labels=state.run.labels)
    # Amounts, rules, clusters and the slice have panels of their own.
    elsewhere = "doses", "rules", "explore", "send", "cluster"
    names = [name for name in PlanTerms.declared() if name not in elsewhere]
    st.caption(NEW_PRICES)
    with st.form("prices"):
        for name, column in zip(names, st.columns(len(names)), strict=True):
            with column:
                if name == "cost_column":
                    form.values[name] = _price_columns(state)
                else:
                    form.ask(name)
        if st.form_submit_button("Plan at these prices", type="primary"):
            state.set_terms(**form.values)
            st.rerun()


def _price_columns(state: PlanState) -> dict[str, str]:
    option = PlanTerms.declared()["cost_column"]
    before = by_arm(state.choices.terms.cost_column, state.run.offers)
    chosen = {
        label: st.selectbox(
            plain(f"{option.label} {label}"),
            state.columns,
            state.columns.index(before[arm]) if before.get(arm) in state.columns else None,
            placeholder="None",
            help=option.help,
        )
        for arm, label in enumerate(state.run.labels)
    }
    return {label: column for label, column in chosen.items() if column}
