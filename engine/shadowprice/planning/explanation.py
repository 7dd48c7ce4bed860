"""Why these people? A plan by segment, by feature, and as a few rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.plan import Plan
from shadowprice.allocation.solver.rounding import solve
from shadowprice.data.sampling import generator
from shadowprice.data.segments import column_segments, describe_leaves, feature_segments
from shadowprice.data.summary import Summarised
from shadowprice.errors import require_choice
from shadowprice.names import column_key
from shadowprice.planning.campaign import Campaign
from shadowprice.viewable import Viewable

_SHUFFLED_ROWS = 2_048
_TREE_ROWS = 20_000
_MOST_LEAVES = 8


@dataclass(frozen=True)
class Segment:
    """Spend and extra revenue are predictions; the return on them is measured, where it can be."""

    name: str
    mix: dict[str, int]
    spend: float
    extra_revenue: float
    measured_return: Interval | None


@dataclass(frozen=True)
class Leaf:
    """Where several offers share a leaf, they go at random, and within the plan's own rules."""

    conditions: list[str]
    mix: dict[str, int]


@dataclass(frozen=True, repr=False)
class Explanation(Viewable, Summarised):
    """A feature's `drivers` entry is the share of people whose offer changes if it is shuffled.

    `tree_loses` is the predicted extra revenue given up by following `tree`, at the same budget.
    """

    by: str | None
    segments: list[Segment]
    drivers: dict[str, float]
    tree: list[Leaf]
    tree_loses: float | None


def explain_plan(campaign: Campaign, plan: Plan, by: str | None = None) -> Explanation:
    """Segments go by the column `by`, or else by the feature that drives the most choices."""
    drivers = _drivers(campaign, plan)
    if by is not None:
        features = [feature.name for feature in campaign.run.encoder.features]
        by = next((x for x in features if column_key(x) == column_key(by)), by)
        if campaign.audience.table is None:
            require_choice("feature", by, features)
    by = by or next(iter(drivers), None)
    segments = _segments(campaign, plan, by) if by else []
    tree, tree_loses = _rule_tree(campaign, plan)
    return Explanation(by, segments, drivers, tree, tree_loses)


def _mix(labels: list[str], arm: torch.Tensor) -> dict[str, int]:
    return dict(zip(labels, arm.bincount(minlength=len(labels)).tolist(), strict=True))


def _drivers(campaign: Campaign, plan: Plan) -> dict[str, float]:
    run, constraints = campaign.run, campaign.constraints
    rng = generator("drivers")
    rows = rng.permutation(len(campaign))[:_SHUFFLED_ROWS]
    features = campaign.audience.features[rows]

    def choices(features: np.ndarray) -> torch.Tensor:
        predictions = run.model.predict(features)
        if campaign.repricing:
            predictions = campaign.repricing.predictions(predictions, torch.tensor(rows))
        if constraints:
            prices = torch.tensor([plan.shadow_price, *plan.rule_prices.values()]).double()
            problem = constraints.with_budget(plan.allowance).problem(
                predictions, constraints.group[rows]
            )
            return problem.surplus(prices).argmax(0)
        return (predictions.revenue - plan.shadow_price * predictions.cost).argmax(1)

    usual = choices(features)
    others = rng.permutation(features)
    shares = {}
    for feature, inputs in run.encoder.places():
        if feature.is_context:
            continue
        shuffled = features.copy()
        shuffled[:, inputs] = others[:, inputs]
        shares[feature.name] = float((choices(shuffled) != usual).double().mean())
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _segments(campaign: Campaign, plan: Plan, by: str) -> list[Segment]:
    """The experiment can measure a return only within the segments of a feature."""
    run, audience = campaign.run, campaign.audience
    place = next((x for x in audience.encoder.places() if x[0].name == by), None)
    measured = {}
    if place and by not in audience.absent and (campaign.is_covered or not audience.table):
        feature, inputs = place
        everyone = np.r_[audience.features[:, inputs], run.evidence.features[:, inputs]]
        groups = feature_segments(feature, everyone)
        groups, in_experiment = groups[: len(campaign)], groups[len(campaign) :]
        estimator, replayed = campaign.estimator, campaign.replay(plan)
        extra, cost = (under(x - x[:, :1], replayed) for x in (estimator.extra, estimator.cost))
        for name in groups.categories if campaign.is_covered else ():
            there = torch.tensor(in_experiment == name)
            measured[name] = estimator.ratio(extra * there, cost * there)
    else:
        assert audience.table
        groups = column_segments(audience.table, by)
    predicted_cost = pick(campaign.predictions.cost, plan.arm)
    predicted_extra = pick(campaign.predictions.extra_revenue, plan.arm)
    segments = []
    for name in groups.remove_unused_categories().categories:
        here, ratio = torch.tensor(groups == name), measured.get(name)
        segment = Segment(
            name=name,
            mix=_mix(run.labels, plan.arm[here]),
            spend=float(predicted_cost[here].sum()),
            extra_revenue=float(predicted_extra[here].sum()),
            measured_return=ratio.interval() if ratio else None,
        )
        segments.append(segment)
    return segments


def _rule_tree(campaign: Campaign, plan: Plan) -> tuple[list[Leaf], float | None]:
    """A tree on each offer's worth at the shadow price; then the budget is shared among leaves."""
    from sklearn.tree import DecisionTreeRegressor  # Slow to import, and seldom needed.

    run, predictions = campaign.run, campaign.predictions
    features = campaign.audience.features
    rows = generator("tree").permutation(len(campaign))[:_TREE_ROWS]
    worth = (predictions.revenue - plan.shadow_price * predictions.cost).numpy()[rows]
    # Regret is capped, so that splits go to telling good offers apart, and not bad from worse.
    regret = worth.max(1, keepdims=True) - worth
    model = DecisionTreeRegressor(
        max_leaf_nodes=_MOST_LEAVES, min_samples_leaf=0.02, random_state=0
    )
    model.fit(features[rows], regret.clip(max=np.quantile(regret, 0.9)))
    leaf = torch.tensor(model.apply(features))

    def leaf_means(values: torch.Tensor) -> torch.Tensor:
        return torch.tensor(
            pd.DataFrame(values.numpy()).groupby(leaf.numpy()).transform("mean").to_numpy()
        )

    coarse = Predictions(leaf_means(predictions.revenue), leaf_means(predictions.cost))
    if constraints := campaign.constraints:
        solved = solve(constraints.with_budget(plan.allowance).problem(coarse, constraints.group))
        if not solved:
            return [], None
        arm = solved[0]
    else:
        knapsack = Knapsack.of(coarse)
        arm = knapsack.plan(max(plan.allowance, knapsack.cheapest)).arm
    leaves = [
        Leaf(conditions, _mix(run.labels, arm[leaf == node]))
        for node, conditions in describe_leaves(run.encoder, model.tree_)
    ]
    lost = (pick(predictions.revenue, plan.arm) - pick(predictions.revenue, arm)).double().sum()
    return leaves, float(lost) if run.predicts_revenue else None
