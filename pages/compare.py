"""Which method wins on this data?"""

from contextlib import suppress

import streamlit as st

from pages.state.setup import SAMPLE_SETUP, Setup, current_setup
from pages.state.store import workspace
from pages.widgets.first_run import SAMPLE_RUN
from pages.widgets.job_progress import show_jobs
from pages.widgets.league import show_league_table
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose_file
from shadowprice.jobs.job import Job
from shadowprice.jobs.queue import NameTaken, start_job
from shadowprice.options.comparison import USUAL_METHODS, CompareOptions, ComparisonSettings
from shadowprice.reports.league import curves_figure, gains_figure
from shadowprice.runs.comparisons import Comparison
from shadowprice.uplift.registry import METHODS

_NO_FILE = "None"
# These have a place of their own on the page, or keep their defaults.
_ELSEWHERE = ("build_log", "predictions", "reference", "budget_per_head", "settings", "device")


def compare() -> None:
    st.title("Compare")
    saved = workspace().comparisons()
    if not saved and not Job.all(workspace().jobs, "comparison"):
        with suppress(NameTaken):  # Another browser started it first.
            sample = CompareOptions(**SAMPLE_SETUP.keywords, seeds=1)
            start_job(workspace(), "comparison", SAMPLE_RUN, sample)
    show_jobs(Job.all(workspace().jobs, "comparison"))
    if saved:
        name = st.sidebar.selectbox("Comparison", list(saved))
        with showing_bad_input():
            _result(Comparison.read(saved[name]))
    st.subheader("New comparison")
    if setup := current_setup():
        _form(setup)


def _result(comparison: Comparison) -> None:
    (st.success if comparison.winner else st.info)(plain(comparison.explanation))
    show_league_table(comparison)
    for column, figure in zip(st.columns(2), (gains_figure, curves_figure), strict=True):
        column.plotly_chart(figure(comparison), config={"displayModeBar": False})
    show_notices(comparison.notices)


def _form(setup: Setup) -> None:
    with st.container(border=True):
        form, declared = OptionForm(ComparisonSettings), ComparisonSettings.declared()
        form.values["methods"] = st.multiselect(
            declared["methods"].label,
            list(METHODS),
            USUAL_METHODS,
            accept_new_options=True,
            help=declared["methods"].help,
            key="compared methods",
            persist_state="session",
        )
        left, right = st.columns(2)
        with left:
            name = st.text_input(
                "Comparison name",
                setup.experiment.stem[:60],
                help="Under an earlier name, finished fits are reused and the result is replaced.",
            )
            if not setup.has_log:
                form.ask("build_log")
            form.ask_the_rest(without=_ELSEWHERE)
        with right:
            if own := choose_file(
                declared["predictions"].label, "own predictions", _NO_FILE, _NO_FILE
            ):
                form.values["predictions"] = {own.name: own}
        if st.button("Start comparing", type="primary"):
            with showing_bad_input():
                start_job(
                    workspace(),
                    "comparison",
                    name.strip(),
                    CompareOptions(**setup.keywords, **form.given),
                )
                st.rerun()


if __name__ == "__main__":
    compare()
