"""Which method wins on this data?"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import streamlit as st

from pages.state.address import recall, remember, stored_input
from pages.state.pins import Missing
from pages.state.store import workspace
from pages.widgets.first_run import SAMPLE_RUN
from pages.widgets.gate_views import FIXED_GATES
from pages.widgets.job_progress import show_jobs
from pages.widgets.league import show_league_table
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose_file
from pages.widgets.setup import SAMPLE_SETUP, Setup, current_setup
from pages.widgets.tasks import finished, jobs_of, start_button, start_sample
from shadowprice.options.comparison import USUAL_METHODS, CompareOptions, ComparisonSettings
from shadowprice.reports.league import curves_figure, gains_figure
from shadowprice.runs.comparisons import Comparison
from shadowprice.uplift.registry import METHODS

_NO_FILE = "None"
# These have a place of their own on the page, or keep their defaults.
_ELSEWHERE = ("build_log", "predictions", "reference", "budget_per_head", "settings", "device")


def compare() -> None:
    st.title("Compare")
    start_sample("comparison", CompareOptions(**SAMPLE_SETUP.keywords, seeds=1), SAMPLE_RUN)
    if name := finished("comparison"):
        remember("comparison", name)
    show_jobs(jobs_of("comparison", is_mine=False))
    saved = workspace().comparisons()
    with st.container(), showing_bad_input():
        if name := _choose(saved):
            _result(name, Comparison.read(saved[name]))
    st.header("New comparison")
    with st.container(), showing_bad_input():
        if (setup := current_setup()) and setup.is_randomised:
            _form(setup)
        elif setup:
            st.info("Methods are compared on an experiment, and the Data page has only a log.")


def _choose(saved: Mapping[str, Path]) -> str | None:
    """A test of fixed gates belongs to the Gates page, so this one does not open on it."""
    name = recall("comparison") or next((x for x in saved if not x.startswith(FIXED_GATES)), None)
    if name:
        remember("comparison", name)
    if saved:
        shown = stored_input("comparison", name if name in saved else None)
        st.sidebar.selectbox("Comparison", [*saved], **shown)
    if name and name not in saved:
        raise Missing(f"'{name}' was deleted. Choose another.")
    return name


def _result(name: str, comparison: Comparison) -> None:
    (st.success if comparison.winner else st.info)(plain(f"{name}: {comparison.explanation}"))
    show_league_table(comparison)
    for column, figure in zip(st.columns(2), (gains_figure, curves_figure), strict=True):
        column.plotly_chart(figure(comparison), config={"displayModeBar": False})
    show_notices(comparison.notices)


def _form(setup: Setup) -> None:
    st.write(plain(f"On {setup.sources}, as chosen on the Data page."))
    with st.container(border=True):
        form, declared = OptionForm(ComparisonSettings, "comparison"), ComparisonSettings.declared()
        form.values["methods"] = st.multiselect(
            declared["methods"].label,
            list(METHODS),
            accept_new_options=True,
            help=declared["methods"].help,
            **stored_input("compared methods", recall("compared methods", [*USUAL_METHODS])),
        )
        left, right = st.columns(2)
        with left:
            if not setup.has_log:
                form.ask("build_log")
            form.ask_the_rest(without=_ELSEWHERE)
        with right:
            label = declared["predictions"].label
            if own := choose_file(label, "own predictions", _NO_FILE, _NO_FILE):
                form.values["predictions"] = {own.name: own}
        options = partial(CompareOptions, **setup.keywords, **form.given)
        is_ready = form.values["methods"] or own
        start_button(
            "comparison", "Start comparing", setup.experiments[0], options if is_ready else None
        )


if __name__ == "__main__":
    compare()
