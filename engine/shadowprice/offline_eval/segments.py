"""Where each policy's cold impressions come from."""

import numpy as np
import pandas as pd

from shadowprice.data.segments import segments_of
from shadowprice.offline_eval.requests import Requests
from shadowprice.offline_eval.scores import Scores

_SAMPLE_REQUESTS = 20_000
_COLUMNS = ["policy", "feature", "segment", "share", "cold"]


def cold_by_segment(requests: Requests, scores: Scores) -> pd.DataFrame:
    """`share` is of the policy's impressions, and `cold` is of those in the segment."""
    rows = slice(None, None, len(scores.reward) // _SAMPLE_REQUESTS + 1)
    cold = scores.cold[rows]
    policy = np.tile(requests.policies, len(cold))
    table = pd.DataFrame({"policy": policy, "share": 1 / len(cold), "cold": cold.ravel()})
    found = [
        table.assign(segment=groups, feature=name)
        .groupby(_COLUMNS[:3], as_index=False)
        .agg({"share": "sum", "cold": "mean"})
        .astype({"segment": str})
        for name, groups in segments_of(
            requests.encoder, requests.features[rows].reshape(cold.size, -1)
        ).items()
    ]
    return pd.concat(found) if found else pd.DataFrame(columns=_COLUMNS)
