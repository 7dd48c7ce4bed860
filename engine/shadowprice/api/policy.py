"""shadowprice.policy"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.data.io.ledger import Ledger
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.sources import as_several
from shadowprice.errors import InputError
from shadowprice.live.policy import Policy
from shadowprice.options.live import PolicyOptions
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.doses import at_doses
from shadowprice.planning.freezing import freeze, require_freezable
from shadowprice.runs.loading import load_as
from shadowprice.runs.outputs import check_output
from shadowprice.runs.uplift_run import UpliftRun


@verb(PolicyOptions)
def policy(options: PolicyOptions) -> Policy:
    """Freeze a plan, to decide for one customer at a time. `people` are a sample of those to come.

    Returns
    -------
    Policy
        Its `decide(features)` gives a `treatment`, and `summary()` is as `--json` prints it.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> policy = shadowprice.policy(run, "data_samples/audience.csv", budget=8000)
    >>> policy.decide({"age": 44, "region": "City"}).treatment in run.labels
    True
    """
    out = Path(options.out).expanduser() if options.out else None
    check_output(options.out, options, suffixes=())
    if out and Ledger.is_file(out):
        raise InputError(f"{out} is a ledger. Choose another name for the policy.")
    run, terms = at_doses(load_as(UpliftRun, options.run), options.doses), PlanTerms.among(options)
    require_freezable(run, terms)
    files = [read_table(source, options.encoding) for source in as_several(options.suppress)]
    people = read_table(options.people, options.encoding)
    audience = Audience.of_table(run, people, options.replace(suppress=files), device="cpu")
    frozen = freeze(audience, terms, options.budget, options.expect, options.until, files)
    if out:
        frozen.save(out)
    return frozen
