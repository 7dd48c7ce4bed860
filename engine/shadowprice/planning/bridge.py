"""For whom a run's log misleads, what its Bridge earned, and the verdict on its gates."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data.segments import describe_leaves
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.core.gates import GateRecord

GateVerdict = Literal[
    "healthy", "harmful", "unproven", "collapsed-to-teacher", "collapsed-to-target", "never-moved"
]

BUDGET_SHARE, PER_PEOPLE = 0.3, 1_000
_TEACHERS_SIDE, _TARGETS_SIDE = 0.75, 0.1
_LEAST_MOVE, _LEAST_SPREAD, _CLEAR_Z = 0.02, 0.25, 3


@dataclass(frozen=True)
class GateGroup:
    conditions: list[str]
    share: float
    gate: float
    is_misled: bool


@dataclass(frozen=True)
class BridgeFindings:
    """The gains are for `PER_PEOPLE`, at `BUDGET_SHARE` of the way along the slider."""

    verdict: GateVerdict
    groups: list[GateGroup]
    over_shut_gates: Interval | None
    over_no_log: Interval | None


def bridge_findings(run: UpliftRun, gates: GateRecord) -> BridgeFindings:
    evidence = run.evidence
    knapsack, estimator = Knapsack.of(evidence.predictions), PolicyValueEstimator(evidence)
    plan = knapsack.plan(knapsack.cheapest + BUDGET_SHARE * (knapsack.dearest - knapsack.cheapest))
    spend = plan.spend / len(evidence)

    def gain_over(predictions: Predictions | None) -> Interval | None:
        if predictions is None:
            return None
        theirs = PolicyValueEstimator(replace(evidence, predictions=predictions)).arms(spend)
        gain = estimator.advantage(estimator.arms(spend), theirs, plan.shadow_price)
        return gain.interval(PER_PEOPLE)

    groups, over_shut = _groups(run, gates), gain_over(evidence.shut_gates)
    verdict = _verdict(gates, groups, over_shut)
    return BridgeFindings(verdict, groups, over_shut, gain_over(evidence.without_log))


def _verdict(gates: GateRecord, groups: list[GateGroup], over_shut: Interval | None) -> GateVerdict:
    is_uneven = any(group.is_misled for group in groups)
    if is_uneven and over_shut and (over_shut.high or 0) < 0:
        return "harmful"
    if is_uneven and gates.confirmation is not None and gates.confirmation > _CLEAR_Z:
        return "healthy"
    medians = gates.gates[0].median(1).values
    if not is_uneven and medians.mean() > _TEACHERS_SIDE:
        return "collapsed-to-teacher"
    if not is_uneven and medians.max() < _TARGETS_SIDE:
        return "collapsed-to-target"
    first, last = (np.array(gates.snapshots[index]["gates"][0]) for index in (0, -1))
    # The default method's gates are set before the first snapshot.
    is_still = gates.confirmation is None and np.abs(last - first).max() < _LEAST_MOVE
    return "never-moved" if is_still else "unproven"


def _groups(run: UpliftRun, gates: GateRecord) -> list[GateGroup]:
    """The leaves of a small tree on each person's mean gate, the most open first."""
    from sklearn.tree import DecisionTreeRegressor  # Slow to import, and seldom needed.

    own = gates.gates[0].mean(0).numpy()
    model = DecisionTreeRegressor(
        max_leaf_nodes=7, min_samples_leaf=0.03, min_impurity_decrease=2e-3, random_state=0
    )
    tree = model.fit(gates.features.numpy(), own).tree_
    low, high = tree.value.min(), tree.value.max()
    groups = []
    for node, conditions in describe_leaves(run.encoder, tree):
        gate = float(tree.value[node, 0, 0])
        is_misled = bool(high - low > _LEAST_SPREAD and gate > (low + high) / 2)
        groups.append(GateGroup(conditions, tree.n_node_samples[node] / len(own), gate, is_misled))
    return sorted(groups, key=lambda group: -group.gate)
