"""shadowprice.bid_simulate"""

from pathlib import Path

import numpy as np

from shadowprice.api.keywords import verb
from shadowprice.bidding.simulation import METHODS, UNSHADED, run_simulation
from shadowprice.data.io.files import all_or_none, replacing
from shadowprice.errors import require_choice
from shadowprice.options.bidding import BidSimulateOptions
from shadowprice.progress import Progress
from shadowprice.runs.outputs import check_output, run_destination
from shadowprice.runs.simulation_run import SimulationRecord, SimulationRun


@verb(BidSimulateOptions)
def bid_simulate(options: BidSimulateOptions) -> SimulationRun:
    """Set MSBCB against its baselines and a bound on the optimum, in a simulated market.

    Returns
    -------
    SimulationRun
        Its figures are in `record`.

    Examples
    --------
    >>> import shadowprice
    >>> run = shadowprice.bid_simulate(users=50, passes=10, methods=["manual"])
    >>> run.record.optimum > 0
    True
    """
    is_first_price = options.auction == "first-price"
    known = (*METHODS, UNSHADED) if is_first_price else METHODS
    methods = options.methods or known
    for method in methods:
        require_choice("method", method, known)
    out = run_destination(options)
    check_output(options.dump, suffixes=())

    options.progress(Progress("Finding the optimum"))
    result = run_simulation(
        options.seed, options.users, options.passes, methods, options.progress, is_first_price
    )
    record = SimulationRecord(
        seed=options.seed,
        n_users=options.users,
        passes=options.passes,
        budget=result.budget,
        optimum=result.optimum,
        methods=result.scores,
        auction=options.auction or "second-price",
    )
    run = SimulationRun(record, result.tables)
    with all_or_none():
        if options.dump:
            value, cost = result.options.revenue.numpy(), result.options.cost.numpy()
            with replacing(Path(options.dump)) as draft, draft.open("wb") as file:
                np.savez(file, value=value, cost=cost, chosen=result.chosen.numpy())
        if out:
            run.save(out, options.overwrite)
    return run
