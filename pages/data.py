"""Bring an experiment and a log, say what their columns mean, and see the checks."""

from functools import partial

import pyarrow as pa
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.state.store import Stamped, cached_table
from pages.widgets.design import show_design
from pages.widgets.messages import plain, show_error, show_notices
from pages.widgets.option_form import set_input
from pages.widgets.pickers import scope_of
from pages.widgets.questions import show_questions
from pages.widgets.role_form import role_form
from pages.widgets.setup import (
    SAMPLE_SETUP,
    Setup,
    choose_sources,
    is_randomised,
    refuse,
    take_as_log,
)
from pages.widgets.text_table import text_table
from shadowprice.data.checkup import Checkup, check_data
from shadowprice.data.design import AS_A_LOG, Answer, Unanswered
from shadowprice.errors import InputError, quoted
from shadowprice.options.roles import ColumnRoles
from shadowprice.planning.wording import counted


def data() -> None:
    st.title("Data")
    answer = st.container()
    try:
        _choose_and_check(answer)
    except InputError as error:
        show_error(error, answer)


def _choose_and_check(answer: DeltaGenerator) -> None:
    experiments, log = choose_sources()
    if experiments[0] in SAMPLE_SETUP.experiments:
        answer.caption(
            "These files are simulated. Upload your own experiment: one row for each person, with "
            "the offer that they got at random, what came of it, and what you knew of them before."
        )
        label = "No experiment yet? Design one"
        answer.page_link("pages/design.py", label=label, icon=":material/science:")

    st.header("Columns")
    file, scope = Stamped.of(experiments[0]), scope_of("experiment")
    roles = role_form(file, scope)
    with st.expander("The experiment's first rows"):
        st.dataframe(_first_rows(file), hide_index=True)
    if isinstance(roles, str):
        answer.info(roles)
        return
    setup = Setup(experiments, log, roles, is_randomised())
    logged = Stamped.of(log) if log else None
    try:
        checkup = _checkup(tuple(map(Stamped.of, experiments)), logged, roles, setup.is_randomised)
    except InputError as error:
        refuse(setup)
        show_error(error, answer)
        _offer_provisional(answer, error)
        return
    if isinstance(checkup, Unanswered):
        refuse(setup)
        with answer:
            show_questions(checkup.questions, partial(_take_answer, scope))
        _offer_provisional(answer, checkup)
        if checkup.design:
            show_design(checkup.design, is_settled=False)
        return
    _show_answer(answer, checkup)
    if setup.is_randomised:
        show_design(checkup.design, is_settled=True)
    st.header("Checks")
    show_notices(checkup.notices)
    text_table(checkup.offers)
    st.caption(plain(f"Features: {quoted(checkup.features, 200) or 'none'}"))


def _offer_provisional(place: DeltaGenerator, refusal: InputError) -> None:
    if AS_A_LOG in str(refusal):
        place.button("The offers were not random: use it as a log", on_click=take_as_log)


def _take_answer(scope: str, answer: Answer) -> None:
    """It fills in the form, where it can be taken back."""
    set_input(scope, ColumnRoles.declared()[answer.option], answer.value)


@st.cache_data(max_entries=16, show_spinner=False)
def _first_rows(file: Stamped) -> pa.Table:
    return pa.table(pa.concat_batches(cached_table(file).cells.slice(0, 50).to_batches()))


@st.cache_data(max_entries=16, show_spinner="Checking")
def _checkup(
    experiments: tuple[Stamped, ...], log: Stamped | None, roles: ColumnRoles, is_randomised: bool
) -> Checkup | Unanswered:
    try:
        return check_data(
            [*map(cached_table, experiments)],
            cached_table(log) if log else None,
            roles,
            is_randomised,
        )
    except Unanswered as questions:
        return questions


def _show_answer(place: DeltaGenerator, checkup: Checkup) -> None:
    rows, n_offers = checkup.offers.iloc[:, 1], len(checkup.offers) - 1
    size = f"{rows.sum():,} {str(rows.name).lower()}, {counted(n_offers, 'offer')} and a control"
    n_warnings = sum(notice.level != "info" for notice in checkup.notices)
    with place.container(horizontal=True, vertical_alignment="center"):
        if n_warnings:
            st.warning(f"You can train on {size}, but first read the checks below.")
        else:
            st.success(f"Ready to train: {size}.")
        st.page_link("pages/train.py", label="Go to Train", icon=":material/arrow_forward:")


if __name__ == "__main__":
    data()
