"""The options that the chosen method heeds."""

from typing import Any

import streamlit as st

from shadowprice.uplift.registry import METHODS
from shadowprice.uplift.settings import CHOICES, Settings

_LABELS = {
    "hypergradient": "Hypergradient",
    "reward": "Reward",
    "bridge": "Bridge",
    "gate": "Fixed gate",
    "temperature": "Temperature",
    "inner_steps": "Inner steps (k)",
    "cg_steps": "CG steps",
    "epochs": "Epochs",
    "seed": "Seed",
}


def method_options(name: str, has_log: bool) -> dict[str, Any]:
    method = METHODS[name]
    heeded = {*method.options, "seed"} | (set() if method.is_trees else {"epochs"})
    options: dict[str, Any] = {}
    with st.expander("More options"), st.container(horizontal=True):
        if has_log and len(method.sources) > 1:
            options["learn_from"] = st.selectbox("Learn from", method.sources, width=160)
        for option, label in _LABELS.items():
            if option not in heeded:
                continue
            usual = method.defaults.get(option, getattr(Settings, option))
            if choices := CHOICES.get(option):
                options[option] = st.selectbox(label, choices, choices.index(usual), width=160)
            else:
                step = 0.05 if option in ("gate", "temperature") else 1
                options[option] = st.number_input(
                    label, value=usual, step=step, placeholder="auto", width=160
                )
    return options
