"""Can the conversion rates be trusted, over all impressions too?"""

from contextlib import suppress
from functools import partial

import pandas as pd
import streamlit as st

from pages.server.visitors import is_read_only, require_writer
from pages.state.store import (
    SAMPLE_IMPRESSIONS,
    SAMPLES,
    Stamped,
    cached,
    columns_of,
    files,
    workspace,
)
from pages.widgets.charts import Figure, chart, chart_grid
from pages.widgets.messages import plain, show_notices, showing_bad_input
from pages.widgets.option_form import OptionForm
from pages.widgets.pickers import choose, choose_file, scope_of
from pages.widgets.tasks import run_or_sample, start_button
from pages.widgets.text_table import text_table
from shadowprice.api.audit import audit
from shadowprice.conversion.audit import (
    BY_PROPENSITY,
    Audit,
    CalibrationReport,
    Space,
    hidden_driver_factors,
)
from shadowprice.conversion.simulator import ROLES
from shadowprice.errors import quoted
from shadowprice.jobs.queue import NameTaken, start_job
from shadowprice.options.conversion import METHODS, ConversionRoles, ConversionSettings, CvrOptions
from shadowprice.reports import conversion_figures as figures
from shadowprice.reports.conversion import calibration_sentences, is_vague
from shadowprice.reports.conversion_runs import runs_on_file, side_by_side
from shadowprice.runs.conversion_run import ConversionRun

_THIS_RUN = "This run's rates"


def conversion() -> None:
    st.title("Conversion")
    sample = CvrOptions(file=SAMPLES[SAMPLE_IMPRESSIONS], **ROLES.keywords())
    with st.container(), showing_bad_input():
        if folder := run_or_sample("conversion", sample):
            _show_run(folder)
    st.header("New model")
    with st.container(border=True), showing_bad_input():
        _form()


def _show_run(folder: Stamped) -> None:
    run = cached(ConversionRun, folder)
    with st.sidebar:
        name = choose("Audit", [_THIS_RUN, *run.own], _THIS_RUN, f"audited {folder.path.name}")
    own = name if name in run.own else None
    found, drawn = _audited(folder, own)
    rates = run.own[own] if own else run.served
    whose = f"your column '{own}'" if own else f"the run '{folder.path.name}'"
    sentences = calibration_sentences(found, f"for {whose}, the")
    for result, sentence in zip(found.values(), sentences, strict=True):
        if result.verdict != "calibrated" or result.misses:
            st.warning(plain(sentence))
        elif is_vague(result):
            st.info(plain(sentence))
        else:
            st.success(plain(sentence))
    if run.own and not own:
        st.caption(
            plain(f"To judge your own {quoted(run.own)}, choose it under Audit in the sidebar.")
        )
    effective, too_rare = rates.coverage()
    tiles = st.columns(3, border=True)
    tiles[0].metric("Clicks", f"{run.evidence['click'].sum():,}")
    tiles[1].metric("Worth after weighting (ESS)", f"{effective:,.0f} clicks")
    tiles[2].metric(
        "Too rarely clicked to audit",
        f"{too_rare:.1%}",
        help="The share of impressions whose click probability is under 1%.",
    )

    chart_grid(drawn)
    _by_group(rates, folder)
    has_heads = run.record.settings.method == "dcmt" and not own
    if has_heads and st.toggle("Show the factual against the counterfactual head"):
        caption = "The counterfactual head only ever sees the label 1, so it goes toward 100%."
        chart("DCMT's two heads", figures.heads_figure(run.evidence), caption)
    _methods(run, folder)
    with st.expander("What the checks said about this run's data"):
        show_notices(run.record.notices)


@st.cache_resource(max_entries=8, show_spinner="Auditing")
def _audited(
    folder: Stamped, own: str | None
) -> tuple[dict[str, CalibrationReport], dict[str, tuple[Figure, str]]]:
    """The verdicts; and by title, the main figures with their captions."""
    run = cached(ConversionRun, folder)
    found = audit(run, own)
    before = run.own[own] if own else run.uncalibrated
    stages = {"Before calibration": before, "After": before.calibrated()}
    lower, higher = hidden_driver_factors(2)
    return found, {
        "Reliability on clicks": (figures.reliability_figure(stages, "clicks"), ""),
        "Reliability over all impressions": (figures.reliability_figure(stages, "impressions"), ""),
        "Predicted rates": (
            figures.rate_distributions(before if own else run.served),
            "The dashed line is the rate observed on clicks.",
        ),
        "If a hidden trait drives clicks": (
            figures.hidden_driver_figure(found["impressions"]),
            "A trait of half of all people that doubles clicks would move the true rate by "
            f"{lower - 1:+.0%} if it doubles conversion too, or {higher - 1:+.0%} if it halves it.",
        ),
    }


@st.fragment
def _by_group(rates: Audit, folder: Stamped) -> None:
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        grouping = choose(
            "Calibration by", list(rates.groupings), BY_PROPENSITY, f"by {folder.path.name}"
        )
    space: Space = "clicks" if right.toggle("On clicks only") else "impressions"
    chart("Predicted against measured", figures.group_figure(rates, space, str(grouping)))


def _methods(run: ConversionRun, folder: Stamped) -> None:
    st.header("Methods side by side")
    others = runs_on_file(workspace(), run.record)
    table = _side_by_side(folder, tuple(map(Stamped.of, others)))
    text_table(table.map("{:.4f}".format).reset_index(names="Model"))
    st.caption("Out of fold, and weighted to all impressions by this run's click rates.")
    missing = [x for x in METHODS if x not in {r.settings.method for r in others.values()}]
    if missing and st.button("Train the other methods", disabled=is_read_only()):
        require_writer()
        file = run.record.file.among(files().values())
        options = CvrOptions(
            file=file, **run.record.roles.keywords(), **run.record.settings.keywords()
        )
        for method in missing:
            name = f"{folder.path.name[:100]} {method}"
            with suppress(NameTaken):  # By a double click.
                start_job(workspace(), "conversion", name, options.replace(method=method))
        st.rerun()


@st.cache_data(max_entries=8, show_spinner="Comparing")
def _side_by_side(folder: Stamped, others: tuple[Stamped, ...]) -> pd.DataFrame:
    runs = {other.path.name: ConversionRun.load(other.path) for other in others}
    named = {f"{x.record.settings.method}: {name}": x for name, x in runs.items()}
    return side_by_side(cached(ConversionRun, folder), named)


def _form() -> None:
    path = choose_file("Impressions", "impressions", SAMPLE_IMPRESSIONS)
    file = Stamped.of(path or SAMPLES[SAMPLE_IMPRESSIONS])
    key = scope_of("impressions")
    roles = OptionForm(ConversionRoles, key, columns=columns_of(file))
    settings = OptionForm(ConversionSettings, key, columns=columns_of(file))
    left, middle, right = st.columns(3)
    with left:
        click = roles.ask("click")
        roles.ask("features")
    with middle:
        converted = roles.ask("conversion")
        roles.ask("own")
    with right:
        roles.ask("id")
        settings.ask("method")
    with st.expander("More options"), st.container(horizontal=True):
        roles.ask_the_rest()
        settings.ask_the_rest()
    options = partial(CvrOptions, file=file.path, **roles.given, **settings.given)
    start_button(
        "conversion", "Start training", file.path, options if click and converted else None
    )


if __name__ == "__main__":
    conversion()
