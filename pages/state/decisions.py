"""The cards of the Review page: each saved plan and each evaluation, with all that followed."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pages.state import records
from pages.state.pins import Missing, identity_of
from pages.state.saved import pin_of_file, run_of
from pages.state.store import Stamped, cached, files, sample_fingerprints
from shadowprice.offline_eval.decision import Decision
from shadowprice.planning.wording import money, people
from shadowprice.reports.cards import Card, evaluation_card, plan_card
from shadowprice.reports.plan_report import price_sentences
from shadowprice.reports.plans import results_table
from shadowprice.runs.activity import Act, Download, Realised, SignOff
from shadowprice.runs.evaluation_run import EvaluationRecord
from shadowprice.runs.records import DataFile
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRun


@dataclass(frozen=True)
class Reviewed:
    """A sign-off is about its `subject`, which changes with the plan."""

    card: Card
    subject: str
    is_simulated: bool
    is_missing: bool = False

    @cached_property
    def sign_off(self) -> SignOff | None:
        return records.latest(SignOff, records.SIGN_OFFS, self.subject)

    @property
    def signed_card(self) -> Card:
        card = self.card
        if self.is_simulated and "simulated" not in card.title:
            card = replace(card, title=f"{card.title} (simulated sample)")
        return replace(card, decision=self.sign_off)


def reviewed_plan(name: str, scenario: Scenario) -> Reviewed:
    hashes = {scenario.audience and scenario.audience.sha256}
    folder, is_missing = None, False
    try:
        folder = run_of(scenario)
        absent = _absent_files(scenario)
    except Missing as error:
        facts = {"Reason": str(error)}
        card = Card(name, "not-judged", "This plan can no longer be made.", facts)
        is_missing = True
    else:
        run = cached(UpliftRun, Stamped.of(folder))
        hashes.add(run.record.experiment.sha256)
        card = plan_card(name, scenario.recommendation_for(run.outcome), scenario.currency)
        # A scenario of 0.2.0 did not keep its run's warnings.
        doubts = [*card.doubts, *(notice.text for notice in run.record.carried_notices), *absent]
        card = replace(card, doubts=[*dict.fromkeys(doubts)], mix=scenario.mix)
    facts = card.facts | _terms(scenario) | _history(scenario)
    card = replace(card, about=_about(scenario, folder), facts=facts)
    return Reviewed(card, scenario.digest, bool(hashes & sample_fingerprints()), is_missing)


def reviewed_evaluation(folder: Path, decision: Decision) -> Reviewed:
    record = EvaluationRecord.read(folder)
    start = records.latest(Act, records.STARTS, records.subject_of(folder.name))
    author = f" by {start.by}" if start and start.at < record.created else ""
    made = f"made on {record.created:%Y-%m-%d}{author}"
    card = replace(
        evaluation_card(folder.name, decision, record.roles.reward),
        about=f"An offline evaluation of '{record.file.name}', {made}",
        doubts=[notice.text for notice in record.notices if notice.level != "info"],
    )
    subject = records.subject_of(identity_of(folder), decision.stakes.model_dump())
    return Reviewed(card, subject, record.file.sha256 in sample_fingerprints())


def _absent_files(scenario: Scenario) -> list[str]:
    """A page saves a plan on the workspace's files. A command may keep its own elsewhere."""
    pins = [pin_of_file(x) for x in (scenario.audience, *scenario.suppressed) if x]
    absent = [pin for pin in pins if pin.among(files()) is None]
    if absent and scenario.author:
        raise Missing(f"'{absent[0].name}' was deleted.")
    return [f"'{x.name}' is not in this workspace, so the plan cannot be opened." for x in absent]


def _about(scenario: Scenario, run: Path | None) -> str:
    is_money = not scenario.recommendation.counts_people
    budget = money(scenario.budget, scenario.currency) if is_money else people(scenario.budget)
    audience = _name_now(scenario.audience) if scenario.audience else "the experiment's people"
    source = f", from the run '{run.name}'" if run else ""
    author = f" by {scenario.author}" if scenario.author else ""
    saved = f"Saved on {scenario.created:%Y-%m-%d}{author}."
    return f"A budget of {budget} for {audience}{source}. {saved}"


def _name_now(file: DataFile) -> str:
    """A later upload may have taken its name."""
    now = pin_of_file(file).among(files())
    return f"'{now or file.name}'"


def _terms(scenario: Scenario) -> dict[str, str]:
    terms = scenario.terms
    barred = [f"nobody in {_name_now(file)}" for file in scenario.suppressed]
    rules = "; ".join([*map(str, terms.rules), *barred]) or "None"
    lines = price_sentences(terms, scenario.margin, scenario.recommendation.revenue)
    if terms.explore:
        lines.append(f"{100 * terms.explore:.3g}% of people get an offer at random.")
    if terms.cluster:
        lines.append(f"Everyone with one '{terms.cluster}' gets the same offer.")
    return {"Rules": f"{rules}."} | ({"Terms": " ".join(lines)} if lines else {})


def _history(scenario: Scenario) -> dict[str, str]:
    facts = {}
    if taken := records.latest(Download, records.DOWNLOADS, scenario.digest):
        facts["The list"] = f"Downloaded by {taken.by} on {taken.at:%Y-%m-%d at %H:%M} UTC."
    if found := records.latest(Realised, records.RESULTS, scenario.digest):
        rows = results_table(found.promised, found.realised).to_numpy()
        lines = [f"{x}: promised {y}, realised {z}." for x, y, z in rows]
        source = f"From '{found.outcomes}', added by {found.by} on {found.at:%Y-%m-%d}."
        facts["Results"] = " ".join([*lines, source])
    return facts
