"""shadowprice.evaluate"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from shadowprice.api.keywords import verb
from shadowprice.data.io.frames import with_index
from shadowprice.data.io.reading import read_table
from shadowprice.errors import InputError
from shadowprice.options.evaluation import EvaluateOptions, NewRoles
from shadowprice.planning.evaluation import Evaluation, evaluate_run
from shadowprice.planning.retest import retest
from shadowprice.runs.loading import load_as
from shadowprice.runs.uplift_run import UpliftRun


@verb(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Evaluation:
    """Measure a run's plan on experiment rows that the scoring model never saw.

    Returns
    -------
    Evaluation
        The figures per customer as attributes, and `summary()` as `--json` prints it. With `on`,
        also what was `promised`, the `conclusion`, whether the run is `stale`, and `challengers`.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> shadowprice.evaluate(run, budget_per_head=0.8).extra_revenue.low > 0
    True
    """
    runs = {name: load_as(UpliftRun, run) for name, run in _named(options.run).items()}
    if options.on is not None:
        table = with_index(read_table(options.on, options.encoding))
        return retest(runs, table, options.budget_per_head, NewRoles.among(options))
    if len(runs) > 1:
        raise InputError(
            "Several runs are compared on an experiment that none saw. Give one (--on)."
        )
    return evaluate_run(next(iter(runs.values())), options.budget_per_head)


def _named(given: Any) -> Mapping[str, Any]:
    """By their folders, or else by their places."""
    if not isinstance(given, Mapping):
        runs = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        names = [
            Path(x).name if isinstance(x, str | os.PathLike) else f"run {place}"
            for place, x in enumerate(runs, 1)
        ]
        if len(set(names)) < len(names):
            names = [f"{name} ({place})" for place, name in enumerate(names, 1)]
        given = dict(zip(names, runs, strict=True))
    if not given:
        raise InputError("Give a run to evaluate.")
    return given
