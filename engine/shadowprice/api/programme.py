"""shadowprice.programme"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.sources import as_several
from shadowprice.data.parsing import today
from shadowprice.options.audience import AudienceOptions
from shadowprice.options.programme import ProgrammeOptions, ProgrammeTerms
from shadowprice.planning.programme.entries import entries_of
from shadowprice.planning.programme.sending import ProgrammeSend, Situation, send
from shadowprice.runs.outputs import check_output


@verb(ProgrammeOptions)
def programme(options: ProgrammeOptions) -> ProgrammeSend:
    """Plan several campaigns together, under one budget and contact caps.

    With a period, a cap over days or a holdout, a send that is written to `out` is recorded beside
    the programme's file, and is never made twice.

    Returns
    -------
    ProgrammeSend
        Each of the `campaigns` with its figures, any `alerts`, and the list as `table`.

    Examples
    --------
    >>> import pathlib, shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> _ = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1, out="shop")
    >>> _ = pathlib.Path("week.toml").write_text(
    ...     'budget = 5000\\n[[campaign]]\\nname = "shop"\\nrun = "shop"'
    ... )
    >>> shadowprice.programme("week.toml", "data_samples/audience.csv").table.columns.tolist()
    ['customer_id', 'campaign', 'treatment', 'expected_revenue', 'expected_cost']
    """
    terms, encoding = ProgrammeTerms.read(Path(options.file)), options.encoding
    # The table may be there because this very send was made already.
    check_output(options.out, options.replace(overwrite=options.overwrite or terms.is_standing))
    history, suppression = (
        [read_table(source, encoding) for source in as_several(sources)]
        for sources in (options.history, options.suppress)
    )
    outcomes = None if options.outcomes is None else read_table(options.outcomes, encoding)
    table = read_table(options.people, encoding)
    entries = entries_of(terms, table, AudienceOptions.among(options), options.device)

    def situation_now() -> Situation:
        return Situation.on(options.date or today(), terms, entries, history, outcomes, suppression)

    return send(terms, situation_now, options)
