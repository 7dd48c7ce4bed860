"""Freeze the plan as a policy, for decisions about one customer at a time."""

import datetime

import streamlit as st

from pages.server.visitors import is_read_only, require_writer
from pages.state.plan_state import PlanState
from pages.state.records import subject_of
from pages.state.store import workspace
from pages.widgets.messages import plain, show_notices
from pages.widgets.option_form import OptionForm
from shadowprice.api.policy import policy
from shadowprice.data.parsing import today
from shadowprice.errors import InputError
from shadowprice.options.live import Traffic
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import amount


def panel(state: PlanState, plan: Allocation | None) -> None:
    if plan is None:
        return
    if state.file is None:
        raise InputError("Choose an audience, as a sample of the people whom you expect.")
    st.write(
        f"A policy gives this plan's offers as people come, within its budget of "
        f"{amount(plan.budget)} and its rules. The audience is a sample of those people."
    )
    # A click on a plan that has since changed publishes nothing.
    with st.form(f"publish {subject_of(state.key, plan.budget, plan.terms)}", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Policy name", max_chars=100).strip()
            expect = OptionForm(Traffic).ask("expect")
            help = "The budget is then spread over the time to the end of this day, in UTC."
            label = Traffic.declared()["until"].label
            until = st.date_input(label, None, today(), datetime.date.max, help=help)
        replaces = st.checkbox("Take over from a policy of that name, and from what it has spent")
        is_pressed = st.form_submit_button("Publish it", disabled=is_read_only())
    if not is_pressed:
        return
    require_writer()
    path = workspace().policy_path(name)
    if not replaces and (path.exists() or path.with_suffix(".ledger").exists()):
        raise InputError(f"There is a policy '{name}' already. Take over, or choose another name.")
    with st.spinner("Freezing the plan"):
        frozen = policy(
            state.run,
            state.file.path,
            plan.budget,
            **plan.terms.keywords(),
            expect=expect,
            until=datetime.datetime.combine(until, datetime.time.max) if until else None,
            id=state.id,
            repeats=state.repeats,
            suppress=[file.path for file in state.suppress],
            out=path,
        )
    st.success(plain(f"'{name}' is on the Live page. {frozen.record.promise}"))
    show_notices(x for x in frozen.record.notices if x not in plan.notices)
