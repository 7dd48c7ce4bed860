"""What a result looks like in a notebook."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go


class Viewable:
    """Its view is in `reports/views.py`, which is imported only when someone looks."""

    def to_frame(self) -> "pd.DataFrame":
        """Its main figures, as numbers."""
        return self._view().frame()

    def plot(self, figure: str | None = None) -> "go.Figure":
        """Its main figure as the pages draw it, or another by name."""
        return self._view().plot(figure)

    def __repr__(self) -> str:
        return f"<{self._view().title}>"

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        return self._view().html()

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(repr(self))

    def _view(self) -> Any:
        return import_module("shadowprice.reports.views").view_of(self)
