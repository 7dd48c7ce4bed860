"""Trust the offline answer, or run an A/B test?"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from shadowprice.allocation.evaluation.interval import NORMAL, Interval
from shadowprice.allocation.evaluation.power import people_per_arm
from shadowprice.errors import InputError
from shadowprice.offline_eval.estimators import doubly_robust_terms, effective_shares
from shadowprice.offline_eval.scores import Scores
from shadowprice.options.offline_eval import CLIP, Stakes

MOSTLY_COLD = 0.5
# With these, a count of 0 has an upper end of 3.9, where the exact Poisson one is 3.7.
UNSEEN_SURPRISES = 4
_DAYS_IN_A_LOG = 7
_CEILING_OVER_BEST = 3


@dataclass(frozen=True)
class Candidate:
    """`low` and `high` allow for noise, and for any reward on the unsupported impressions.

    `gain` is the paired difference from the live policy.
    """

    name: str
    value: float
    low: float
    high: float
    gain: Interval
    cold_start: float
    ess: float


@dataclass(frozen=True)
class TestPlan:
    policies: list[str]
    requests_each: int
    days: int


@dataclass(frozen=True)
class Decision:
    """`risk` bounds what choosing `best` could lose, and `tolerated` is its limit.

    `rival` names the policy to which it could lose the most.

    `asymptotic_risk` is the paper's bound, which ignores noise but takes every cold impression
    to be wrong by the rewards' whole range. `possible` are the least and the most that a mean
    reward can be, where that is known.
    """

    verdict: Literal["trust-offline", "ab-test"]
    cause: Literal["clear", "blind", "cold-start", "too-close"]
    best: str
    rival: str
    live: Candidate
    candidates: list[Candidate]
    risk: float
    asymptotic_risk: float
    tolerated: float
    stakes: Stakes
    test: TestPlan | None
    possible: tuple[float | None, float | None] = field(default=(None, None), kw_only=True)

    def as_shown(self) -> "Decision":
        """With no figure beyond what is possible, such as a click rate below 0."""

        def clipped(candidate: Candidate) -> Candidate:
            gain, origin = candidate.gain, self.live.value
            gains = np.array([gain.estimate, gain.low, gain.high], float) + origin
            values = np.array([candidate.value, candidate.low, candidate.high])
            value, low, high = np.clip(values, *self.possible).tolist()
            gain = Interval(*(np.clip(gains, *self.possible) - origin).tolist())
            return replace(candidate, value=value, low=low, high=high, gain=gain)

        return replace(self, live=clipped(self.live), candidates=[*map(clipped, self.candidates)])


def decide(
    scores: Scores,
    policies: list[str],
    doubted: list[int],
    days: float | None,
    stakes: Stakes,
    unseen_surprises: int = UNSEEN_SURPRISES,
) -> Decision:
    """Where a policy is `doubted`, all that it shows differently from the log counts as cold."""
    # Sums down a column are several times faster where it lies in one piece.
    terms, predicted, weights = map(
        np.asfortranarray, (doubly_robust_terms(scores), scores.predicted, scores.supported_weights)
    )
    values = terms.mean(0)
    n_requests = len(terms)
    floor, ceiling = _limits(scores, values, stakes.ceiling)
    unknown = scores.cold.copy("F")
    if scores.item.any():
        unknown[:, doubted] = scores.item[:, doubted] != 0
    else:  # The file does not say what each policy shows.
        unknown[:, doubted] = 1
    upside = unknown * (ceiling - predicted).clip(0)
    downside = unknown * (predicted - floor).clip(0)

    def intervals(own: np.ndarray, own_weights: np.ndarray) -> list[Interval]:
        unseen = scores.unseen_error(own_weights, unseen_surprises)
        ends = (
            end.mean(0) + reach * np.hypot(scores.error(end), unseen)
            for end, reach in ((own - downside, -NORMAL), (own + upside, NORMAL))
        )
        return [Interval(*map(float, x)) for x in zip(own.mean(0), *ends, strict=True)]

    cold_shares = scores.cold.mean(0, dtype=float)
    worths = intervals(terms, weights)
    gains = intervals(terms - terms[:, :1], weights - weights[:, :1])
    sizes = effective_shares(scores.weights(CLIP if scores.known_weight is None else np.inf))
    live, *candidates = (
        Candidate(name, **_ends(value), gain=gain, cold_start=float(cold), ess=float(size))
        for name, value, gain, cold, size in zip(
            policies, worths, gains, cold_shares, sizes * (1 - cold_shares), strict=True
        )
    )

    best = int(values.argmax())
    tolerated = stakes.tolerance * max(abs(live.value), live.high - live.value)
    is_shared = (scores.item == scores.item[:, [best]]) & (unknown * unknown[:, [best]] == 1)
    worst = terms - terms[:, [best]] + (upside + downside[:, [best]]) * ~is_shared
    critical = ndtri(1 - 0.05 / (len(policies) * (len(policies) - 1)))
    unseen = scores.unseen_error(weights - weights[:, [best]], unseen_surprises)
    losses = worst.mean(0) + critical * np.hypot(scores.error(worst), unseen)
    losses[best] = -np.inf
    comparator = int(losses.argmax())
    is_cold = cold_shares > MOSTLY_COLD
    is_trusted = losses[comparator] <= tolerated and not doubted and not is_cold.any()

    cause: Literal["clear", "blind", "cold-start", "too-close"]
    if is_trusted:
        cause = "clear"
    elif doubted:
        cause = "blind"
    elif is_cold.any() or (upside[:, comparator] + downside[:, best]).mean() > tolerated / 2:
        cause = "cold-start"
    else:
        cause = "too-close"

    is_tested = (losses > tolerated) | is_cold
    is_tested[[0, best, *doubted]] = True
    daily = stakes.daily_requests or n_requests / (days or _DAYS_IN_A_LOG)
    tested = [name for name, is_in in zip(policies, is_tested, strict=True) if is_in]
    each = people_per_arm(n_requests * scores.error(scores.reward) ** 2, tolerated, len(tested) - 1)
    test = TestPlan(tested, each, days=int(np.ceil(each * len(tested) / daily)))
    return Decision(
        verdict="trust-offline" if is_trusted else "ab-test",
        cause=cause,
        best=policies[best],
        rival=policies[comparator],
        live=live,
        candidates=candidates,
        risk=max(0, float(losses[comparator])),
        asymptotic_risk=float(2 * cold_shares.max() * np.ptp(scores.reward)),
        tolerated=tolerated,
        stakes=stakes.replace(ceiling=ceiling, daily_requests=daily),
        test=None if is_trusted else test,
        possible=(
            0 if scores.reward.min() >= 0 else None,
            1 if np.isin(scores.reward, (0, 1)).all() else None,
        ),
    )


def _ends(value: Interval) -> dict[str, Any]:
    return {"value": value.estimate, "low": value.low, "high": value.high}


def _limits(scores: Scores, values: np.ndarray, ceiling: float | None) -> tuple[float, float]:
    """The least and the most that an unsupported impression is taken to earn on average."""
    reward = scores.reward
    least, most = np.quantile(scores.predicted[:, 0], [0.001, 0.999])
    if ceiling is not None and ceiling < reward.mean():
        raise InputError(
            f"The ceiling {ceiling:g} is below the mean reward, {reward.mean():.3g}. Raise it."
        )
    reach = _CEILING_OVER_BEST * np.abs(values).max()
    floor = max(min(reward.min(), 0), min(least, -reach))
    return float(floor), float(min(reward.max(), max(most, reach)) if ceiling is None else ceiling)
