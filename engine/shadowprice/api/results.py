"""shadowprice.results"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.data.io.decisions import Decisions
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.writing import write_table
from shadowprice.data.keys import ROW
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.planning import (
    ResultsOptions,
)
from shadowprice.options.types import Source
from shadowprice.planning.live_results import sent_live
from shadowprice.planning.results import Results, at_listed_doses, join_results
from shadowprice.planning.scenarios import audience_of
from shadowprice.runs.loading import load_as
from shadowprice.runs.outputs import check_output
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRun


@verb(ResultsOptions)
def results(options: ResultsOptions) -> Results:
    """Compare what a list promised with what came of it, and prepare the next training.

    For live decisions, give their ledger as `people`.

    Returns
    -------
    Results
        `promised` and `realised`, and as `table` the rows to train on.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> people = "data_samples/audience.csv"
    >>> sent = shadowprice.allocate(run, people, budget=8000, explore=0.1).table
    >>> made_up = sent.rename(columns=lambda name: name.removeprefix("expected_"))
    >>> sorted(shadowprice.results(run, people, sent, made_up).realised)
    ['extra_revenue', 'revenue', 'spend']
    """
    check_output(options.out, options)
    run = load_as(UpliftRun, options.run)
    saved = Scenario.read_file(Path(options.scenario)) if options.scenario else None
    people, sent, outcomes = _tables(run, options)
    key = sent.columns[0]  # A list begins with its ids.
    is_known = people.has(key) or key == ROW
    options = options.replace(id=options.id or (key if is_known and key != "treatment" else None))
    if run.roles.dose and not saved:
        run = at_listed_doses(run, sent)
    audience = audience_of(run, people, options, options.encoding, [saved] if saved else [])
    found = join_results(audience, sent, outcomes, saved)
    if options.out:
        write_table(found.table, options.out, options.overwrite)
    return found


def _tables(run: UpliftRun, options: ResultsOptions) -> tuple[Table, Table, Table]:
    def read(source: Source | None) -> Table:
        if source is None:
            raise InputError("Give the list (--sent) and what came of it (--outcomes).")
        return read_table(source, options.encoding)

    if decisions := Decisions.at(options.people) or Decisions.at(options.sent):
        is_own = options.outcomes is None or Decisions.at(options.outcomes)
        return sent_live(run, decisions, None if is_own else read(options.outcomes))
    return read(options.people), read(options.sent), read(options.outcomes)
