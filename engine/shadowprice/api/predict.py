"""shadowprice.predict"""

import pandas as pd

from shadowprice.api.keywords import verb
from shadowprice.options.planning import (
    PredictOptions,
)
from shadowprice.planning.scoring import score_people


@verb(PredictOptions)
def predict(options: PredictOptions) -> pd.DataFrame:
    """Predict revenue and cost under every offer, or click and conversion rates.

    Returns
    -------
    pandas.DataFrame
        The id, then `revenue_<label>` and `cost_<label>` for each offer, under a data frame's own
        index. Any notices are in `attrs['notices']`.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> scores = shadowprice.predict(run, "data_samples/audience.csv")
    >>> scores.columns[:3].tolist()
    ['customer_id', 'revenue_No offer', 'cost_No offer']
    """
    scored = score_people(options)
    frame = scored.people.as_frame(scored.cells, scored.kept)
    frame.attrs["notices"] = scored.notices
    return frame
