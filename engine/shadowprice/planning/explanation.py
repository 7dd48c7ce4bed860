"""Why these people? A plan by segment, by feature, and as a few rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.rounding import solve
from shadowprice.data.sampling import generator
from shadowprice.data.segments import describe_split, feature_segments
from shadowprice.data.summary import Summarised
from shadowprice.errors import require_choice
from shadowprice.planning.allocation import Allocation

_SHUFFLED_ROWS, _TREE_ROWS, _MOST_LEAVES = 2_048, 20_000, 8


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
    """Where several offers share a leaf, they go by lot, and within the plan's own rules."""

    conditions: list[str]
    mix: dict[str, int]


@dataclass(frozen=True)
class Explanation(Summarised):
    """A feature's `drivers` entry is the share of people whose offer changes if it is shuffled.

    `tree_loses` is the predicted extra revenue given up by following `tree`, at the same budget.
    """

    by: str | None
    segments: list[Segment]
    drivers: dict[str, float]
    tree: list[Leaf]
    tree_loses: float | None


def explain_plan(plan: Allocation, by: str | None = None) -> Explanation:
    """Segments go by the feature `by`, or else by the one that drives the most choices."""
    drivers = _drivers(plan)
    if by is not None:
        require_choice("feature", by, drivers)
    by = by or next(iter(drivers), None)
    return Explanation(by, _segments(plan, by) if by else [], drivers, *_rule_tree(plan))


def _mix(plan: Allocation, arm: torch.Tensor) -> dict[str, int]:
    return dict(zip(plan.mix, arm.bincount(minlength=len(plan.mix)).tolist(), strict=True))


def _drivers(plan: Allocation) -> dict[str, float]:
    campaign, rng = plan.campaign, generator("drivers")
    rows = rng.permutation(plan.rows)[:_SHUFFLED_ROWS]
    features, book = campaign.audience.features[rows], campaign.book

    def choices(features: np.ndarray) -> torch.Tensor:
        predictions = campaign.run.model.predict(features)
        if campaign.repricing:
            predictions = campaign.repricing.predictions(predictions)
        if book:
            prices = torch.tensor([plan.shadow_price, *plan.plan.rule_prices.values()]).double()
            problem = book.with_budget(plan.budget, len(plan.mix)).problem(
                predictions, book.group[rows]
            )
            return problem.surplus(prices).argmax(0)
        return (predictions.revenue - plan.shadow_price * predictions.cost).argmax(1)

    usual, others, shares = choices(features), rng.permutation(features), {}
    for feature, inputs in campaign.run.record.blueprint.encoder.places():
        shuffled = features.copy()
        shuffled[:, inputs] = others[:, inputs]
        shares[feature.name] = float((choices(shuffled) != usual).double().mean())
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _segments(plan: Allocation, by: str) -> list[Segment]:
    campaign, planner, arm = plan.campaign, plan.campaign.planner, plan.plan.arm
    encoder, valuer = campaign.run.record.blueprint.encoder, planner.valuer
    feature, inputs = next(x for x in encoder.places() if x[0].name == by)
    everyone = np.r_[campaign.audience.features[:, inputs], valuer.evidence.features[:, inputs]]
    groups, replayed = (
        feature_segments(feature, everyone),
        planner.replay(plan.plan.spend / plan.rows),
    )
    measured = [under(x - x[:, :1], replayed) for x in (valuer.extra, valuer.cost)]
    predicted = [
        pick(x, arm) for x in (planner.predictions.cost, planner.predictions.extra_revenue)
    ]
    segments = []
    for name in groups.categories:
        here, there = torch.tensor(groups == name).split([plan.rows, len(valuer.evidence)])
        ratio = valuer.ratio(*(x * there for x in measured)) if planner.is_covered else None
        found = ratio and Interval.around(float(ratio.mean), float(ratio.variance))
        spend, extra = (float(x[here].sum()) for x in predicted)
        segments += [Segment(name, _mix(plan, arm[here]), spend, extra, found)] * bool(here.any())
    return segments


def _rule_tree(plan: Allocation) -> tuple[list[Leaf], float | None]:
    """A tree on each offer's worth at the shadow price; then the budget is shared among leaves."""
    from sklearn.tree import DecisionTreeRegressor  # Slow to import, and seldom needed.

    campaign, predictions = plan.campaign, plan.campaign.planner.predictions
    features, rows = (
        campaign.audience.features,
        generator("tree").permutation(plan.rows)[:_TREE_ROWS],
    )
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

    coarse, book = (
        Predictions(leaf_means(predictions.revenue), leaf_means(predictions.cost)),
        campaign.book,
    )
    if book:
        solved = solve(book.with_budget(plan.budget, len(plan.mix)).problem(coarse, book.group))
        if not solved:
            return [], None
        arm = solved[0]
    else:
        knapsack = Knapsack.of(coarse)
        arm = knapsack.plan(max(plan.budget, knapsack.cheapest)).arm
    tree, encoder = model.tree_, campaign.run.record.blueprint.encoder

    def leaves(node: int, conditions: list[str]) -> Iterator[Leaf]:
        if tree.children_left[node] < 0:
            yield Leaf(conditions, _mix(plan, arm[leaf == node]))
            return
        sides = describe_split(encoder, tree.feature[node], tree.threshold[node])
        for child, side in zip((tree.children_left, tree.children_right), sides, strict=True):
            yield from leaves(child[node], [*conditions, side])

    lost = (
        (pick(predictions.revenue, plan.plan.arm) - pick(predictions.revenue, arm)).double().sum()
    )
    return list(leaves(0, [])), float(lost) if campaign.run.record.predicts_revenue else None
