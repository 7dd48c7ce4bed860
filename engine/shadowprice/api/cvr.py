"""shadowprice.cvr"""

from time import perf_counter

from shadowprice.api.keywords import verb
from shadowprice.conversion.fitting import fit_conversion
from shadowprice.conversion.impressions import prepare_impressions, with_hidden_found
from shadowprice.data.io.reading import read_table
from shadowprice.options.conversion import ConversionRoles, ConversionSettings, CvrOptions
from shadowprice.progress import Progress
from shadowprice.runs.conversion_run import ConversionRecord, ConversionRun
from shadowprice.runs.outputs import run_destination
from shadowprice.runs.records import DataFile


@verb(CvrOptions)
def cvr(options: CvrOptions) -> ConversionRun:
    """Learn conversion rates that hold over all impressions, and not only over clicks.

    Returns
    -------
    ConversionRun
        The model, with the evidence that `audit` reads.

    Examples
    --------
    >>> import shadowprice
    >>> run = shadowprice.cvr(
    ...     "data_samples/impressions.parquet", click="click", conversion="conversion",
    ...     own=["current_model"],
    ... )
    >>> run.record.settings.method
    'dcmt'
    """
    roles = ConversionRoles.among(options)
    out = run_destination(options)

    options.progress(Progress("Reading"))
    table = read_table(options.file, options.encoding)
    options.progress(Progress("Checking"))
    data = prepare_impressions(table, roles)
    settings = with_hidden_found(ConversionSettings.among(options), table, data)
    file = DataFile.of(table)
    del table  # Its memory is better spent on training.

    started = perf_counter()
    fit = fit_conversion(data, settings, options.progress)
    record = ConversionRecord(
        settings=settings,
        roles=roles,
        file=file,
        encoder=data.encoder,
        training_seconds=perf_counter() - started,
        notices=data.notices,
    )
    run = ConversionRun(record, fit.model, fit.evidence, fit.history)
    if out:
        run.save(out, options.overwrite)
    return run
