"""shadowprice.allocate"""

from shadowprice.api.keywords import verb
from shadowprice.cluster.connection import people_and_workers
from shadowprice.data.io.writing import write_table
from shadowprice.options.planning import (
    AllocateOptions,
)
from shadowprice.planning.allocation import Allocation, plan_for
from shadowprice.planning.audience import Audience
from shadowprice.planning.doses import at_doses
from shadowprice.runs.loading import load_as
from shadowprice.runs.outputs import check_output
from shadowprice.runs.uplift_run import UpliftRun


@verb(AllocateOptions)
def allocate(options: AllocateOptions) -> Allocation:
    """Find who gets which offer for a budget or a goal, and what that will earn.

    Returns
    -------
    Allocation
        The figures as attributes, the list as `table`, and `summary()` as `--json` prints it.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> plan = shadowprice.allocate(run, "data_samples/audience.csv", budget=8000)
    >>> plan.table.columns.tolist()
    ['customer_id', 'treatment', 'expected_revenue', 'expected_cost', 'uplift', 'rank']
    >>> plan.extra_revenue.low > 0
    True
    """
    check_output(options.out, options)
    run = at_doses(load_as(UpliftRun, options.run), options.doses)
    table, workers = people_and_workers(options.people, options.ray, options.encoding)
    device = "cpu" if options.ray else options.device
    audience = Audience.of_table(run, table, options, options.encoding, device, workers)
    plan = plan_for(run, audience, options)
    if options.out:
        write_table(plan.cells(), options.out, options.overwrite)
    return plan
