"""Is a live policy spending as it should?"""

import os
import time
from contextlib import closing
from pathlib import Path

import streamlit as st

from pages.server.visitors import is_admitted, is_read_only, require_writer
from pages.state.store import workspace
from pages.widgets.charts import chart, chart_grid
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.pickers import choose
from shadowprice.data.io.ledger import Ledger, LedgerDown
from shadowprice.errors import InputError, quoted
from shadowprice.live.decider import changing, standing
from shadowprice.live.policy import Policy
from shadowprice.live.record import BUDGET, PolicyRecord
from shadowprice.reports import live as figures

_OPERATORS = "SHADOWPRICE_LEDGER_"
_SECONDS_BETWEEN_LOOKS = 10
_DOWN = "Its record cannot be reached. While that lasts for the service too, nobody gets an offer."


def live() -> None:
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title("Live", width="stretch")
    policies = workspace().policies()
    ledgers = {name: str(path.with_suffix(".ledger")) for name, path in policies.items()}
    for variable, place in sorted(os.environ.items()):
        if variable.startswith(_OPERATORS):
            name = variable.removeprefix(_OPERATORS).replace("_", " ").title()
            ledgers[next((x for x in policies if x.title() == name), name)] = place
    if not ledgers:
        st.write(
            "No policy yet. A policy gives a plan's offers one customer at a time, as they come, "
            "and keeps its budget. Publish one under **Go live** on the Budget page."
        )
        return
    with st.sidebar:
        name = choose("Policy", [*ledgers], next(iter(ledgers)), "policy") or next(iter(ledgers))
    if path := policies.get(name):
        icon = ":material/download:"
        header.download_button("Download the policy", path.read_bytes, path.name, icon=icon)
    _campaign(name, ledgers[name], path)


@st.fragment(run_every=_SECONDS_BETWEEN_LOOKS)
def _campaign(name: str, place: str, policy: Path | None) -> None:
    if not is_admitted():
        st.rerun()
    with showing_bad_input(), closing(Ledger(place)) as ledger:
        if policy and ledger.path and not ledger.path.exists():
            record = Policy.load(policy).record
            st.info(plain(f"'{name}' waits for your engineers to serve it. {record.promise}"))
            show_notices(record.notices)
            return
        try:
            _show(name, ledger)
        except LedgerDown:  # Its message names the host.
            raise InputError(_DOWN) from None


def _show(name: str, ledger: Ledger) -> None:
    account, key = standing(ledger)
    record, now = _record(key, ledger), time.time()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(plain(figures.standing_sentence(name, account, now)), width="stretch")
        # Its key says what it does, so a click on a page that is out of date does nothing else.
        action = "Resume" if account.is_paused else "Pause"
        help = "People who come during a pause get the control, for good."
        is_pressed = st.button(action, f"{action} {name}", help, disabled=is_read_only())
    if is_pressed:
        require_writer()
        with changing(ledger) as (latest, _):
            latest.is_paused = action == "Pause"
        st.rerun()
    if absent := [x for x, count in account.absent.items() if count > account.decisions / 2]:
        st.warning(plain(f"Most requests lack {quoted(absent)}. Check the names that are sent."))
    if history := ledger.history():
        frame = figures.history_frame(history, account, now)
        chart("Spend against plan", figures.spend_figure(frame, account.budget))
        price = figures.price_figure(frame, record.prices[BUDGET])
        why = "An offer must be predicted to earn this for each unit that it costs."
        mix = figures.mix_figure(record.mix, account.mix)
        chart_grid({"The shadow price": (price, why), "The offer mix": (mix, "")})
    st.caption(plain(record.promise))
    show_notices(record.notices)


@st.cache_resource(max_entries=8, show_spinner=False)
def _record(key: str, _ledger: Ledger) -> PolicyRecord:
    return Policy(_ledger.policy()).record


if __name__ == "__main__":
    live()
