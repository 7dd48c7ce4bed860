"""shadowprice.design"""

from shadowprice.api.keywords import verb
from shadowprice.data.io.frames import with_index
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.sources import as_several
from shadowprice.data.io.writing import write_table
from shadowprice.options.design import DesignOptions
from shadowprice.planning.design import ExperimentDesign, design_experiment
from shadowprice.runs.outputs import check_output


@verb(DesignOptions)
def design(options: DesignOptions) -> ExperimentDesign:
    """Size a first experiment, say what it costs and can detect, and draw its list.

    Returns
    -------
    ExperimentDesign
        The figures as attributes, and the list as `table`. Join outcomes and features to that by
        id, and `train` finds its design.

    Examples
    --------
    >>> import shadowprice
    >>> test = shadowprice.design(
    ...     "data_samples/audience.csv", control="No offer", offer=["Voucher"], detect=0.02,
    ...     rate=0.1, strata=["region"],
    ... )
    >>> test.rows, test.table.columns.tolist()
    (7677, ['customer_id', 'treatment', 'propensity', 'region'])
    """
    check_output(options.out, options)
    table = with_index(read_table(options.file, options.encoding))
    suppression = [read_table(x, options.encoding) for x in as_several(options.suppress)]
    found = design_experiment(table, suppression, options)
    if options.out:
        write_table(found.cells, options.out, options.overwrite)
    return found
