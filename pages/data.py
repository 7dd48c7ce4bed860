"""Bring an experiment and a log, say what their columns mean, and see the checks."""

from functools import partial
from pathlib import Path

import pyarrow as pa
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.state.setup import SAMPLE_SETUP, Setup, set_setup
from pages.state.store import SAMPLE_EXPERIMENT, SAMPLE_LOG, Stamped, cached_table, workspace
from pages.widgets.design import show_design, show_questions
from pages.widgets.messages import plain, show_notices, stopping_on_bad_input
from pages.widgets.offer_table import offer_table
from pages.widgets.option_form import set_input
from pages.widgets.pickers import choose_file
from pages.widgets.role_form import role_form
from shadowprice.data.checkup import Checkup, check_data
from shadowprice.data.design import Answer, Unanswered
from shadowprice.errors import quoted
from shadowprice.options.roles import ColumnRoles

_NO_LOG = "No log"


def data() -> None:
    st.title("Data")
    answer = st.container()
    set_setup(None)
    left, right = st.columns(2)
    with left:
        experiment = (
            choose_file("Experiment", "experiment", SAMPLE_EXPERIMENT) or SAMPLE_SETUP.experiment
        )
        more = _more_experiments(experiment)
    with right:
        usual_log = SAMPLE_LOG if experiment == SAMPLE_SETUP.experiment else _NO_LOG
        log = choose_file("Historical log (optional)", f"log {experiment}", usual_log, _NO_LOG)

    st.subheader("Columns")
    file = Stamped.of(experiment)
    with stopping_on_bad_input(answer):
        roles = role_form(file)
        with st.expander("The experiment's first rows"):
            st.dataframe(_first_rows(file), hide_index=True)
        if isinstance(roles, str):
            answer.info(roles)
            return
        experiments = tuple(map(Stamped.of, (experiment, *more)))
        checkup = _checkup(experiments, Stamped.of(log) if log else None, roles)
    if isinstance(checkup, Unanswered):
        with answer:
            show_questions(checkup.questions, partial(_take_answer, file))
        if checkup.design:
            show_design(checkup.design, is_settled=False)
        return
    set_setup(Setup(experiment, log, roles, more))
    _show_answer(answer, checkup)
    show_design(checkup.design, is_settled=True)
    st.subheader("Checks")
    show_notices(checkup.notices)
    offer_table(checkup.offers)
    st.caption(plain(f"Features: {quoted(checkup.features, 200) or 'none'}"))


def _take_answer(file: Stamped, answer: Answer) -> None:
    """It fills in the form, where it can be taken back."""
    set_input(str(file.path), ColumnRoles.declared()[answer.option], answer.value)


@st.cache_data(max_entries=16, show_spinner=False)
def _first_rows(file: Stamped) -> pa.Table:
    return pa.table(pa.concat_batches(cached_table(file).cells.slice(0, 50).to_batches()))


@st.cache_data(max_entries=16, show_spinner="Checking")
def _checkup(
    experiments: tuple[Stamped, ...], log: Stamped | None, roles: ColumnRoles
) -> Checkup | Unanswered:
    try:
        return check_data(
            [*map(cached_table, experiments)], cached_table(log) if log else None, roles
        )
    except Unanswered as questions:
        return questions


def _more_experiments(first: Path) -> tuple[Path, ...]:
    known = {name: path for name, path in workspace().files().items() if path != first}
    if not known:
        return ()
    chosen = st.multiselect(
        "More experiments",
        list(known),
        placeholder="None",
        help="Other files with the same columns. Each has its own probabilities.",
        key=f"more experiments {first}",
        persist_state="session",
    )
    return tuple(known[name] for name in chosen if name in known)


def _show_answer(place: DeltaGenerator, checkup: Checkup) -> None:
    n_rows, n_offers = checkup.offers["Experiment rows"].sum(), len(checkup.offers) - 1
    size = f"{n_rows:,} experiment rows, {n_offers} offer{'s' * (n_offers > 1)} and a control"
    n_warnings = sum(notice.level != "info" for notice in checkup.notices)
    with place.container(horizontal=True, vertical_alignment="center"):
        if n_warnings:
            st.warning(f"You can train on {size}, but first read the checks below.")
        else:
            st.success(f"Ready to train: {size}.")
        st.page_link("pages/train.py", label="Go to Train", icon=":material/arrow_forward:")


if __name__ == "__main__":
    data()
