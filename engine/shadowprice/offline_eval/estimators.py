"""What each policy is worth."""

import numpy as np

from shadowprice.offline_eval.scores import Scores


def doubly_robust_terms(scores: Scores) -> np.ndarray:
    """Requests × policies: the reward model, corrected by the log wherever that supports it."""
    surprise = scores.reward - scores.predicted[:, 0]
    return scores.predicted + scores.supported_weights * surprise[:, None]


def estimates(scores: Scores, clip: float) -> dict[str, np.ndarray]:
    """Every policy's value by each of the paper's estimators."""
    weights = scores.weights(clip)
    n_requests = len(scores.reward)
    weighted = scores.reward @ weights
    found = {
        "IPS": weighted / n_requests,
        "SNIPS": weighted / weights.sum(0, dtype=float).clip(1e-9),
    }
    for name, predicted in (("Weighted", scores.predicted), ("Unweighted", scores.unweighted)):
        if predicted is not None:
            direct = predicted.mean(0, dtype=float)
            correction = (scores.reward - predicted[:, 0]) @ weights / n_requests
            found |= {f"{name} DM": direct, f"{name} DR": direct + correction}
    if scores.separate is not None:
        found["Per-candidate DM"] = scores.separate.mean(0)
    return found


def effective_shares(weights: np.ndarray) -> np.ndarray:
    """Each policy's effective sample size, as a share of the log."""
    return weights.mean(0, dtype=float) ** 2 / np.square(weights, dtype=float).mean(0).clip(1e-12)
