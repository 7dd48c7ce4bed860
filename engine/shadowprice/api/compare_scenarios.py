"""shadowprice.compare_scenarios"""

from shadowprice.api.keywords import verb
from shadowprice.data.io.reading import read_table
from shadowprice.options.planning import ScenariosOptions
from shadowprice.planning.scenarios import ScenarioComparison, audience_of, compare_saved
from shadowprice.runs.loading import load_as
from shadowprice.runs.scenarios import read_scenarios
from shadowprice.runs.uplift_run import UpliftRun


@verb(ScenariosOptions)
def compare_scenarios(options: ScenariosOptions) -> ScenarioComparison:
    """Make saved plans again, and compare them with today's policy or else with the first.

    Returns
    -------
    ScenarioComparison
        `plans` has each one's totals, its paired changes, and who moves.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> people = "data_samples/audience.csv"
    >>> for name, budget in (("low.json", 4000), ("high.json", 8000)):
    ...     plan = shadowprice.allocate(run, people, budget)
    ...     _ = shadowprice.save_scenario(plan, name, overwrite=True)
    >>> found = shadowprice.compare_scenarios(run, people, ["low.json", "high.json"])
    >>> found.plans["high"].spend_change.low > 0
    True
    """
    saved = read_scenarios(options.scenarios)
    run = load_as(UpliftRun, options.run)
    table = read_table(options.people, options.encoding)
    audience = audience_of(run, table, options, options.encoding, [*saved.values()])
    return compare_saved(audience.run, audience, saved, options.current)
