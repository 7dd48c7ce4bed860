"""Who should get which offer for a given budget, and how far to trust the answer.

The verbs are imported on first use, so that `shadowprice --help` need not wait for torch. Their
examples read the simulated files that `shadowprice samples` writes.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from shadowprice.errors import InputError

# Torch's threads wait for each other by spinning. At OpenMP's usual 300,000 turns, other work on
# the same cores makes training tens of times slower. OpenMP reads this when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")

if TYPE_CHECKING:
    from shadowprice.api.adopt import adopt
    from shadowprice.api.allocate import allocate
    from shadowprice.api.audit import audit
    from shadowprice.api.bid_replay import bid_replay
    from shadowprice.api.bid_score import bid_score
    from shadowprice.api.bid_simulate import bid_simulate
    from shadowprice.api.bid_train import bid_train
    from shadowprice.api.build_log import build_log
    from shadowprice.api.compare import compare
    from shadowprice.api.compare_scenarios import compare_scenarios
    from shadowprice.api.cvr import cvr
    from shadowprice.api.delete_run import delete_run
    from shadowprice.api.design import design
    from shadowprice.api.evaluate import evaluate
    from shadowprice.api.explain import explain
    from shadowprice.api.export_run import export_run
    from shadowprice.api.import_run import import_run
    from shadowprice.api.load import load
    from shadowprice.api.load_policy import load_policy
    from shadowprice.api.ope import ope
    from shadowprice.api.policy import policy
    from shadowprice.api.predict import predict
    from shadowprice.api.programme import programme
    from shadowprice.api.report import report
    from shadowprice.api.results import results
    from shadowprice.api.save_scenario import save_scenario
    from shadowprice.api.train import train

__all__ = [
    "InputError",
    "adopt",
    "allocate",
    "audit",
    "bid_replay",
    "bid_score",
    "bid_simulate",
    "bid_train",
    "build_log",
    "compare",
    "compare_scenarios",
    "cvr",
    "delete_run",
    "design",
    "evaluate",
    "explain",
    "export_run",
    "import_run",
    "load",
    "load_policy",
    "ope",
    "policy",
    "predict",
    "programme",
    "report",
    "results",
    "save_scenario",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'shadowprice' has no attribute '{name}'")
    return getattr(import_module(f"shadowprice.api.{name}"), name)


def __dir__() -> list[str]:
    return __all__
