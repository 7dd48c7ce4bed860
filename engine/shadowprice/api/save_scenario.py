"""shadowprice.save_scenario"""

from pathlib import Path

from shadowprice.options.types import FilePath
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.scenarios import scenario_of
from shadowprice.runs.scenarios import Scenario


def save_scenario(
    plan: Allocation, out: FilePath, *, current: str | None = None, overwrite: bool = False
) -> Scenario:
    """Save a plan's budget, terms and recommendation, and no customer rows.

    Parameters
    ----------
    plan
        A plan from `allocate`.
    out
        Where to write: .json.
    current
        The audience's column that holds the offer that each person gets today.
    overwrite
        Replace a scenario that is at `out` already.

    Returns
    -------
    Scenario
        What was saved.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> plan = shadowprice.allocate(run, "data_samples/audience.csv", budget=8000)
    >>> shadowprice.save_scenario(plan, "usual.json", overwrite=True).budget
    8000.0
    """
    scenario = scenario_of(plan, plan.recommend(current))
    scenario.write(Path(out).expanduser(), overwrite)
    return scenario
