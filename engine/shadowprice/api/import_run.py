"""shadowprice.import_run"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.errors import InputError
from shadowprice.options.sharing import ImportOptions
from shadowprice.runs import sharing


@verb(ImportOptions)
def import_run(options: ImportOptions) -> None:
    """Check an exported run, and unpack it.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> _ = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1, out="draft")
    >>> _ = shadowprice.export_run("draft", "draft.zip")
    >>> shadowprice.import_run("draft.zip", "draft", overwrite=True)
    >>> shadowprice.load("draft").has_rows
    False
    >>> shadowprice.delete_run("draft")
    """
    file = Path(options.file)
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check the path.") from error
    sharing.import_bytes(content, file.name, Path(options.out), options.overwrite)
