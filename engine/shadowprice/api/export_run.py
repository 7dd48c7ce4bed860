"""shadowprice.export_run"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.data.io.files import replacing
from shadowprice.options.sharing import ExportOptions
from shadowprice.runs import sharing
from shadowprice.runs.archives import without_rows
from shadowprice.runs.loading import load_any
from shadowprice.runs.outputs import check_output


@verb(ExportOptions)
def export_run(options: ExportOptions) -> str | None:
    """Write a run as one zip file, by default with no customer rows.

    Returns
    -------
    str or None
        What the export cannot give for want of those rows, and what it still reveals.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> _ = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1, out="draft")
    >>> shadowprice.export_run("draft", "draft.zip")[:19]
    'It scores and plans'
    >>> shadowprice.delete_run("draft")
    """
    run, out = Path(options.run), Path(options.out)
    check_output(out, suffixes=(".zip",))
    content = sharing.exported(run, options.with_rows)
    with replacing(out) as draft:
        draft.write_bytes(content)
    has_rows = options.with_rows and load_any(run).has_rows
    return None if has_rows else without_rows(run)
