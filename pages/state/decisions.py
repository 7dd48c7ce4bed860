"""The cards of the Review page: each saved plan and each evaluation, with all that followed."""

from dataclasses import dataclass, replace
from pathlib import Path

from pages.state import records
from pages.state.pins import Missing, identity_of
from pages.state.saved import state_of
from pages.state.store import sample_fingerprints
from shadowprice.offline_eval.decision import Decision
from shadowprice.planning.wording import money, people
from shadowprice.reports.cards import Card, evaluation_card, plan_card
from shadowprice.reports.plans import results_table
from shadowprice.runs.activity import Act, Download, Realised, SignOff
from shadowprice.runs.evaluation_run import EvaluationRecord
from shadowprice.runs.scenarios import Scenario


@dataclass(frozen=True)
class Reviewed:
    """A sign-off is about its `subject`, which changes with the plan."""

    card: Card
    subject: str
    is_simulated: bool
    is_missing: bool = False

    @property
    def sign_off(self) -> SignOff | None:
        return records.latest(SignOff, records.SIGN_OFFS, self.subject)

    @property
    def signed_card(self) -> Card:
        title = f"{self.card.title}{' (simulated sample)' * self.is_simulated}"
        card = replace(
            self.card, title=self.card.title if "simulated" in self.card.title else title
        )
        if not (found := self.sign_off):
            return card
        text = f"{found.choice.capitalize()}, by {found.by} on {found.at:%Y-%m-%d}. {found.comment}"
        return replace(card, facts=card.facts | {"Decision": text.strip()})


def reviewed_plan(name: str, scenario: Scenario) -> Reviewed:
    audience = f"'{scenario.audience.name}'" if scenario.audience else "the experiment's people"
    saved = f"saved on {scenario.created:%Y-%m-%d} by {scenario.author or 'someone unnamed'}"
    is_simulated = bool(scenario.audience and scenario.audience.sha256 in sample_fingerprints())
    try:
        state = state_of(scenario)
    except Missing as error:
        facts = {"Reason": str(error).removesuffix(" Choose another.")}
        card = Card(name, "not-judged", "This plan can no longer be made.", facts)
        card = replace(card, about=f"For {audience}, {saved}")
        return Reviewed(_with_history(card, scenario), scenario.digest, is_simulated, True)
    run = state.run
    card = plan_card(name, scenario.recommendation_for(run.outcome), scenario.currency)
    barred = [f"nobody in '{file.name}'" for file in scenario.suppressed]
    rules = "; ".join([*map(str, scenario.terms.rules), *barred]) or "None"
    is_money = not scenario.recommendation.counts_people
    budget = money(scenario.budget, scenario.currency) if is_money else people(scenario.budget)
    card = replace(
        card,
        about=f"A budget of {budget} for {audience}, from the run '{state.folder.path.name}', "
        + saved,
        facts=card.facts | {"Rules": f"{rules}."},
        mix=scenario.mix,
    )
    is_simulated |= run.record.experiment.sha256 in sample_fingerprints()
    return Reviewed(_with_history(card, scenario), scenario.digest, is_simulated)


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


def _with_history(card: Card, scenario: Scenario) -> Card:
    facts = {}
    if taken := records.latest(Download, records.DOWNLOADS, scenario.digest):
        facts["The list"] = f"Downloaded by {taken.by} on {taken.at:%Y-%m-%d at %H:%M} UTC."
    if found := records.latest(Realised, records.RESULTS, scenario.digest):
        rows = results_table(found.promised, found.realised).to_numpy()
        facts["Results"] = " ".join(f"{x}: promised {y}, realised {z}." for x, y, z in rows)
    return replace(card, facts=card.facts | facts)
