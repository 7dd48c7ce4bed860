"""The workspace's programmes, and the simulated one that the page opens on."""

import datetime
import json
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from pages.state.store import SAMPLE_EXPERIMENT, SAMPLES, Stamped, cached_table, workspace
from shadowprice.api.train import train
from shadowprice.data.io.files import replacing
from shadowprice.data.io.reading import read_table
from shadowprice.data.simulator import OFFERS, ROLES
from shadowprice.errors import InputError
from shadowprice.options.audience import AudienceOptions
from shadowprice.options.programme import ProgrammeTerms
from shadowprice.planning.programme.entries import entries_of
from shadowprice.planning.programme.outlook import Alternatives, Outlook
from shadowprice.planning.programme.plan import JointPlan
from shadowprice.planning.programme.sending import Situation
from shadowprice.runs.journal import Journal

SAMPLE_PROGRAMME = "Sample programme (simulated)"
_WRITING = threading.Lock()


@dataclass(frozen=True)
class ProgrammeState:
    """`stamps` are of its runs and its journal, so that a change to those is followed."""

    file: Stamped
    people: Stamped
    history: tuple[Stamped, ...]
    outcomes: Stamped | None
    suppress: tuple[Stamped, ...]
    day: datetime.date
    stamps: tuple[Stamped, ...]


def stamps_of(path: Path) -> tuple[Stamped, ...]:
    terms, journal = ProgrammeTerms.read(path), Journal.beside(path).folder
    folders = [*map(terms.run_path, terms.campaigns), *[journal] * journal.exists()]
    return tuple(map(Stamped.of, folders))


@st.cache_resource(max_entries=2, show_spinner="Scoring the audience")
def situation_of(state: ProgrammeState) -> Situation:
    terms = ProgrammeTerms.read(state.file.path)
    entries = entries_of(terms, cached_table(state.people), AudienceOptions())
    history, suppress = (
        [read_table(x.path) for x in files] for files in (state.history, state.suppress)
    )
    outcomes = read_table(state.outcomes.path) if state.outcomes else None
    return Situation.on(state.day, terms, entries, history, outcomes, suppress)


@st.cache_resource(max_entries=2, show_spinner="Solving for every budget")
def outlook_of(state: ProgrammeState) -> Outlook:
    return Outlook.of(situation_of(state).programme)


@st.cache_resource(max_entries=4, show_spinner=False)
def plan_of(state: ProgrammeState, budget: float) -> tuple[JointPlan, Alternatives]:
    programme = situation_of(state).programme
    plan = programme.plan(budget)
    return plan, Alternatives.of(programme, budget - plan.held_back)


def write_programme(
    name: str, whole: Mapping[str, Any], campaigns: Sequence[Mapping[str, Any]]
) -> None:
    """Each campaign's `run` is a folder. JSON's numbers, text and lists are TOML's too."""
    path = workspace().programme_path(name)

    def lines(keys: Mapping[str, Any]) -> str:
        given = {x: y for x, y in keys.items() if y not in (None, [])}
        return "".join(f"{x} = {json.dumps(y, ensure_ascii=False)}\n" for x, y in given.items())

    tables = (lines({**x, "run": os.path.relpath(x["run"], path.parent)}) for x in campaigns)
    with _WRITING, replacing(path) as draft:
        if path.exists():
            raise InputError(f"The programme '{name}' exists. Choose another name.")
        draft.write_text("\n[[campaign]]\n".join([lines(whole), *tables]), encoding="utf-8")
        ProgrammeTerms.read(draft)


@st.cache_resource(show_spinner="Learning three simulated campaigns. This happens once.")
def make_sample(root: Path) -> None:
    """Its runs stay out of the workspace's own."""
    rows, campaigns = pd.read_csv(SAMPLES[SAMPLE_EXPERIMENT]), []
    for offer in OFFERS[1:]:
        folder = root / "programmes" / "sample" / offer.replace("%", "")
        own = rows[rows[ROLES.treatment].isin([OFFERS[0], offer])]
        train(own, **ROLES.keywords(), out=folder, overwrite=True)
        campaigns.append({"name": offer, "run": folder, "value": 1, "margin": 0.5})
    write_programme(SAMPLE_PROGRAMME, {"budget": 6_000}, campaigns)
