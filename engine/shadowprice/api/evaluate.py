"""shadowprice.evaluate"""

from shadowprice.api.keywords import verb
from shadowprice.options.planning import (
    EvaluateOptions,
)
from shadowprice.planning.evaluation import Evaluation, evaluate_run
from shadowprice.runs.loading import load_as
from shadowprice.runs.uplift_run import UpliftRun


@verb(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Evaluation:
    """Measure a run's plan on experiment rows that the scoring model never saw.

    Returns
    -------
    Evaluation
        The figures per customer as attributes, and `summary()` as `--json` prints it.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> shadowprice.evaluate(run, budget_per_head=0.8).extra_revenue.low > 0
    True
    """
    return evaluate_run(load_as(UpliftRun, options.run), options.budget_per_head)
