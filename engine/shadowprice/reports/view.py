"""A result as a notebook shows it. `views.py` has one for each kind of result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import pandas as pd
import plotly.graph_objects as go

from shadowprice.data.notices import Notice
from shadowprice.errors import require_choice
from shadowprice.planning.wording import amount
from shadowprice.reports.html import TEMPLATES


@dataclass(frozen=True)
class View:
    """The first of the `figures` is the usual one. `table` is shown in place of the `frame`."""

    title: str
    frame: Callable[[], pd.DataFrame]
    figures: Mapping[str, Callable[[], go.Figure]]
    lines: Sequence[str] = ()
    notices: Sequence[Notice] = ()
    table: Callable[[], pd.DataFrame] | None = None

    def plot(self, figure: str | None) -> go.Figure:
        figure = figure or next(iter(self.figures))
        require_choice("figure", figure, self.figures)
        return self.figures[figure]()

    def html(self) -> str:
        table = (self.table or self.frame)().astype(object).map(_spelt)
        doubts = [x.text for x in self.notices if x.level != "info"]
        return TEMPLATES.get_template("view.html").render(view=self, table=table, doubts=doubts)


def _spelt(cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, Integral):
        return f"{cell:,}"
    return amount(float(cell)) if isinstance(cell, Real) else str(cell)
