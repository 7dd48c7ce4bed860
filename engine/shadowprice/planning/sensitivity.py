"""A provisional plan: how much hidden confounding would undo it, and the slice that tests it."""

import math
from dataclasses import dataclass

import torch

from shadowprice.allocation.evaluation.confounding import (
    MOST_STRENGTH,
    undoing_strength,
    unseen_under,
)
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.solver.plan import Plan
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.figures import AllocationFigures
from shadowprice.planning.wording import amount, people


@dataclass(frozen=True)
class Sensitivity:
    """A hidden trait that multiplies the odds of an offer by `strength` could undo the plan.

    It is None if no likely one could. The features multiply them by `observed_strength` or more
    for one person in ten. A randomised `slice_share` of the audience would test the plan.
    """

    strength: float | None
    observed_strength: float
    slice_share: float | None
    slice_people: int | None
    explanation: str


def sensitivity_of(
    campaign: Campaign, plan: Plan, figures: AllocationFigures, margin: Margin | None
) -> Sensitivity | None:
    """None unless the run is provisional, holds its log, and gives someone an offer."""
    run, n_people = campaign.run, len(campaign)
    treated = 1 - int(plan.totals.counts[0]) / n_people
    if not (run.record.is_provisional and run.has_rows and treated):
        return None
    estimator, replayed = campaign.estimator, campaign.replay(plan)
    evidence, predicted = estimator.evidence, figures.extra_revenue.estimate / n_people
    # The log's own rows may show less than the model predicts.
    gain = min(predicted, float(estimator.mean(under(estimator.extra, replayed))))
    undone = figures.units.gain
    if margin and figures.profit:
        gain -= predicted - figures.profit.estimate / margin.worth / n_people
        undone = "profit"

    unseen = unseen_under(evidence, estimator.weights, replayed)
    shares = (evidence.arm.bincount() / len(evidence))[evidence.arm]
    gaps = (evidence.probability.logit() - shares.logit()).abs()
    observed = math.exp(torch.kthvalue(gaps, math.ceil(0.9 * len(gaps))).values)
    if unseen is None:
        strength: float | None = 1.0
        text = (
            "The log seldom tried both these offers and none on such people, so it shows nothing."
        )
    else:
        strength = undoing_strength(unseen, gain)
        text = _strength_sentence(strength, observed, undone)

    share = size = None
    if predicted > 0:
        # Only those whom the plan gives an offer tell of it.
        noise, is_offer = evidence.residuals.square(), torch.arange(len(run.labels)) > 0
        given = under(is_offer.expand(len(noise), -1).double(), replayed)
        noisier = float(
            (estimator.mean(given * noise) / estimator.mean(given) / noise.mean()).nan_to_num(1)
        )
        needed = campaign.send.share_to_find(predicted / math.sqrt(treated * noisier))
        share = math.ceil(100 * needed) / 100 if needed <= 1 else None
        size = math.ceil((share or needed) * n_people)
        text += f" {_slice_sentence(share, size)}"
        cost = size * float(campaign.planner.knapsack.mean_cost.mean())
        if share and cost > plan.allowance:
            text += f" That alone takes a budget of about {amount(cost)}."
    return Sensitivity(strength, observed, share, size, text)


def _strength_sentence(strength: float | None, observed: float, undone: str) -> str:
    if strength == 1:
        return f"Even with nothing hidden, the log's own rows do not show the plan's {undone}."
    times = f"over {MOST_STRENGTH:g}" if strength is None else amount(strength)
    return (
        f"A hidden trait could explain the plan's whole {undone} if it changed the odds of an "
        f"offer {times} times. For one person in ten, the known features change them "
        f"{amount(observed)} times or more."
    )


def _slice_sentence(share: float | None, size: int) -> str:
    if share is None:
        return (
            f"A test of it needs {people(size)} drawn at random, which is more than this audience."
        )
    return (
        f"To test it, give {share:.0%} of these people ({size:,}) an offer at random "
        f"(--explore {share:g}): four times in five, that finds the predicted effect if it is real."
    )
