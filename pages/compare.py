"""Which method wins on this data?"""

from contextlib import suppress

import streamlit as st

from pages.widgets.first_run import SAMPLE_RUN
from pages.widgets.job_progress import show_jobs
from pages.widgets.league import show_league_table
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.pickers import choose_file
from pages.widgets.setup import SAMPLE_SETUP, current_setup
from pages.widgets.store import workspace
from shadowprice.api.background import NameTaken, Setup, start_comparison
from shadowprice.api.comparing import USUAL_METHODS, Contest
from shadowprice.reports.league import curves_figure, gains_figure
from shadowprice.runs.comparisons import Comparison
from shadowprice.runs.jobs import Job
from shadowprice.uplift.registry import METHODS

_NO_FILE = "None"


def compare() -> None:
    st.title("Compare")
    saved = workspace().comparisons()
    if not saved and not Job.all(workspace().jobs, "comparison"):
        with suppress(NameTaken):  # Another browser started it first.
            start_comparison(workspace(), SAMPLE_RUN, SAMPLE_SETUP, Contest(USUAL_METHODS, seeds=1))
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
        column.plotly_chart(
            figure(comparison.league, comparison.revenue), config={"displayModeBar": False}
        )
    show_notices(comparison.notices)


def _form(setup: Setup) -> None:
    with st.container(border=True):
        entries = st.multiselect(
            "Methods",
            list(METHODS),
            USUAL_METHODS,
            accept_new_options=True,
            help="You can also type one with options, such as `ips learn-from=both`.",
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
            seeds = st.number_input("Seeds", 1, 20, Contest.seeds)
            builds_log = not setup.has_log and st.checkbox(
                "Build a biased log from part of the experiment"
            )
        with right:
            own = choose_file(
                "Your own predictions (optional)", "own predictions", _NO_FILE, _NO_FILE
            )
        if st.button("Start comparing", type="primary"):
            with showing_bad_input():
                contest = Contest(tuple(entries), seeds, builds_log=builds_log)
                start_comparison(
                    workspace(), name.strip(), setup, contest, {own.name: own} if own else None
                )
                st.rerun()


if __name__ == "__main__":
    compare()
