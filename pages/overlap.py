"""Does the log cover each candidate, and what is each worth?"""

from functools import partial

import streamlit as st

from pages.state.store import (
    SAMPLE_POLICIES,
    SAMPLES,
    Stamped,
    cached,
    cached_table,
    columns_of,
    labels_of,
)
from pages.widgets.cards import ADVICE_BOXES
from pages.widgets.charts import Figure, chart, chart_grid
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose, choose_file, scope_of
from pages.widgets.stakes import chosen_decision
from pages.widgets.tasks import SAMPLE_EVALUATION, run_or_sample, start_button
from pages.widgets.text_table import text_table
from shadowprice.data.roles import guess_column
from shadowprice.offline_eval.decision import Candidate, Decision
from shadowprice.offline_eval.requests import MAX_POLICIES, guess_time
from shadowprice.options.offline_eval import (
    OfflineSettings,
    OpeOptions,
    RequestRoles,
)
from shadowprice.options.types import NO_COLUMN
from shadowprice.planning.wording import amount
from shadowprice.reports import overlap_figures as figures
from shadowprice.reports.cards import evaluation_card
from shadowprice.runs.evaluation_run import EvaluationRun

_LONG, _WIDE = "One row for each request and policy", "One row for each request"
_NO_FILE = "No item table"


def overlap() -> None:
    st.title("Overlap")
    with st.container(), showing_bad_input():
        if folder := run_or_sample("evaluation", SAMPLE_EVALUATION, "Evaluation"):
            _show_evaluation(folder)
    st.header("New evaluation")
    with st.container(border=True), showing_bad_input():
        _form()


def _show_evaluation(folder: Stamped) -> None:
    run = cached(EvaluationRun, folder)
    with st.sidebar:
        decision = chosen_decision(folder)
    card = evaluation_card("", decision, run.record.roles.reward)
    ADVICE_BOXES[card.advice](plain(f"'{folder.path.name}': {card.brief}"))
    if test := card.facts.get("Test plan"):
        st.write(plain(test))
    show_notices(notice for notice in run.record.notices if notice.level == "alarm")
    text_table(figures.candidates_table(decision))
    would = "would" if decision.asymptotic_risk <= decision.tolerated else "would not"
    st.caption(
        f"The loss could be {amount(decision.risk)} per request, and {amount(decision.tolerated)} "
        "is tolerated. The paper's asymptotic rule puts it at "
        f"{amount(decision.asymptotic_risk)}, and {would} trust this log; it decides nothing here."
    )
    if run.has_rows:
        _show_candidate(run, decision, folder)
    with st.expander("What the checks said about this log"):
        show_notices(run.record.notices)


@st.fragment
def _show_candidate(run: EvaluationRun, decision: Decision, folder: Stamped) -> None:
    names = run.record.policies
    name = str(choose("Candidate", names[1:], names[1], f"candidate {folder.path.name}"))
    place = names.index(name)
    candidate = decision.as_shown().candidates[place - 1]
    chart_grid(_figures(folder, place, candidate))
    if candidate.cold_start < 0.001:
        st.write(plain(f"The log covers all that '{name}' would show."))
    else:
        caption = "In brackets, the segment's share of the candidate's impressions."
        chart(
            "Where cold starts come from", figures.cold_segments_figure(run.segments, name), caption
        )


@st.cache_resource(max_entries=16, show_spinner=False)
def _figures(folder: Stamped, place: int, candidate: Candidate) -> dict[str, tuple[Figure, str]]:
    """By title, with their captions. They read every request."""
    run = cached(EvaluationRun, folder)
    return {
        "Whose impression is it?": (
            figures.classifier_distributions(run.scores, place),
            "A candidate's impression is a cold start when this probability is under 10%.",
        ),
        "Weights": (
            figures.weight_distributions(run.scores, place),
            "How much likelier an impression is under the candidate than in the log.",
        ),
        "Estimators side by side": (
            figures.estimators_figure(run.scores, place, candidate, run.record.clip),
            "The band is the candidate's 95% interval, and the dashed line the live policy.",
        ),
        "Sensitivity to the clip": (figures.clip_figure(run.scores, place), ""),
    }


@st.cache_data(max_entries=8, show_spinner=False)
def _time_column(file: Stamped) -> str | None:
    return guess_time(cached_table(file), columns_of(file))


def _form() -> None:
    file = Stamped.of(choose_file("Log", "policies", SAMPLE_POLICIES) or SAMPLES[SAMPLE_POLICIES])
    columns = columns_of(file)
    declared = OpeOptions.declared() | RequestRoles.declared()
    scope = scope_of("policies")
    roles = OptionForm(RequestRoles, scope, {"time": _time_column(file)}, columns)
    settings = OptionForm(OfflineSettings, scope, {"controls": True})
    items = None
    left, middle, right = st.columns(3)
    with left:
        usual = _LONG if guess_column(columns, declared["policy"].hint.guess) else _WIDE
        shape = choose("The file has", [_LONG, _WIDE], usual, f"shape {scope}")
        roles.ask("reward")
    with middle:
        if shape == _LONG:
            roles.ask("request", is_needed=True)
            policy = roles.ask("policy", is_needed=True)
            names = labels_of(file, policy)[:MAX_POLICIES] if policy else []
        else:
            names = roles.ask("choices")
            items = choose_file(declared["items"].label, "items", _NO_FILE, _NO_FILE)
        roles.ask_among("logged", names, guess_column(names, declared["logged"].hint.guess))
        if shape == _WIDE and not roles.values["logged"]:
            st.caption("Among each policy's columns, include the one of the policy that ran.")
        if len(names) == 1:
            st.caption("It needs the policy that ran and at least one candidate.")
    is_ready = all(roles.values.values()) and len(names) > 1
    with right:
        roles.ask("user")
        propensity = roles.ask("propensity")
    with st.expander("More options"), st.container(horizontal=True):
        roles.ask_the_rest(without=("request", "policy", "choices"))
        settings.ask_the_rest()
    options = partial(
        OpeOptions,
        file=file.path,
        items=items,
        ignore_propensities=propensity in (None, NO_COLUMN),
        **roles.given,
        **settings.given,
    )
    start_button("evaluation", "Start evaluating", file.path, options if is_ready else None)


if __name__ == "__main__":
    overlap()
