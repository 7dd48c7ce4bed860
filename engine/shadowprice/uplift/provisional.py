"""A log with no experiment. Its probabilities are estimated, as if the features explained all."""

from dataclasses import replace

import numpy as np

from shadowprice.data.dataset import Study
from shadowprice.data.notices import Notice
from shadowprice.training.trees import cross_predict
from shadowprice.uplift.evidence import folds_of

# Of an offer's share of the log. Below it, a few rows would outweigh all the others.
_LEAST_PROPENSITY = 0.05
_WORRYING_SHARE = 0.1


def with_propensities(study: Study) -> Study:
    rows, n_arms = study.experiment, len(study.offers)
    notices = [*study.notices]
    if study.roles.propensity:
        text = f"If a lottery gave the offers with '{study.roles.propensity}', train with --rct."
        return replace(study, notices=(*notices, Notice("info", text)))
    settings = {"objective": "multiclass", "num_class": n_arms, "learning_rate": 0.1}
    leaves = {"num_leaves": int(np.clip(len(rows) // 2_000, 3, 24)), "lambda_l2": 10}
    propensities = cross_predict(rows.features, rows.arm, folds_of(study), 80, **settings, **leaves)
    least = _LEAST_PROPENSITY * np.bincount(rows.arm) / len(rows)
    if (share := (propensities < least).any(1).mean()) > _WORRYING_SHARE:
        text = (
            f"The log has little overlap: {share:.0%} of its people had almost no chance of at "
            "least one offer, so its effect on them is a guess. If a feature was recorded after "
            "the offer, say so (--after)."
        )
        notices.append(Notice("warning", text))
    own = np.maximum(propensities, least)[np.arange(len(rows)), rows.arm]
    return replace(study, probability=own.clip(max=1 - 1e-6), notices=tuple(notices))
