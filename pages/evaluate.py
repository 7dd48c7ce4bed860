"""Does a run still hold on a new experiment, and does another beat it?"""

from typing import Any

import streamlit as st

from pages.state.address import recall, stored_input
from pages.state.plan_state import campaign_key
from pages.state.store import Stamped, cached, cached_table, columns_of, workspace
from pages.widgets.charts import chart_grid
from pages.widgets.first_run import require_a_run
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm, set_input
from pages.widgets.pickers import choose_file, choose_files, choose_run, scope_of
from pages.widgets.questions import show_questions
from pages.widgets.text_table import text_table
from shadowprice.api.evaluate import evaluate as evaluate_runs
from shadowprice.data.design import Unanswered
from shadowprice.options.evaluation import EvaluateOptions, NewRoles
from shadowprice.planning.evaluation import Evaluation, usual_budget
from shadowprice.planning.retest import Retest
from shadowprice.reports import evaluation
from shadowprice.runs.uplift_run import UpliftRun

_OWN = "None: the run's own experiment"
_BOXES = {"holds": st.success, "stale": st.error, "unclear": st.info}


def evaluate() -> None:
    require_a_run()
    st.title("Evaluate")
    answer = st.container()
    with st.container(), showing_bad_input():
        folder = Stamped.of(choose_run())
        run = cached(UpliftRun, folder)
        left, right = st.columns(2)
        with left:
            path = choose_file("New experiment", "new experiment", _OWN, _OWN)
        file = Stamped.of(path) if path else None
        with right:
            budget = _budget(run, folder)
            runs = (folder, *_challengers(folder)) if file else (folder,)
        given, scope = {}, scope_of("new experiment")
        if file:
            form = OptionForm(NewRoles, scope, {}, columns_of(file), run.labels)
            with st.expander("Where its columns or design differ"), st.container(horizontal=True):
                form.ask_the_rest()
            given = form.given
        try:
            found = _evaluated(runs, file, budget, given)
        except Unanswered as asked:
            options = NewRoles.declared()
            show_questions(asked.questions, lambda x: set_input(scope, options[x.option], x.value))
            return
        subject = f"'{folder.path.name}' on " + (f"'{path.name}'" if path else "its own experiment")
        with answer:
            _conclusion(found, subject)
        _figures(found)


def _budget(run: UpliftRun, folder: Stamped) -> float:
    option, key = (
        EvaluateOptions.declared()["budget_per_head"],
        f"budget per head {campaign_key(folder)}",
    )
    shown = stored_input(key, recall(key, usual_budget(run)))
    return float(st.number_input(option.label, step=0.05, format="%g", help=option.help, **shown))


def _challengers(champion: Stamped) -> list[Stamped]:
    others = {name: path for name, path in workspace().runs().items() if path != champion.path}
    help = "Other runs with the same offers, to set against this one on the same rows."
    key = f"challengers of {champion.path.name}"
    return [*map(Stamped.of, choose_files("Challengers", key, others, help))]


@st.cache_resource(max_entries=4, show_spinner="Evaluating")
def _evaluated(
    runs: tuple[Stamped, ...], file: Stamped | None, budget: float, given: dict[str, Any]
) -> Evaluation:
    named = {x.path.name: cached(UpliftRun, x) for x in runs}
    return evaluate_runs(named, budget, on=cached_table(file) if file else None, **given)


def _conclusion(found: Evaluation, subject: str) -> None:
    if not isinstance(found, Retest):
        st.info(plain(f"{subject}, per customer: {found.explanation}"))
        return
    _BOXES[found.standing](plain(f"{subject}: {found.conclusion}"))
    for challenge in found.challengers.values():
        st.write(plain(challenge.explanation))


def _figures(found: Evaluation) -> None:
    if isinstance(found, Retest):
        text_table(evaluation.promise_table(found), found.explanation)
    show_notices(found.notices)
    if not found.curve:
        return
    by_decile = "Each dot is a tenth of the people. On the dashed line, predictions came true."
    by_share = "Dashed lines give the offer in a random order."
    chart_grid(
        {
            "What each budget earns": (evaluation.curve_figure(found), ""),
            "Uplift by decile": (evaluation.deciles_figure(found), by_decile),
            "Qini curve": (evaluation.qini_figure(found), by_share),
        }
    )
    with st.expander("The deciles as a table"):
        text_table(evaluation.deciles_table(found))


if __name__ == "__main__":
    evaluate()
