"""The list and the report. Each list that leaves is recorded, with the plan that made it."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from pages.state import records
from pages.state.plan_state import PlanState
from pages.state.saved import Signature
from pages.widgets.messages import showing_bad_input
from pages.widgets.page_words import for_a_page
from pages.widgets.warehouse import write_form
from shadowprice.api.report import report
from shadowprice.data.io.writing import MAX_SHEET_ROWS, table_bytes
from shadowprice.errors import InputError
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.scenarios import scenario_of
from shadowprice.planning.wording import amount
from shadowprice.runs.activity import Download


def downloads(state: PlanState, plan: Allocation) -> None:
    name = f"plan-{amount(plan.budget).replace(',', '')}"
    signature = Signature(records.known_as(), state.choices.currency, None)
    with suppress(InputError):  # The list does not depend on today's policy.
        signature = replace(signature, current=state.current if state.current_policy() else None)
    button = partial(st.download_button, icon=":material/download:", on_click="ignore")

    def listed(suffix: str) -> tuple[partial[bytes], str]:
        return partial(_recorded_list, plan, signature, name, suffix), name + suffix

    button("Download the list", *listed(".csv"), type="primary")
    with st.popover("More"):
        with showing_bad_input():  # A download that fails could not say why.
            state.current_policy()
            button("The report", partial(_report, plan, state.current), f"{name}.html")
        button("The list as Parquet", *listed(".parquet"))
        button("The list for Excel", *listed(".xlsx"), disabled=plan.rows > MAX_SHEET_ROWS)
        button("The record of this plan", partial(_record, plan, signature), f"{name}.json")
        digest = scenario_of(plan, plan.against(None)).digest
        write_form(plan.cells, digest, partial(_record_writing, plan, signature))


def _record_writing(plan: Allocation, signature: Signature) -> None:
    scenario = signature.scenario_of(plan)
    records.record_download(
        scenario.digest.encode(), "to the warehouse", scenario, signature.author
    )


def _recorded_list(plan: Allocation, signature: Signature, name: str, suffix: str) -> bytes:
    content = table_bytes(plan.cells(), suffix)
    records.record_download(content, name + suffix, signature.scenario_of(plan), signature.author)
    return content


def _report(plan: Allocation, current: str | None) -> str:
    return for_a_page(report(plan, current=current))


def _record(plan: Allocation, signature: Signature) -> str:
    """A scenario, with who downloaded its list and when."""
    scenario = signature.scenario_of(plan)
    taken = records.about(Download, records.DOWNLOADS, scenario.digest)
    listed = [x.model_dump(mode="json", exclude={"plan", "format"}) for x in taken]
    return json.dumps(scenario.model_dump(mode="json") | {"downloads": listed}, indent=1)
