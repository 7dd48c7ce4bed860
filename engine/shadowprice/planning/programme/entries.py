"""A programme's campaigns, each with the audience as its own run sees it."""

from dataclasses import dataclass
from functools import cached_property

from shadowprice.allocation.constraints.constraint_set import ConstraintSet
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.options.audience import AudienceOptions
from shadowprice.options.planning import MarginOptions, PlanTerms
from shadowprice.options.programme import CampaignTerms, ProgrammeTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.doses import at_doses
from shadowprice.planning.figures import units_of
from shadowprice.planning.send import Send
from shadowprice.runs.loading import load_as
from shadowprice.runs.uplift_run import UpliftRun


@dataclass(frozen=True)
class Entry:
    terms: CampaignTerms
    audience: Audience
    margin: Margin

    @property
    def name(self) -> str:
        return self.terms.name

    @property
    def run(self) -> UpliftRun:
        return self.audience.run

    @property
    def plan_terms(self) -> PlanTerms:
        """The programme holds the reserve."""
        return PlanTerms.among(self.terms).replace(reserve=0)

    @cached_property
    def alone(self) -> Campaign:
        """At its own prices, with no rules and no other campaign."""
        return Campaign(self.run, self.audience, self.plan_terms.replace(rules=()))

    @cached_property
    def constraints(self) -> ConstraintSet:
        found = Send(self.run, self.audience, self.plan_terms).constraints(explore=0)
        return found or ConstraintSet.of((), self.run.labels, None, len(self.audience))


def entries_of(
    terms: ProgrammeTerms, table: Table, options: AudienceOptions, device: str = "auto"
) -> list[Entry]:
    """All know people by the same column. Suppression is left to the programme."""
    runs = [_checked(terms, campaign) for campaign in terms.campaigns]
    in_people = [
        x.name
        for x, (run, _) in zip(terms.campaigns, runs, strict=True)
        if units_of(run, x).counts_people
    ]
    if 0 < len(in_people) < len(runs):
        raise InputError(
            f"{quoted(in_people)} has no prices, so it cannot share a budget of money. Give them "
            'in its table, as in arm_cost = { "offer" = 2.5 }.'
        )
    options, entries, audiences = options.replace(suppress=()), [], {}
    for campaign, (run, margin) in zip(terms.campaigns, runs, strict=True):
        if (key := (campaign.run, tuple(campaign.doses))) not in audiences:
            audiences[key] = Audience.of_table(run, table, options, device=device)
        entries.append(Entry(campaign, audiences[key], margin))
        people = audiences[key].people
        assert people
        options = options.replace(id=people.key)
    return entries


def _checked(terms: ProgrammeTerms, campaign: CampaignTerms) -> tuple[UpliftRun, Margin]:
    try:
        run = at_doses(load_as(UpliftRun, terms.run_path(campaign)), campaign.doses)
        if not run.predicts_revenue:
            raise InputError(
                "Its method only ranks people, so it cannot be weighed against others."
            )
        margin = Margin.of(MarginOptions.among(campaign), run.outcome)
        if margin is None and run.outcome.kind != "amount":
            raise InputError(f"Say what one unit of '{run.outcome.name}' is worth, as its `value`.")
    except InputError as error:
        raise InputError(f"Campaign '{campaign.name}': {error}") from error
    return run, margin or Margin(1, "gross")
