"""Size a first experiment, and draw its list."""

from functools import partial
from typing import Any

import streamlit as st

from pages.state.store import SAMPLE_AUDIENCE, Stamped, cached_table, columns_of, workspace
from pages.widgets.charts import chart
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm, set_input
from pages.widgets.pickers import choose_file, choose_files, scope_of
from pages.widgets.questions import show_questions
from shadowprice.api.design import design as design_experiment
from shadowprice.data.design import Unanswered
from shadowprice.data.io.writing import table_bytes
from shadowprice.options.design import DesignOptions
from shadowprice.planning.design import ExperimentDesign
from shadowprice.reports.first_experiment import design_sentences, power_figure

_OPTIONS = DesignOptions.declared()


def design() -> None:
    st.title("Design")
    st.write("Choose who may be in a first experiment, and what to test on them.")
    with st.container(), showing_bad_input():
        path = choose_file("People", "people to draw", SAMPLE_AUDIENCE)
        assert path
        file, scope = Stamped.of(path), scope_of("people to draw")
        given, suppress = _form(file, scope)
        try:
            _result(_drawn(file, suppress, given), file)
        except Unanswered as asked:
            show_questions(asked.questions, lambda x: set_input(scope, _OPTIONS[x.option], x.value))


def _form(file: Stamped, scope: str) -> tuple[dict[str, Any], tuple[Stamped, ...]]:
    usual = {"control": "No offer", "offer": ["Offer"]}
    form = OptionForm(DesignOptions, scope, usual, columns_of(file))
    offers, size, groups = st.columns(3, border=True)
    with offers:
        control = form.ask("control")
        form.labels = form.ask("offer")
        form.ask("arm_cost")
    with size:
        for name in ("size", "detect", "baseline", "rate"):
            form.ask(name)
    with groups:
        for name in ("strata", "cluster", "id"):
            form.ask(name)
        option = _OPTIONS["suppress"]
        barred = choose_files(
            option.label, "suppress from a test", workspace().files(), option.help
        )
    with st.expander("More options"), st.container(horizontal=True):
        form.labels = [control or "", *form.labels]
        form.ask_the_rest(without=("file", "out", "encoding", "suppress"))
    return form.given, tuple(map(Stamped.of, barred))


@st.cache_resource(max_entries=2, show_spinner="Drawing")
def _drawn(file: Stamped, suppress: tuple[Stamped, ...], given: dict[str, Any]) -> ExperimentDesign:
    return design_experiment(cached_table(file), suppress=[x.path for x in suppress], **given)


def _result(found: ExperimentDesign, file: Stamped) -> None:
    st.header("The test")
    words, picture = st.columns(2)
    with words:
        lead, *rest = design_sentences(found)
        st.success(plain(f"From '{file.path.name}'. {lead}"))
        for sentence in rest:
            st.write(plain(sentence))
        show_notices(found.notices)
        st.download_button(
            "Download the list",
            partial(table_bytes, found.cells, ".csv"),
            "experiment-list.csv",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
        st.caption(
            "Send these offers. Then join each person's outcome and features to the list by id, "
            "and bring that file to the Data page."
        )
    with picture:
        chart("What a test of each size finds", power_figure(found))


if __name__ == "__main__":
    design()
