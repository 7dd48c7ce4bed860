"""shadowprice.explain"""

from shadowprice.planning.allocation import Allocation
from shadowprice.planning.explanation import Explanation


def explain(plan: Allocation, by: str | None = None) -> Explanation:
    """Say why these people: by segment, by feature, and as a few rules.

    Parameters
    ----------
    plan
        A plan from `allocate`.
    by
        The audience's column for the segments. By default, the feature that drives most choices.

    Returns
    -------
    Explanation
        `segments`, `drivers` and `tree`.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> plan = shadowprice.allocate(run, "data_samples/audience.csv", budget=8000)
    >>> shadowprice.explain(plan, by="age").by
    'age'
    """
    return plan.explain(by)
