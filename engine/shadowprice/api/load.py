"""shadowprice.load"""

from typing import Any

from shadowprice.options.types import RunSource
from shadowprice.runs.loading import load_any


def load(run: RunSource) -> Any:
    """Open a saved run of any kind.

    Parameters
    ----------
    run
        The run's folder. A run that is open already is returned as it is.

    Returns
    -------
    run
        As the verb that made it returned it.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> _ = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1, out="draft")
    >>> shadowprice.load("draft").record.kind
    'uplift'
    >>> shadowprice.delete_run("draft")
    """
    return load_any(run)
