"""Turn a budget or a goal into a list of who gets which offer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from shadowprice.allocation.goals import Aim, Goal
from shadowprice.allocation.money import Margin
from shadowprice.allocation.power import people_per_arm
from shadowprice.allocation.rules import Rule
from shadowprice.allocation.terms import ByOffer, Terms
from shadowprice.api.audiences import Audience
from shadowprice.api.campaigns import Campaign
from shadowprice.api.findings import Allocation
from shadowprice.api.loading import FilePath, RunSource, load_as
from shadowprice.cluster.connecting import people_and_workers
from shadowprice.data.reading import Source
from shadowprice.data.writing import check_output, write_table
from shadowprice.errors import InputError
from shadowprice.runs.uplift_run import Run


def allocate(
    run: RunSource,
    people: Source,
    budget: float | None = None,
    *,
    revenue_goal: float | None = None,
    average_return: float | None = None,
    marginal_return: float | None = None,
    most_profit: bool = False,
    margin: float | None = None,
    revenue_is: str | None = None,
    rules: Sequence[str | Rule] | None = None,
    arm_cost: Mapping[str, float] | None = None,
    cost_share: Mapping[str, float] | None = None,
    extra_cost: Mapping[str, float] | None = None,
    explore: float = 0.0,
    detect: float | None = None,
    out: FilePath | None = None,
    device: str = "auto",
    ray: str | None = None,
    encoding: str | None = None,
) -> Allocation:
    """The best plan whose whole spend on `people` fits `budget`, or meets a goal in its place.

    The arguments are the options of `shadowprice allocate`. The list is saved to `out`.
    """
    targets: dict[Aim, float | None] = {
        "revenue": revenue_goal,
        "average-return": average_return,
        "marginal-return": marginal_return,
        "profit": 0 if most_profit else None,
    }
    goals = [Goal(aim, target) for aim, target in targets.items() if target is not None]
    if len(goals) + (budget is not None) != 1:
        raise InputError(
            "Give exactly one of --budget, --revenue-goal, --average-return, --marginal-return "
            "and --most-profit."
        )
    profit = None if margin is None else Margin(margin, revenue_is or "")
    written = [rules] if isinstance(rules, str) else rules or ()
    parsed = tuple(Rule.parse(rule) if isinstance(rule, str) else rule for rule in written)
    terms = Terms(parsed, _pairs(arm_cost), _pairs(cost_share), _pairs(extra_cost), explore)
    if out:
        check_output(Path(out), people)
    run = load_as(Run, run)
    table, workers = people_and_workers(people, ray, encoding)
    campaign = Campaign(
        run, Audience.of_table(run, table, "cpu" if ray else device, workers), terms
    )
    if detect is not None:
        share = slice_share(campaign, detect)
        campaign = Campaign(run, campaign.audience, replace(terms, explore=share))
    found = (
        campaign.pursue(goals[0], profit) if budget is None else campaign.allocate(budget, profit)
    )
    if out:
        write_table(found.cells(), Path(out))
    return found


def slice_share(campaign: Campaign, difference: float) -> float:
    """The slice that finds this effect a head, of any offer, four times in five."""
    if not difference > 0:
        raise InputError(f"The effect to detect is {difference:g}. Give more than 0.")
    everyone = Campaign(campaign.run, campaign.audience, replace(campaign.terms, explore=1)).book
    assert everyone and everyone.slice
    able, n_offers = (everyone.slice.arm >= 0).sum(), int(everyone.slice.n_eligible.max())
    needed = n_offers * people_per_arm(campaign.residual_variance, difference, n_offers - 1)
    if needed > able:
        raise InputError(
            f"Finding an effect of {difference:g} takes {needed:,} people, and only {able:,} can "
            "be randomised. Look for a larger effect, or use a larger audience."
        )
    return float(needed / able)


def _pairs(amounts: Mapping[str, float] | None) -> ByOffer:
    return tuple((str(label), float(amount)) for label, amount in (amounts or {}).items())
