"""Make a run of your own model's scores."""

from functools import partial

import streamlit as st

from pages.state.address import recall, remember
from pages.state.store import Stamped, cached_table, columns_of, labels_of, workspace
from pages.widgets.job_progress import show_jobs
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose_file, open_run, scope_of
from pages.widgets.tasks import finished, jobs_of, start_button
from shadowprice.data.roles import MAX_OFFERS, guess_columns, guess_control
from shadowprice.data.score_columns import scores_named
from shadowprice.jobs.requests import ADOPTION
from shadowprice.options.adoption import AdoptOptions
from shadowprice.runs.uplift_run import UpliftRecord

_NO_FILE = "No file"
_ELSEWHERE = ("file", "out", "overwrite", "encoding", "progress", "learner", "seed")


def adopt() -> None:
    st.title("Adopt")
    st.write(
        "Bring your own model's scores: one row for each person, with `uplift_<label>` for each "
        "offer, or `revenue_<label>` for each offer and the control, and any `cost_<label>`. If "
        "they are an experiment's rows, scored out of fold, your plans get measured intervals."
    )
    with st.container(), showing_bad_input():
        _adopted()
    show_jobs(jobs_of(ADOPTION, is_mine=False))
    with st.container(), showing_bad_input():
        if path := choose_file("Scores", "scores", _NO_FILE, _NO_FILE):
            form = _form(Stamped.of(path), scope_of("scores"))
            options = partial(AdoptOptions, file=path, **form.given)
            start_button(
                ADOPTION, "Adopt the scores", path, options if form.values["control"] else None
            )


def _adopted() -> None:
    if name := finished(ADOPTION):
        remember("adopted", name)
    if (name := recall("adopted")) not in (runs := workspace().runs()):
        return
    record = UpliftRecord.read(runs[name])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.success(plain(f"'{name}' is adopted, from {record.sizes}."))
        if st.button("Open run"):
            open_run("uplift", name)
            st.switch_page("pages/budget.py")
    show_notices(record.notices)


@st.cache_data(max_entries=8, show_spinner=False)
def _guesses(file: Stamped) -> dict[str, str | None]:
    table = cached_table(file)
    scores = {y for x in ("revenue", "cost") for y in scores_named(table, "", x).values()}
    others = {x: table.cells[x] for x in table.columns if x not in scores}
    guesses = guess_columns(table.with_columns(others)) if others else {}
    return guesses if guesses.get("treatment") and guesses.get("revenue") else {}


def _form(file: Stamped, scope: str) -> OptionForm:
    guesses = dict.fromkeys(("cost", "time", "propensity")) | _guesses(file)
    form = OptionForm(AdoptOptions, scope, guesses, columns_of(file))
    experiment, offers, prices = st.columns(3, border=True)
    with experiment:
        treatment = form.ask("treatment")
        if treatment:
            form.ask("revenue", is_needed=True)
        form.ask("id")
    with offers:
        prefix = form.ask("prefix")
        if treatment:
            labels = sorted(labels_of(file, treatment)[: MAX_OFFERS + 1])
        else:
            named = partial(scores_named, cached_table(file), prefix)
            labels = [*(named("uplift") or named("revenue"))]
        if treatment or not scores_named(cached_table(file), prefix, "uplift"):
            form.ask_among("control", labels, guess_control(labels))
        else:
            form.usual = {**guesses, "control": "No offer"}
            form.ask("control")
        form.ask("lower_is_better")
    with prices:
        form.labels = [x for x in labels if x != form.values["control"]]
        if treatment:
            form.ask("cost")
        form.ask("arm_cost")
        st.caption("With no costs or prices, the budget counts people.")
    if treatment:
        form.labels = labels
        with st.expander("The experiment's design"):
            form.ask_the_rest(without=(*_ELSEWHERE, "offer"))
    return form


if __name__ == "__main__":
    adopt()
