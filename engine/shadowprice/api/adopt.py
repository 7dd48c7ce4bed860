"""shadowprice.adopt"""

from shadowprice.api.keywords import verb
from shadowprice.data.io.frames import with_index
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.sources import read_sources
from shadowprice.options.adoption import AdoptOptions
from shadowprice.planning.adoption import adopt_scores
from shadowprice.progress import Progress
from shadowprice.runs.outputs import run_destination
from shadowprice.runs.uplift_run import UpliftRun


@verb(AdoptOptions)
def adopt(options: AdoptOptions) -> UpliftRun:
    """Make a run of your own model: from its scores, or by cross-fitting a `learner`.

    With an experiment, the run's plans have intervals and verdicts. A saved run holds scores and
    no model, so its audience brings the same columns, which `predict` writes for a learner.

    Returns
    -------
    UpliftRun
        To plan with, as one from `train`.

    Examples
    --------
    >>> import shadowprice
    >>> from sklearn.linear_model import Ridge
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.adopt("data_samples/experiment.csv", **roles, learner=Ridge())
    >>> scores = shadowprice.predict(run, "data_samples/audience.csv")
    >>> shadowprice.adopt(scores, control="No offer").labels == run.labels
    True
    """
    out = run_destination(options)
    options.progress(Progress("Reading"))
    table = with_index(read_table(options.file, options.encoding))
    if options.treatment:
        table, _ = read_sources(table, None, options.roles)
    options.progress(Progress("Checking"))
    run = adopt_scores(table, options)
    if out:
        run.save(out, options.overwrite)
    return run
