"""What does this budget buy, and who gets which offer?"""

from functools import partial

import streamlit as st

from pages.widgets.entry import through_app
from pages.widgets.first_run import require_a_run
from pages.widgets.live_budget import chosen_budget, live_budget
from pages.widgets.messages import plain, show_notices, stopping_on_bad_input
from pages.widgets.pickers import choose_file, choose_run
from pages.widgets.store import (
    SAMPLE_AUDIENCE,
    SAMPLE_EXPERIMENT,
    SAMPLES,
    Stamped,
    cached,
    cached_campaign,
    files,
)
from shadowprice.api.planning import Allocation
from shadowprice.data.reading import fingerprint_of
from shadowprice.data.writing import table_bytes
from shadowprice.errors import InputError
from shadowprice.reports.wording import amount, log_sentence
from shadowprice.runs.uplift_run import Record, Run

_OWN_PEOPLE = "The experiment's own people"
_VERDICT_BOXES = {
    "targeting-helps": st.success,
    "no-evidence": st.info,
    "untargeted-is-better": st.warning,
}


def budget() -> None:
    require_a_run()
    folder = choose_run()
    with stopping_on_bad_input():
        record = cached(Run, folder).record
        with st.sidebar:
            path = choose_file(
                "Audience", f"audience {folder.path.name}", _usual_audience(record), _OWN_PEOPLE
            )
        file = Stamped.of(path) if path else None
        campaign = cached_campaign(folder, file)

    key = f"{hash((folder, file)):x}"
    total = chosen_budget(key, campaign.curve)
    try:
        allocation, refusal = campaign.allocate(total), ""
    except InputError as error:
        allocation, refusal = None, str(error)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Budget", width="stretch")
        if allocation:
            _downloads(allocation)
        else:
            st.error(plain(refusal), icon=":material/error:")
    live_budget(key, campaign, total, allocation)
    if allocation:
        _VERDICT_BOXES[allocation.verdict](plain(allocation.explanation))
        if allocation.gain_from_log:
            st.write(plain(log_sentence(allocation.gain_from_log, record.roles.revenue)))
        show_notices(allocation.notices)
        with st.expander("The first rows of the list"):
            st.caption("Expected revenue and cost are the model's predictions.")
            st.dataframe(allocation.table.head(100), hide_index=True)
    with st.expander("What the checks said about this run's data"):
        show_notices(record.notices)
        if not record.notices:
            st.write("They found nothing to report.")


def _usual_audience(record: Record) -> str:
    """The sample's audience for the sample, and otherwise the file that the run learnt from."""
    if record.experiment.sha256 == fingerprint_of(SAMPLES[SAMPLE_EXPERIMENT]):
        return SAMPLE_AUDIENCE
    return record.experiment.name if record.experiment.name in files() else _OWN_PEOPLE


def _downloads(allocation: Allocation) -> None:
    name = f"plan-{amount(allocation.budget).replace(',', '')}"
    for label, suffix in (("Download the list", ".csv"), ("As Parquet", ".parquet")):
        st.download_button(
            label,
            partial(table_bytes, allocation.table, suffix),
            name + suffix,
            icon=":material/download:",
            type="primary" if suffix == ".csv" else "secondary",
            on_click="ignore",
        )


if __name__ == "__main__":
    through_app(budget)
