"""How does one budget split between several campaigns?"""

from functools import partial

import streamlit as st

from pages.server.visitors import is_admitted, is_read_only, require_writer
from pages.state import records
from pages.state.address import recall, remember
from pages.state.pins import identity_of
from pages.state.programmes import (
    SAMPLE_PROGRAMME,
    ProgrammeState,
    make_sample,
    outlook_of,
    plan_of,
    situation_of,
    stamps_of,
)
from pages.state.store import SAMPLE_AUDIENCE, Stamped, sample_fingerprints, workspace
from pages.widgets.charts import chart
from pages.widgets.live_budget import Scene, live_budget
from pages.widgets.messages import plain, show_notices, showing_bad_input, worded
from pages.widgets.pickers import choose_file, choose_files, choose_pinned, scope_of
from pages.widgets.programme_form import programme_form
from pages.widgets.text_table import text_table
from pages.widgets.warehouse import write_form
from shadowprice.data.io.writing import table_bytes
from shadowprice.data.notices import Notice
from shadowprice.data.parsing import today
from shadowprice.errors import InputError
from shadowprice.planning.programme.plan import JointPlan
from shadowprice.planning.programme.sending import Situation
from shadowprice.planning.programme.watching import Alert
from shadowprice.planning.wording import Units
from shadowprice.reports import programme as reports
from shadowprice.reports.colours import series_colour
from shadowprice.runs.programme_plans import ProgrammePlan
from shadowprice.runs.records import DataFile

_NO_FILE = "No file"
_WORDS = {
    "mix": "Spend by campaign",
    "plan": "Planned together",
    "baseline": "One campaign after another",
    "basis": "Predicted; each campaign's interval is below",
}


def programme() -> None:
    st.title("Programme")
    with st.container(), showing_bad_input():
        if not workspace().programmes():
            make_sample(workspace().root)
        if workspace().programmes():
            state = _choose()
            _so_far(situation_of(state))
            _planning(state)
    with st.expander("New programme"), showing_bad_input():
        programme_form()


def _choose() -> ProgrammeState:
    known = workspace().programmes()
    with st.sidebar:
        path = choose_pinned("Programme", "programme", known, next(iter(known))).path(known)
        scope = scope_of("programme")
        usual = SAMPLE_AUDIENCE if path and path.stem == SAMPLE_PROGRAMME else _NO_FILE
        people = choose_file("Audience", f"audience {scope}", usual, _NO_FILE)
        help = "Earlier lists, with their dates and realised costs."
        history = choose_files("History", f"history {scope}", workspace().files(), help)
        help = "Files of the ids of people who must get no offer."
        barred = choose_files("Suppression files", f"suppress {scope}", workspace().files(), help)
        outcomes = choose_file("Outcomes", f"outcomes {scope}", _NO_FILE, _NO_FILE)
    if not (path and people):
        raise InputError("Choose or upload the audience, in the sidebar.")
    return ProgrammeState(
        file=Stamped.of(path),
        people=Stamped.of(people),
        history=tuple(map(Stamped.of, history)),
        outcomes=Stamped.of(outcomes) if outcomes else None,
        suppress=tuple(map(Stamped.of, barred)),
        day=today(),
        stamps=stamps_of(path),
    )


def _so_far(now: Situation) -> None:
    found = now.result(now.obstacle or "planned")
    for alert in found.alerts:
        st.warning(worded(alert.text), icon=":material/notifications:")
    if now.obstacle:
        st.info(plain(f"{reports.status_sentence(found)} Below is only what another would do."))
    for sentence in reports.period_sentences(found):
        st.write(plain(sentence))
    if found.sends:
        with st.expander("The sends so far"):
            text_table(reports.sends_table(found.sends))


@st.fragment
def _planning(state: ProgrammeState) -> None:
    if not is_admitted():
        st.rerun()
    now, key = situation_of(state), records.subject_of(identity_of(state.file.path))
    with st.container(), showing_bad_input():
        outlook = outlook_of(state)
        groups = {name: series_colour(place) for place, name in enumerate(now.terms.names)}
        scene = Scene(
            outlook.curve, groups, len(now.programme.room), Units("earnings"), words=_WORDS
        )
        budget = float(recall(f"programme budget {key}", now.programme.budget))
        live_budget(key, scene, budget, partial(remember, f"programme budget {key}"))
        plan, alternatives = plan_of(state, budget)
        caption = "Measured by each campaign's experiment. A marginal return is in money."
        text_table(reports.campaigns_table(plan.campaigns), caption)
        left, right = st.columns(2)
        with left:
            chart("Each campaign's curve", reports.campaigns_figure(outlook.campaigns, budget))
        with right:
            for sentence in reports.alternatives_sentences(alternatives):
                st.write(plain(sentence))
            st.caption(plain(" ".join(reports.terms_sentences(now.terms))))
            _hand_over(state, now, plan)
        show_notices(now.result("planned", plan).notices)


def _hand_over(state: ProgrammeState, now: Situation, plan: JointPlan) -> None:
    cells, key = partial(now.programme.cells, plan), records.subject_of(state, plan.budget)
    if now.terms.is_standing:
        st.caption("This programme's lists come from its scheduler, which records each send.")
    else:
        st.download_button(
            "Download the list",
            lambda: table_bytes(cells(), ".csv"),
            "programme.csv",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
        write_form(cells, key)
    form = st.form(f"review {key}", border=False)
    with form.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Plan name", max_chars=100).strip()
        is_pressed = st.form_submit_button("Send to Review", disabled=is_read_only())
    if is_pressed:
        require_writer()
        path = workspace().document(records.PROGRAMME_PLANS, name)
        if path.exists():
            raise InputError(f"The plan '{name}' exists. Choose another name.")
        _for_review(state, now, plan).write_file(path)
        st.success(plain(f"'{name}' is on the Review page."))


def _for_review(state: ProgrammeState, now: Situation, plan: JointPlan) -> ProgrammePlan:
    audience, each = DataFile.of(now.programme.people.rows), plan.campaigns.items()
    doubts: list[Notice | Alert] = [
        *(x for x in now.result("planned", plan).notices if x.level != "info"),
        *now.watch.alerts,
    ]
    return ProgrammePlan(
        by=records.known_as(),
        programme=state.file.path.stem,
        audience=audience,
        budget=plan.budget,
        offers={name: x.offers for name, x in each},
        spends={name: x.spend.estimate for name, x in each},
        profits={name: x.profit for name, x in each},
        calls={name: x.recommendation for name, x in each},
        terms=reports.terms_sentences(now.terms),
        doubts=[x.text for x in doubts],
        is_simulated=audience.sha256 in sample_fingerprints()
        or state.file.path.stem == SAMPLE_PROGRAMME,
    )


if __name__ == "__main__":
    programme()
