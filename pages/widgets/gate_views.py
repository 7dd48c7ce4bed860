"""The gate inspector's views, for a saved run or a job that is still training."""

from collections.abc import Sequence

import streamlit as st

from pages.state.store import Stamped, cached
from pages.widgets.charts import chart
from pages.widgets.messages import plain
from shadowprice.data.dataset import Offer
from shadowprice.jobs.job import Job
from shadowprice.planning.bridge import bridge_findings
from shadowprice.planning.figures import units_of
from shadowprice.reports.bridge import DIAGNOSES, earned_sentences, groups_chart, whom_sentence
from shadowprice.reports.gate_table import gate_segments, gates_by_offer
from shadowprice.reports.gates import people_chart, traces_charts, training_chart
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.core.gates import GateRecord, Snapshot

FIXED_GATES = "Fixed gates for"
_OUTCOMES = ("Outcome gates", "Cost gates")


@st.cache_data(max_entries=16, show_spinner=False)
def show_findings(folder: Stamped, _gates: GateRecord) -> None:
    run = cached(UpliftRun, folder)
    found = bridge_findings(run, _gates)
    title, meaning = DIAGNOSES[found.verdict]
    box = {"healthy": st.success, "harmful": st.warning}.get(found.verdict, st.info)
    box(f"'{plain(folder.path.name)}': **{title}** {meaning}")
    if whom := whom_sentence(found):
        chart(whom, groups_chart(found))
    if earned := earned_sentences(found, units_of(run)):
        st.write(plain(" ".join(earned)))


def choose_outcome(offers: Sequence[Offer], key: str) -> int:
    """Known prices have no cost gates."""
    if all(offer.price is not None for offer in offers):
        return 0
    chosen = st.segmented_control(
        "Gates", _OUTCOMES, default=_OUTCOMES[0], key=key, label_visibility="collapsed"
    )
    return int(chosen == _OUTCOMES[1])


def show_training(snapshots: list[Snapshot], offers: Sequence[Offer], outcome: int) -> None:
    st.header("Through training")
    st.caption("Each offer's median gate, inside the range of nine in ten people.")
    shown = [offer.label for offer in offers if outcome == 0 or offer.price is None]
    st.altair_chart(training_chart(snapshots, [offer.label for offer in offers], outcome, shown))
    for column, traces in zip(st.columns(2), traces_charts(snapshots, 2), strict=True):
        column.altair_chart(traces, width="stretch")


def show_gates(folder: Stamped, gates: GateRecord, outcome: int) -> None:
    encoder = cached(UpliftRun, folder).record.blueprint.encoder
    features = [feature.name for feature in encoder.features]
    st.header("Who gets which gate, and where Teacher and Target disagree")
    st.caption("Drag across the gates or click a segment, and the other views follow.")
    feature = st.selectbox("Segment by", features, key=f"segment {folder.path.name}", width=300)
    _draw(folder, gates, outcome, feature)


@st.cache_data(max_entries=16, show_spinner=False)
def _draw(folder: Stamped, _gates: GateRecord, outcome: int, feature: str | None) -> None:
    """Altair is slow to build these charts, so the cache replays them."""
    run = cached(UpliftRun, folder)
    table = gates_by_offer(run, _gates)
    groups = gate_segments(run, _gates, feature)
    gate = ("revenue_gate", "cost_gate")[outcome]
    st.altair_chart(people_chart(table, groups, run.record.labels, gate), width="stretch")
    show_training(_gates.snapshots, run.record.blueprint.offers, outcome)


@st.fragment(run_every=1)
def show_live(job: Job) -> None:
    if not (snapshots := job.snapshots()):
        st.caption(plain(f"The gates of '{job.status().name}' appear here once its Bridge starts."))
        return
    offers = [Offer(**offer) for offer in snapshots[0]["offers"]]
    steps = f"So far, after {snapshots[-1]['step']:,} steps"
    st.write(
        plain(f"{steps}, '{job.status().name}' has these gates. Its verdict comes at the end.")
    )
    show_training(snapshots, offers, choose_outcome(offers, f"live {job.folder.name}"))
