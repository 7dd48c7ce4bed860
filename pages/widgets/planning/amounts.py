"""How does the response grow with the amount, and which amounts may the plan use?"""

import streamlit as st

from pages.state.plan_state import PlanState
from pages.state.store import cached_run
from pages.widgets.charts import chart
from pages.widgets.pickers import choose
from shadowprice.options.planning import WithDoses
from shadowprice.planning.allocation import Allocation
from shadowprice.reports.doses import Responses, response_chart


def panel(state: PlanState, plan: Allocation | None) -> None:
    option, run = WithDoses.declared()["doses"], cached_run(state.folder, ())
    with st.form("amounts", border=False).container(horizontal=True, vertical_alignment="bottom"):
        hint = option.hint.placeholder
        typed = st.text_input(
            option.label, ", ".join(state.doses), help=option.help, placeholder=hint
        )
        is_pressed = st.form_submit_button("Plan with these amounts", type="primary")
    if is_pressed:
        doses = tuple(WithDoses(doses=typed).doses)
        cached_run(state.folder, doses)  # Amounts that are refused are not saved.
        state.set_terms(doses=doses)
        st.rerun()
    features = [feature.name for feature in run.encoder.features]
    responses = Responses(run, state.audience.sample)
    with st.container(width=320):
        by = choose("Segments by", features, responses.most_telling(), "response by")
    chart(
        f"{state.units.gain_title} for each person, by amount",
        response_chart(responses.table(by), run.roles.treatment),
        "These are the model's predictions for this audience. Dots mark the tested amounts.",
    )
