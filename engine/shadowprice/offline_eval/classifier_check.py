"""A classifier that cannot see how policies differ gives flat weights, like perfect overlap."""

import numpy as np

from shadowprice.data.notices import Notice
from shadowprice.offline_eval.requests import Requests
from shadowprice.offline_eval.scores import Scores

_DISAGREEMENT = 0.2
_IMBALANCE = 0.1
_LOST_WEIGHT = 0.15
_CHECKED_REQUESTS = 100_000
_ROUNDING = 1e-5


def check_classifier(requests: Requests, scores: Scores) -> tuple[list[int], list[Notice]]:
    """The policies whose weights cannot be believed, and an alarm for each cause."""
    candidates = list(range(1, len(requests.policies)))
    if not (requests.item.any() or requests.names_items):
        text = (
            "No usable column differs between the policies, so the file does not say what each "
            "would show. Add the features of the chosen item."
        )
        return candidates, [Notice("alarm", text)]
    if scores.known_weight is not None:
        return [], []
    disagreement = (requests.item[:, 1:] != 0).mean()
    is_guessing = scores.skill.mean() < 2 * scores.error(scores.skill) + _ROUNDING
    if is_guessing and disagreement > _DISAGREEMENT:
        text = (
            f"The classifier is blind: the candidates differ from the log on {disagreement:.0%} "
            "of requests, yet it cannot tell them apart. Add the features that they choose by."
        )
        return candidates, [Notice("alarm", text)]
    faults = {place: why for place in candidates if (why := _fault(requests, scores, place))}
    alarms = [
        Notice("alarm", f"The weights for '{requests.policies[place]}' are unreliable: {why}.")
        for place, why in faults.items()
    ]
    return list(faults), alarms


def _fault(requests: Requests, scores: Scores, policy: int) -> str | None:
    """On the supported part, the weighted log must add up to the policy, and look like it."""
    rows = slice(None, None, len(scores.reward) // _CHECKED_REQUESTS + 1)
    weight = scores.supported_weights[rows, policy]
    is_supported = 1 - scores.cold[rows, policy]
    if is_supported.mean() < 0.5:
        return None
    lost = is_supported.mean() - weight.mean()
    noise = (is_supported - weight).std() / len(weight) ** 0.5
    if lost > _LOST_WEIGHT + 3 * noise:
        return f"they miss {lost:.0%} of its impressions, which the log may never have shown"
    names = [x.name for x in requests.encoder.features if x.kind != "id" for _ in range(x.width)]
    logged, own = (requests.features[rows, place, : len(names)] for place in (0, policy))
    centre = np.average(own.astype(float), 0, is_supported)
    spread = np.r_[logged, own].std(0) + 1e-3
    gaps = weight[:, None] * (logged - centre) / max(weight.mean(), 1e-9) / spread
    excess = np.abs(gaps.mean(0)) - 4 * gaps.std(0) / len(gaps) ** 0.5 - _IMBALANCE
    if (excess > 0).any():
        return f"after weighting, the log still differs from it in '{names[excess.argmax()]}'"
    return None
