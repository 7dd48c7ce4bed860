"""shadowprice.delete_run"""

from pathlib import Path

from shadowprice.api.keywords import verb
from shadowprice.options.sharing import WithRunFolder
from shadowprice.runs import folders


@verb(WithRunFolder)
def delete_run(options: WithRunFolder) -> None:
    """Delete a run for good.

    Anything but a run is refused, and so is a run's folder that holds other files too.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> _ = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1, out="draft")
    >>> shadowprice.delete_run("draft")
    """
    folders.delete_folder(Path(options.run))
