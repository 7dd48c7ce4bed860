"""One self-contained page, with no script, that prints well."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from torch import Tensor

from shadowprice.allocation.evaluation.curve import Curve
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.data.parsing import today
from shadowprice.planning.wording import amount, with_range
from shadowprice.reports.cards import Card
from shadowprice.reports.colours import ACCENT, LOSS, offer_colour

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 690, 10, 250
TEMPLATES = Environment(loader=PackageLoader("shadowprice.reports"), autoescape=True)


def render(
    title: str,
    cards: Sequence[Card],
    chart: Mapping[str, Any] | None = None,
    sections: Mapping[str, pd.DataFrame | list[str]] | None = None,
) -> str:
    page = TEMPLATES.get_template("page.html")
    return page.render(
        title=title,
        today=today(),
        cards=cards,
        pictures=pictures,
        chart=chart,
        sections=sections or {},
    )


def pictures(card: Card) -> str:
    total = sum(card.mix.values())
    mix = [
        (label, f"{count:,}", 100 * count / total, offer_colour(arm))
        for arm, (label, count) in enumerate(card.mix.items())
    ]
    template = TEMPLATES.get_template("pictures.html")
    return template.render(picture=card.picture and _drawn(*card.picture), mix=mix)


def _drawn(title: str, total: Interval) -> dict[str, Any]:
    """Places in percent of the width, and labels for those that lie far enough apart."""
    low, high = (total.estimate if x is None else x for x in (total.low, total.high))
    first, last = min(low, 0), max(high, 0)
    values = {"low": low, "high": high, "zero": 0, "estimate": total.estimate}
    places = {x: round(100 * (y - first) / (last - first or 1), 1) for x, y in values.items()}
    marks = [(places["estimate"], 0.0, amount(total.estimate))]
    for name in ("zero",) if total.low is None else ("low", "high", "zero"):
        if all(abs(places[name] - place) > 16 for place, *_ in marks[1:]):
            marks.append((places[name], 2.4, amount(values[name])))
    look = {"marks": marks, "colour": LOSS if total.estimate < 0 else ACCENT}
    return {"title": title, "label": f"{title}: {with_range(total)}", **look, **places}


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
        "has_band": curve.extra_revenue.margin is not None,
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
