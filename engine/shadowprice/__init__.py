"""Who should get which offer for a given budget, and how far to trust the answer.

The verbs are imported on first use, so that `shadowprice --help` need not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shadowprice.errors import InputError as InputError

if TYPE_CHECKING:
    from shadowprice.api.bidding import bid_replay as bid_replay
    from shadowprice.api.bidding import bid_score as bid_score
    from shadowprice.api.building import build_log as build_log
    from shadowprice.api.comparing import compare as compare
    from shadowprice.api.converting import audit as audit
    from shadowprice.api.converting import cvr as cvr
    from shadowprice.api.evaluating import evaluate as evaluate
    from shadowprice.api.explaining import explain as explain
    from shadowprice.api.learning_bids import bid_train as bid_train
    from shadowprice.api.loading import load as load
    from shadowprice.api.looping import results as results
    from shadowprice.api.offline import ope as ope
    from shadowprice.api.planning import allocate as allocate
    from shadowprice.api.predicting import predict as predict
    from shadowprice.api.reporting import report as report
    from shadowprice.api.scenarios import compare_scenarios as compare_scenarios
    from shadowprice.api.scenarios import save_scenario as save_scenario
    from shadowprice.api.sharing import delete_run as delete_run
    from shadowprice.api.sharing import export_run as export_run
    from shadowprice.api.sharing import import_run as import_run
    from shadowprice.api.simulating import bid_simulate as bid_simulate
    from shadowprice.api.training import train as train

_VERBS = {
    "bidding": ("bid_replay", "bid_score"),
    "building": ("build_log",),
    "comparing": ("compare",),
    "converting": ("audit", "cvr"),
    "evaluating": ("evaluate",),
    "explaining": ("explain",),
    "learning_bids": ("bid_train",),
    "loading": ("load",),
    "looping": ("results",),
    "offline": ("ope",),
    "planning": ("allocate",),
    "predicting": ("predict",),
    "reporting": ("report",),
    "scenarios": ("compare_scenarios", "save_scenario"),
    "sharing": ("delete_run", "export_run", "import_run"),
    "simulating": ("bid_simulate",),
    "training": ("train",),
}
_MODULES = {verb: module for module, verbs in _VERBS.items() for verb in verbs}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'shadowprice' has no attribute '{name}'")
    return getattr(import_module(f"shadowprice.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return ["InputError", *_MODULES]
