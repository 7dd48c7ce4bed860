"""Whether a log gave every offer to every kind of customer."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from shadowprice.data.glm import fit_glm
from shadowprice.data.notices import Notice
from shadowprice.uplift.core.networks import Towers
from shadowprice.uplift.core.outcomes import Rows

# An offer is rare for someone whose propensity is under this share of its average, and for all
# if the log gave it less than the square of this, over an equal share.
_RARE = 0.15
_WORRYING_SHARE = 0.3
_TOWER_ROWS, _REGRESSION_ROWS = 10_000, 2_000
_N_FOLDS = 3
_LEAST_EXPECTED = 10


def check_overlap(target: Towers, log: Rows) -> list[Notice]:
    """On a small log the towers stop before they learn its rule, so a regression looks too."""
    propensities = target.propensities(log.features[log.spread(_TOWER_ROWS)])
    by_towers = propensities < _RARE * propensities.mean(1, keepdim=True)
    rows = log.spread(_REGRESSION_ROWS)
    inputs, arm = target.steps(log.features[rows]).cpu(), log.arm[rows].cpu()
    by_regression = torch.stack([_is_rare(inputs, arm == offer) for offer in arm.unique()])
    counts = log.arm.bincount()[:, None]
    for_all = (counts > 0) & (counts < _RARE**2 * len(log) / len(propensities))
    share = max(float(x.any(0).float().mean()) for x in (by_towers, by_regression, for_all))
    if share < _WORRYING_SHARE:
        return []
    text = (
        f"The log has little overlap: {share:.0%} of its people were very unlikely to get at least "
        "one of the offers. Only an experiment can tell what those offers do for such people."
    )
    return [Notice("warning", text)]


def _is_rare(inputs: Tensor, is_given: Tensor) -> Tensor:
    """Out of fold, and only if those people did seldom get the offer, which noise cannot fake."""
    inputs, given = pad(inputs.double(), (0, 0, 0, 1), value=3), is_given.double()
    fold = torch.arange(len(given)) % _N_FOLDS
    propensity = torch.empty_like(given)
    for is_held in fold == torch.arange(_N_FOLDS)[:, None]:
        precision = torch.ones_like(inputs[:, 0])
        fit = fit_glm(
            inputs[:, ~is_held], given[~is_held], precision, tolerance=0.05, most_steps=12
        )
        propensity[is_held] = (fit.coefficients @ inputs[:, is_held]).sigmoid()
    is_rare = propensity < _RARE * given.mean()
    expected = given.mean() * is_rare.sum()
    return is_rare & (expected >= _LEAST_EXPECTED) & (given[is_rare].sum() < _RARE * expected)
