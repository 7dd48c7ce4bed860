"""The budget slider, with the figures and curves that follow it while it is dragged."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st
from torch import Tensor

from shadowprice.allocation.planner import Band, Curve
from shadowprice.api.planning import Allocation, Campaign
from shadowprice.reports.colours import offer_colour

_SOURCES = {
    kind: Path(__file__).with_suffix(f".{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}
_FIRST_SHARE = 0.3


def chosen_budget(key: str, curve: Curve) -> float:
    """The budget last released or typed, or else a round sum part of the way along."""
    cheapest, dearest = float(curve.budget[0]), float(curve.budget[-1])
    first = max(cheapest, float(f"{cheapest + _FIRST_SHARE * (dearest - cheapest):.2g}"))
    return float(st.session_state.get(f"budget {key}", min(first, dearest)))


def live_budget(key: str, campaign: Campaign, budget: float, exact: Allocation | None) -> None:
    """`exact` replaces the nearest point of the curve once the slider rests on `budget`."""

    def remember() -> None:
        st.session_state[f"budget {key}"] = st.session_state[f"slider {key}"]["budget"]

    record = campaign.run.record
    data = {
        "curve": {name: _plain(values) for name, values in vars(campaign.curve).items()},
        "offers": [
            {"label": label, "colour": offer_colour(arm)} for arm, label in enumerate(record.labels)
        ],
        "revenue": record.roles.revenue,
        "people": len(campaign.audience.ids),
        "budget": budget,
        "exact": exact and _point(exact),
    }
    component = st.components.v2.component(
        "live_budget",
        html=_SOURCES["html"],
        css=_SOURCES["css"],
        js=_SOURCES["js"],
        isolate_styles=False,
    )
    component(key=f"slider {key}", data=data, on_budget_change=remember)


def _plain(values: Band | Tensor | None) -> Any:
    if isinstance(values, Band):
        return {"estimate": _plain(values.estimate), "margin": _plain(values.margin)}
    return None if values is None else values.tolist()


def _point(allocation: Allocation) -> dict[str, Any]:
    slope = allocation.marginal_return
    return {
        "shadow_price": allocation.shadow_price,
        "counts": list(allocation.mix.values()),
        "spend": asdict(allocation.spend),
        "extra_revenue": asdict(allocation.extra_revenue),
        "marginal_return": slope and asdict(slope),
    }
