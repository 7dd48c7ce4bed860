"""The methods by name. To add one, write its `fit` and give it a line here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Any

from shadowprice.data.notices import Notice
from shadowprice.errors import InputError, quoted, require_choice
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.options.training import TrainingSettings
from shadowprice.training.device import choose_device
from shadowprice.uplift.baselines import boosting, representation, transfer, weighting
from shadowprice.uplift.baselines.autodebias import fit_autodebias
from shadowprice.uplift.baselines.causal_forest import CausalForest
from shadowprice.uplift.baselines.dfcl import fit_dfcl
from shadowprice.uplift.baselines.dhcl import StepReturns, fit_dhcl
from shadowprice.uplift.baselines.published import BridgedModel, fit_published
from shadowprice.uplift.baselines.trees import TreeLearner, TreeModel, fit_trees
from shadowprice.uplift.baselines.two_stage import fit_tsm_sl
from shadowprice.uplift.bi_dfcl import fit_bi_dfcl
from shadowprice.uplift.blend import Blend
from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.model import Blueprint, UpliftModel
from shadowprice.uplift.core.paper_trainer import NetworkModel

_EXPERIMENT = ("experiment",)
_BOTH = ("both",)
_ANY = ("both", "experiment", "log")
_LOG_FIRST = ("log", "both", "experiment")
_DECISION = ("train_budget", "reward", "temperature")
_BRIDGE = (*_DECISION, "hypergradient", "bridge", "gate", "inner_steps", "cg_steps")


@dataclass(frozen=True)
class Method:
    """`build` makes an empty model of the shape that `fit` trains.

    The first of `sources` is what it learns from by default. Without a log, one that
    `manages_alone` turns to the experiment; the others are refused. It heeds the settings named
    in `options`.
    """

    fit: Callable[[FitContext], MethodResult]
    sources: tuple[str, ...]
    build: Callable[[Blueprint], UpliftModel] = NetworkModel
    options: tuple[str, ...] = ()
    defaults: dict[str, Any] = field(default_factory=dict)
    manages_alone: bool = False
    is_trees: bool = False
    predicts_revenue: bool = True
    extra: str | None = None

    def heeds(self, setting: str) -> bool:
        """A setting that no method lists among its `options` is for all of them."""
        if setting == "epochs":
            return not self.is_trees
        return setting in self.options or not any(setting in x.options for x in METHODS.values())


def _trees(
    learner: TreeLearner, sources: tuple[str, ...] = _ANY, extra: str | None = None
) -> Method:
    fit, build = partial(fit_trees, learner), partial(TreeModel, learner)
    return Method(fit, sources, build, manages_alone=True, is_trees=True, extra=extra)


def _published(fit: Callable[[FitContext], MethodResult]) -> Method:
    return Method(fit, _BOTH, BridgedModel, options=_BRIDGE, defaults={"hypergradient": "cg"})


METHODS = {
    "bi-dfcl": Method(
        fit_bi_dfcl,
        ("both", "experiment"),
        Blend,
        options=(*_BRIDGE, "hyperparameters"),
        defaults={"hypergradient": "last-layer", "hyperparameters": Hyperparameters()},
        manages_alone=True,
    ),
    "bi-dfcl-ppl": _published(partial(fit_published, "ppl")),
    "bi-dfcl-pifd": _published(partial(fit_published, "pifd")),
    "tsm-sl": Method(fit_tsm_sl, _ANY, manages_alone=True),
    "tsm-cf": _trees(CausalForest(), ("experiment", "log", "both"), extra="econml"),
    "dhcl": Method(fit_dhcl, _EXPERIMENT, StepReturns, predicts_revenue=False),
    "dfcl-dpl": Method(partial(fit_dfcl, "ppl", True), _EXPERIMENT, options=("temperature",)),
    "dfcl-difd": Method(partial(fit_dfcl, "pifd", True), _EXPERIMENT, options=("temperature",)),
    "dfcl-ppl": Method(partial(fit_dfcl, "ppl", False), _EXPERIMENT, options=_DECISION),
    "dfcl-pifd": Method(partial(fit_dfcl, "pifd", False), _EXPERIMENT, options=_DECISION),
    "ips": Method(weighting.fit_ips, _LOG_FIRST),
    "dr-jt": Method(weighting.fit_dr_jt, _LOG_FIRST),
    "cfr-wass": Method(
        partial(representation.fit_cfr, representation.wasserstein, 0.01), _LOG_FIRST
    ),
    "cfr-mmd": Method(partial(representation.fit_cfr, representation.mmd, 0.5), _LOG_FIRST),
    "dragonnet": Method(representation.fit_dragonnet, _LOG_FIRST),
    "cause": Method(transfer.fit_cause, _BOTH),
    "kd-label": Method(transfer.fit_kd_label, _BOTH),
    "kd-feature": Method(transfer.fit_kd_feature, _BOTH),
    "ltd-ips": Method(partial(weighting.fit_ltd, False), _BOTH),
    "ltd-dr": Method(partial(weighting.fit_ltd, True), _BOTH),
    "autodebias": Method(fit_autodebias, _BOTH),
    "lgbm-s": _trees(boosting.SLearner()),
    "lgbm-t": _trees(boosting.TLearner()),
    "lgbm-x": _trees(boosting.XLearner()),
}


def resolve(
    settings: TrainingSettings, has_log: bool, on_ray: bool = False
) -> tuple[TrainingSettings, list[Notice]]:
    """Fill in the method's defaults, and refuse what cannot run, before any work starts."""
    name = settings.method
    require_choice("method", name, tuple(METHODS))
    method = METHODS[name]
    device = choose_device(settings.device)
    if method.extra and not find_spec(method.extra):
        raise InputError(
            f"The method '{name}' needs {method.extra}, which is not installed. "
            f"In Shadowprice's folder, run: pip install '.[{method.extra}]'"
        )
    if on_ray and method.is_trees:
        raise InputError(f"The method '{name}' trains on one machine. Go without --ray.")
    usual = "experiment" if method.manages_alone and not has_log else method.sources[0]
    source = settings.learn_from or usual
    if source not in method.sources:
        raise InputError(f"The method '{name}' can learn only from {quoted(method.sources)}.")
    if source != "experiment" and not has_log:
        raise InputError(f"The method '{name}' needs a log. Give one (--obs), or choose another.")

    notices = [
        Notice("warning", f"{option.flag} has no effect on the method '{name}'.")
        for option in settings.chosen()
        if not method.heeds(option.name)
    ]
    unset = {key: value for key, value in method.defaults.items() if getattr(settings, key) is None}
    place = "cpu" if method.is_trees else device.type
    return settings.replace(learn_from=source, device=place, **unset), notices
