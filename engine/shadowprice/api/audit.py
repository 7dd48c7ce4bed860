"""shadowprice.audit"""

from shadowprice.errors import require_choice
from shadowprice.options.types import RunSource
from shadowprice.reports.conversion import Calibration
from shadowprice.runs.conversion_run import ConversionRun
from shadowprice.runs.loading import load_as


def audit(run: RunSource, own: str | None = None) -> Calibration:
    """Say whether conversion rates can be trusted.

    Parameters
    ----------
    run
        A run from `cvr`, or its folder.
    own
        One of the columns of your own rates that `cvr` was given. By default, the run's rates.

    Returns
    -------
    dict
        Their calibration on `clicks`, and over all `impressions`.

    Examples
    --------
    >>> import shadowprice
    >>> run = shadowprice.cvr(
    ...     "data_samples/impressions.parquet", click="click", conversion="conversion",
    ...     own=["current_model"],
    ... )
    >>> list(shadowprice.audit(run, own="current_model"))
    ['clicks', 'impressions']
    """
    run = load_as(ConversionRun, run)
    if own:
        require_choice("column of predictions", own, run.own)
    return Calibration(run.own[own] if own else run.served)
