"""The budget slider, with the figures and curves that follow it while it is dragged."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from torch import Tensor

from pages.state.address import edits, recall, remember
from shadowprice.allocation.evaluation.curve import Band, Curve
from shadowprice.planning.figures import AllocationFigures
from shadowprice.planning.wording import Units

_SOURCES = {
    kind: Path(__file__).with_suffix(f".{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}
_FIRST_SHARE = 0.3
_WORDS = {
    "basis": "Predicted; no interval is claimed",
    "people": "people",
    "price": "Shadow price (λ*)",
    "mix": "Who gets what",
    "plan": "This plan",
    "baseline": "Best plan without targeting",
    "least": "the cheapest plan",
    "most": "the last useful upgrade",
}


@dataclass(frozen=True)
class Scene:
    """`groups` has a colour for each of the curve's counts. `is_rough` marks a sample's curve.

    `margin` is the profit in one unit of the outcome, and `list_costs` the list's own total at each
    of the curve's budgets.
    """

    curve: Curve
    groups: Mapping[str, str]
    people: int
    units: Units
    margin: float | None = None
    break_even: Tensor | None = None
    best_budget: float | None = None
    list_costs: Tensor | None = None
    currency: str = ""
    is_rough: bool = False
    words: Mapping[str, str] = field(default_factory=dict)


def first_budget(key: str, curve: Curve, first: float | None = None) -> float:
    """`first`, or a round sum part of the way along. It stays when the curve changes."""
    cheapest, dearest = float(curve.budget[0]), float(curve.budget[-1])
    first = first or float(f"{cheapest + _FIRST_SHARE * (dearest - cheapest):.2g}")
    budget = float(recall(f"first budget {key}", min(max(cheapest, first), dearest)))
    remember(f"first budget {key}", budget)
    return budget


def live_budget(
    key: str,
    scene: Scene,
    budget: float,
    on_move: Callable[[float], None],
    exact: AllocationFigures | None = None,
) -> None:
    """`exact` replaces the nearest point of the curve once the slider rests on `budget`.

    The slider stays where the user put it, and goes to `budget` only after another edit.
    """

    def follow() -> None:
        moved = st.session_state[f"slider {key}"]["moved"]
        st.session_state[f"has curve {key}"] = moved["curve_id"]
        on_move(moved["budget"])

    curve_id, curve = _as_json(scene.curve)
    data = {
        "curve_id": curve_id,
        # The answer to a release need not bring the curve that the browser has just named.
        "curve": None if st.session_state.pop(f"has curve {key}", None) == curve_id else curve,
        "break_even": json.dumps(_plain(scene.break_even)),
        "list_costs": None if scene.list_costs is None else scene.list_costs[::10].tolist(),
        "offers": [{"label": label, "colour": colour} for label, colour in scene.groups.items()],
        **{
            name: getattr(scene, name)
            for name in ("people", "margin", "is_rough", "best_budget", "currency")
        },
        "counts_people": scene.units.counts_people,
        "words": {**_WORDS, **_phrases(scene.units), **scene.words},
        "budget": budget,
        "edits": edits(),
        "exact": _point(exact) if exact else None,
    }
    component = st.components.v2.component(
        "live_budget",
        html=_SOURCES["html"],
        css=_SOURCES["css"],
        js=_SOURCES["js"],
        isolate_styles=False,
    )
    component(key=f"slider {key}", data=data, on_moved_change=follow)


def _phrases(units: Units) -> dict[str, str]:
    return {
        "gain": units.gain_title,
        "total": f"Total {units.outcome} (EOM)",
        "helps": units.verb(1),
        "harms": units.verb(-1),
        "spend": units.spend_title,
        "among": units.among,
        "one_more": units.one_more,
        "budget": "Budget, in people" if units.counts_people else "Budget",
    }


@lru_cache(maxsize=8)
def _as_json(curve: Curve) -> tuple[str, str]:
    """A name for the curve, and the curve itself."""
    text = json.dumps({name: _plain(values) for name, values in vars(curve).items()})
    return f"{hash(text):x}", text


def _plain(values: Band | Tensor | None) -> Any:
    if isinstance(values, Band):
        low, estimate, high = map(_plain, values.edges)
        if values.margin is None:
            low = high = None
        return {"estimate": estimate, "low": low, "high": high}
    return None if values is None else values.tolist()


def _point(figures: AllocationFigures) -> dict[str, Any]:
    slope = figures.marginal_return
    return {
        "shadow_price": figures.shadow_price,
        "counts": list(figures.mix.values()),
        "list_cost": figures.list_cost,
        "spend": asdict(figures.spend),
        "extra_revenue": asdict(figures.extra_revenue),
        "profit": asdict(figures.profit) if figures.profit else None,
        "marginal_return": asdict(slope) if slope else None,
    }
