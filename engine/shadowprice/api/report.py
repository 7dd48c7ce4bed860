"""shadowprice.report"""

from pathlib import Path

from shadowprice.data.io.files import replacing
from shadowprice.options.types import FilePath
from shadowprice.planning.allocation import Allocation
from shadowprice.reports.plan_report import plan_report
from shadowprice.runs.outputs import check_output


def report(plan: Allocation, out: FilePath | None = None, *, current: str | None = None) -> str:
    """Make a plan's report, as one self-contained HTML page.

    Parameters
    ----------
    plan
        A plan from `allocate`.
    out
        Where to write: .html.
    current
        The audience's column that holds the offer that each person gets today.

    Returns
    -------
    str
        The page.

    Examples
    --------
    >>> import shadowprice
    >>> roles = dict(treatment="offer", control="No offer", revenue="revenue", cost="cost")
    >>> run = shadowprice.train("data_samples/experiment.csv", **roles, epochs=1)
    >>> plan = shadowprice.allocate(run, "data_samples/audience.csv", budget=8000)
    >>> "A budget of 8,000" in shadowprice.report(plan)
    True
    """
    check_output(out, suffixes=(".html",))
    page = plan_report(plan, current)
    if out:
        with replacing(Path(out)) as draft:
            draft.write_text(page, encoding="utf-8")
    return page
