"""The inputs that decide between trusting a log and testing. They hold on every page."""

import streamlit as st

from pages.widgets.store import Stamped, cached
from shadowprice.offline_eval.routing import Decision
from shadowprice.offline_eval.settings import Stakes
from shadowprice.runs.evaluation_run import EvaluationRun


def chosen_decision(folder: Stamped) -> Decision:
    usual = _decision(folder, None).stakes
    if not cached(EvaluationRun, folder).has_rows:
        st.caption("This run was exported without customer rows, so its stakes are fixed.")
        return _decision(folder, None)

    def number(label: str, value: float | None, help: str) -> float:
        key = f"{label} {folder}"
        start = float(f"{value:.3g}")
        return st.number_input(
            label, value=start, format="%g", help=help, key=key, persist_state="session"
        )

    percent = number("Loss you can accept, %", 100 * usual.tolerance, "Of today's value.")
    ceiling = number("Reward ceiling", usual.ceiling, "The most an impression earns on average.")
    daily = number("Requests a day", usual.daily_requests, "The traffic for an A/B test.")
    return _decision(folder, Stakes(percent / 100, ceiling, daily))


@st.cache_data(max_entries=64, show_spinner=False)
def _decision(folder: Stamped, stakes: Stakes | None) -> Decision:
    return cached(EvaluationRun, folder).decide(stakes)
