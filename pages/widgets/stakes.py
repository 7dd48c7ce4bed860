"""The inputs that decide between trusting a log and testing. They hold on every page."""

import streamlit as st

from pages.state.store import Stamped, cached
from pages.widgets.option_form import OptionForm
from shadowprice.offline_eval.decision import Decision
from shadowprice.options.offline_eval import Stakes
from shadowprice.runs.evaluation_run import EvaluationRun


def chosen_decision(folder: Stamped) -> Decision:
    usual = _decision(folder, None).stakes
    if not cached(EvaluationRun, folder).has_rows:
        st.caption("This run was exported without customer rows, so its stakes are fixed.")
        return _decision(folder, None)
    form = OptionForm(Stakes, f"stakes {folder}", {name: float(f"{x:.3g}") for name, x in usual})
    form.ask_the_rest()
    return _decision(folder, Stakes(**form.given))


@st.cache_data(max_entries=64, show_spinner=False)
def _decision(folder: Stamped, stakes: Stakes | None) -> Decision:
    return cached(EvaluationRun, folder).decide(stakes)
