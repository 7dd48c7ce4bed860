"""The inputs that decide between trusting a log and testing. They are the same for everyone."""

from functools import partial

import streamlit as st

from pages.server.visitors import is_read_only, require_writer
from pages.state import records
from pages.state.address import input_showing
from pages.state.pins import identity_of
from pages.state.store import Stamped, cached
from pages.widgets.messages import showing_bad_input
from shadowprice.offline_eval.decision import Decision
from shadowprice.options.offline_eval import Stakes
from shadowprice.runs.activity import AgreedStakes
from shadowprice.runs.evaluation_run import EvaluationRun


def chosen_decision(folder: Stamped) -> Decision:
    if not cached(EvaluationRun, folder).has_rows:
        st.caption("This run was exported without customer rows, so its stakes are fixed.")
        return _decision(folder, None)
    subject = records.subject_of(identity_of(folder.path))
    agreed = records.latest(AgreedStakes, records.STAKES, subject)
    decision = _decision(folder, agreed.stakes if agreed else None)

    def save(name: str, unit: int, typed: float) -> None:
        if not folder.is_current():  # The page says that it was deleted.
            return
        with showing_bad_input():
            require_writer()
            stakes = decision.stakes.replace(**{name: typed / unit})
            _decision(folder, stakes)  # Stakes that are refused are not saved.
            records.add(records.STAKES, subject, AgreedStakes(by=records.known_as(), stakes=stakes))

    for name, option in Stakes.declared().items():
        key, unit = f"{name} {subject}", 100 if option.hint.is_percent else 1
        shown = float(f"{unit * getattr(decision.stakes, name):.6g}")
        st.number_input(
            option.label,
            max_value=100.0 if option.hint.is_percent else None,
            step=1.0,
            format="%g",
            help=option.help,
            disabled=is_read_only(),
            **input_showing(key, shown, partial(save, name, unit)),
        )
    return decision


@st.cache_data(max_entries=64, show_spinner=False)
def _decision(folder: Stamped, stakes: Stakes | None) -> Decision:
    return cached(EvaluationRun, folder).decide(stakes)
