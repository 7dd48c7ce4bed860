"""One self-contained page, with no script, that prints well."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from torch import Tensor

from shadowprice.allocation.evaluation.curve import Curve
from shadowprice.data.parsing import today
from shadowprice.planning.wording import amount
from shadowprice.reports.cards import Card

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 690, 10, 250


def render(
    title: str,
    cards: Sequence[Card],
    chart: Mapping[str, Any] | None = None,
    sections: Mapping[str, pd.DataFrame | list[str]] | None = None,
) -> str:
    templates = Environment(loader=PackageLoader("shadowprice.reports"), autoescape=True)
    page = templates.get_template("page.html")
    return page.render(
        title=title, today=today(), cards=cards, chart=chart, sections=sections or {}
    )


def curve_chart(
    title: str, curve: Curve, budget: float, break_even: Tensor | None
) -> dict[str, Any]:
    """The curve in the template's own coordinates."""
    budgets = curve.budget.numpy()
    low, middle, high = curve.extra_revenue.edges
    lines = [low, high, curve.untargeted]
    if break_even is not None:
        lines.append(break_even)
    heights = np.quantile(np.concatenate(lines), [0, 1])

    def x(values: Any) -> Any:
        return np.interp(values, budgets[[0, -1]], [_LEFT, _RIGHT]).round(1)

    def y(values: Any) -> Any:
        return np.interp(values, heights, [_BOTTOM, _TOP]).round(1)

    def points(values: Tensor, way: int = 1) -> str:
        return " ".join(f"{a},{b}" for a, b in np.c_[x(budgets), y(values)][::4][::way])

    return {
        "title": title,
        "x_ticks": [(x(value), amount(value)) for value in _ticks(*budgets[[0, -1]])],
        "y_ticks": [(y(value), amount(value)) for value in _ticks(*heights)],
        "band": f"{points(high)} {points(low, -1)}",
        "plan": points(middle),
        "baseline": points(curve.untargeted),
        "break_even": None if break_even is None else points(break_even),
        "marker": (x(budget), y(np.interp(budget, budgets, middle))),
    }


def _ticks(low: float, high: float) -> np.ndarray:
    rough = (high - low) / 5 or 1
    step = min(x for x in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough)) if x >= rough)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
