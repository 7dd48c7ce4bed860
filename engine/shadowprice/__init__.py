"""Who should get which offer for a given budget, and how far to trust the answer.

The verbs are imported on first use, so that `shadowprice --help` need not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shadowprice.errors import InputError

if TYPE_CHECKING:
    from shadowprice.api.building import build_log
    from shadowprice.api.comparing import compare
    from shadowprice.api.evaluating import evaluate
    from shadowprice.api.planning import allocate
    from shadowprice.api.predicting import load, predict
    from shadowprice.api.training import train

_MODULES = {
    "allocate": "planning",
    "build_log": "building",
    "compare": "comparing",
    "evaluate": "evaluating",
    "load": "predicting",
    "predict": "predicting",
    "train": "training",
}

__all__ = ["InputError", "allocate", "build_log", "compare", "evaluate", "load", "predict", "train"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'shadowprice' has no attribute '{name}'")
    return getattr(import_module(f"shadowprice.api.{_MODULES[name]}"), name)
