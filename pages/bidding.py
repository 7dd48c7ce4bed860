"""What does a bidding budget buy, and how does bidding for the long term differ?"""

from functools import partial
from itertools import cycle

import pandas as pd
import streamlit as st

from pages.state.address import recall, remember, stored_input
from pages.state.pins import identity_of
from pages.state.records import subject_of
from pages.state.store import SAMPLE_AUCTIONS, SAMPLES, Stamped, cached, columns_of
from pages.widgets.charts import chart
from pages.widgets.live_budget import Scene, first_budget, live_budget
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose_file, scope_of
from pages.widgets.tasks import run_or_sample, start_button
from pages.widgets.text_table import text_table
from shadowprice.api.bid_score import bid_score
from shadowprice.bidding.previews import bids_at
from shadowprice.bidding.simulator import ROLES
from shadowprice.bidding.threshold import as_curve
from shadowprice.data.io.writing import table_bytes
from shadowprice.errors import InputError
from shadowprice.options.bidding import (
    AuctionRoles,
    BidScoreOptions,
    BidSimulateOptions,
    BidTrainOptions,
    SimulationSettings,
    WithAuction,
)
from shadowprice.planning.wording import Units
from shadowprice.reports import bidding as figures
from shadowprice.reports.colours import ACCENT, NEUTRAL
from shadowprice.runs.bidding_run import BiddingRun
from shadowprice.runs.simulation_run import SimulationRun

_SOURCES = ("A simulated market", "An auction log")
_SAMPLE_SIMULATION = BidSimulateOptions(users=500, passes=120)
_SAMPLE_LOG = BidTrainOptions(file=SAMPLES[SAMPLE_AUCTIONS], **ROLES.keywords())


def bidding() -> None:
    st.title("Bidding")
    shown = stored_input("bidding source", recall("bidding source", _SOURCES[0]))
    source = st.sidebar.radio("Show", _SOURCES, **shown)
    with showing_bad_input():
        if source == _SOURCES[0]:
            _simulation()
        else:
            _own_log()


def _simulation() -> None:
    with st.container(), showing_bad_input():
        if folder := run_or_sample("simulation", _SAMPLE_SIMULATION, "Simulation"):
            _show_simulation(folder)
    st.header("New simulation")
    with st.container(border=True):
        form = OptionForm(SimulationSettings, "simulation")
        with st.container(horizontal=True):
            form.ask_the_rest(without=["methods"])
        start_button(
            "simulation", "Start simulating", None, partial(BidSimulateOptions, **form.given)
        )


def _own_log() -> None:
    with st.container(), showing_bad_input():
        if folder := run_or_sample("bidding", _SAMPLE_LOG):
            _show_bidder(folder)
    st.header("New model")
    with st.container(border=True):
        path = choose_file("Auction log", "auctions", SAMPLE_AUCTIONS) or SAMPLES[SAMPLE_AUCTIONS]
        form = OptionForm(AuctionRoles, scope_of("auctions"), columns=columns_of(Stamped.of(path)))
        needed = [name for name, option in AuctionRoles.declared().items() if option.default]
        for name, place in zip(needed, cycle(st.columns(3))):
            with place:
                form.ask(name)
        auction = OptionForm(WithAuction, scope_of("auctions")).ask("auction")
        # A log of first-price auctions may have only its bids.
        is_ready = all(
            y for x, y in form.values.items() if x != "price" or auction != "first-price"
        )
        form.ask_the_rest()
        options = partial(BidTrainOptions, file=path, auction=auction, **form.given)
        start_button("bidding", "Start training", path, options if is_ready else None)


def _show_simulation(folder: Stamped) -> None:
    run = cached(SimulationRun, folder)
    record, tables = run.record, run.tables
    st.info(plain(f"'{folder.path.name}': {figures.simulation_sentence(record.methods)}"))
    _slider(folder, tables["budgets"], record.n_users, record.budget, "Simulated")
    left, right = st.columns(2)
    with left:
        chart(
            "Learning curves",
            figures.learning_figure(tables["learning"], record.methods, record.optimum),
        )
    with right:
        if (pacing := tables.get("pacing")) is not None:
            used = pacing["spend"].sum() / pacing["plan"].sum()
            caption = f"With new users in every period, spend ends at {used:.1%} of the budget."
            chart("Pacing against plan", figures.pacing_figure(pacing), caption)
    _one_user(tables["bids"], "At the simulation's own budget.")
    text_table(figures.scores_table(record.methods).reset_index(names="Method"))


def _show_bidder(folder: Stamped) -> None:
    run = cached(BiddingRun, folder)
    budget = _slider(folder, run.budgets, run.record.n_users, run.record.spend / 2, "Predicted")
    if run.record.auction == "first-price":
        st.caption("These are first-price auctions, so each bid is shaded below what it is worth.")
    show_notices(run.record.notices)
    if run.bids is not None:
        bids = bids_at(run.bidder, run.bids, run.budgets, budget)
        _one_user(bids, "At the budget above. What was shown is as in the log.")
    with st.expander("Bid on new requests"), showing_bad_input():
        _score(run)


def _slider(
    folder: Stamped, budgets: pd.DataFrame, n_users: int, first: float, basis: str
) -> float:
    key = subject_of(identity_of(folder.path))
    curve = as_curve(budgets, n_users)
    budget = float(recall(f"budget {key}", first_budget(key, curve, float(f"{first:.3g}"))))
    words = {
        "basis": basis,
        "people": "users",
        "price": "Threshold (CPR)",
        "price_means": "A bid asks for this much value for each 1 that it costs, now and later.",
        "mix": "Users reached",
        "plan": "Long-term bids",
        "baseline": "Myopic bids",
        "least": "no bids",
        "most": "every useful bid",
    }
    groups = {"Reached": ACCENT, "Not reached": NEUTRAL}
    scene = Scene(curve, groups, n_users, Units("value"), words=words)
    live_budget(key, scene, budget, partial(remember, f"budget {key}"))
    if budget < 0:
        raise InputError("A budget cannot be below 0.")
    return budget


@st.fragment
def _one_user(bids: pd.DataFrame, caption: str) -> None:
    longest = int(bids["user"].value_counts().idxmax())
    user = st.number_input("User", 1, int(bids["user"].max()), longest, width=200)
    chart("One user's requests", figures.sequence_figure(bids[bids["user"] == user]), caption)


def _score(run: BiddingRun) -> None:
    path = choose_file("Requests", "requests", "No file", "No file")
    budget = OptionForm(BidScoreOptions, "bids").ask("budget")
    if not path or budget is None:
        st.caption("Choose the requests and give their budget, to download the bids.")
    else:
        bids = bid_score(run, path, budget)
        st.write(f"Predicted: {figures.bids_sentence(**bids.summary())}")
        show_notices(bids.notices)
        st.download_button(
            "Download the bids",
            lambda: table_bytes(bids.table, ".csv"),
            "bids.csv",
            on_click="ignore",
        )


if __name__ == "__main__":
    bidding()
