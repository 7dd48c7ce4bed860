"""shadowprice.compare"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.options.comparison import CompareOptions
from shadowprice.planning.comparison import compare_methods
from shadowprice.runs.comparisons import Comparison, FitStore


@verb(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Train each method with each seed, and measure all on the same held-out rows.

    Returns
    -------
    Comparison
        `winner`, which is None unless the evidence names one, and the `league`.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> found = shadowprice.compare(
    ...     "data_samples/experiment.csv", **roles, methods=["lgbm-t"], seeds=1
    ... )
    >>> len(found.league.standings)  # With the reference.
    2
    """
    folder = None if options.out is None else Path(options.out)
    comparison = compare_methods(options, FitStore(folder))
    if folder:
        comparison.save(folder)
    return comparison
