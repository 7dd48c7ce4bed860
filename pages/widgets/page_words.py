"""The engine's messages are written for the command line. A page has no options and no paths."""

import os
import re
from functools import cache

from pages.state.store import ROOT, workspace
from shadowprice.options.adoption import AdoptOptions
from shadowprice.options.comparison import CompareOptions
from shadowprice.options.conversion import CvrOptions
from shadowprice.options.design import DesignOptions
from shadowprice.options.evaluation import EvaluateOptions
from shadowprice.options.offline_eval import OpeOptions
from shadowprice.options.planning import AllocateOptions, ResultsOptions
from shadowprice.options.training import TrainOptions

# Remedies that no page has, and what a page says in their place.
_REWORDED = {
    r", or name its encoding with --encoding": "",
    r", without --ray": "",
    r" Give the folder from --out\.": "",
    r", or --overwrite it": "",
    r" with --value, or --value 1 if": " as 'Value of one unit', which is 1 if",
    r", and part several with \|": "",
    r"Use --explore": "Randomise a slice",
    r" \(train with --obs in place of --rct\)": "",
    r", train with --rct": ", they were given at random",
    r", or pass the model as `learner` in Python": "",
    r"no --rct file": "no experiment",
    r" \(--[a-z-]+(?: (?:or|with) --[a-z-]+| [\d.]+)?\)": "",
}


def for_a_page(text: str) -> str:
    for pattern, words in _REWORDED.items():
        text = re.sub(pattern, words, text)
    text = re.sub(r"(?<![\w'-])--[a-z][a-z-]+", lambda x: _labels().get(x[0], x[0]), text)
    for folder in (workspace().root, ROOT):
        inside = re.escape(f"{folder}{os.sep}")
        text = re.sub(rf"{inside}(?:[a-z_-]+{re.escape(os.sep)})?", "", text)
    return text


@cache
def _labels() -> dict[str, str]:
    models = (
        DesignOptions,
        EvaluateOptions,
        AdoptOptions,
        CvrOptions,
        OpeOptions,
        CompareOptions,
        ResultsOptions,
        AllocateOptions,
        TrainOptions,
    )
    labels = {x.flag: f"'{x.label}'" for model in models for x in model.declared().values()}
    return labels | {"--arm-cost": "a price for each offer", "--out": "name"}
