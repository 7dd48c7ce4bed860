import pytest

import shadowprice
from tests.helpers import is_near, toy


def test_the_explanation_finds_the_feature_that_matters(run):
    people = toy(3_000, seed=1)[["x", "z", "city"]]
    plan = shadowprice.allocate(run, people, 2_000)
    found = shadowprice.explain(plan)
    assert found.by == "x"
    assert found.drivers["x"] > 0.3 > 2 * found.drivers["city"]
    assert sum(sum(x.mix.values()) for x in found.segments) == len(people)
    assert is_near(found.segments[-1].measured_return, (1 + people["x"].nlargest(600)).mean())
    assert found.segments[-1].measured_return.low > 1.5
    assert 0 <= found.tree_loses < 0.05 * plan.extra_revenue.estimate
    for leaf in found.tree:
        query = " and ".join(leaf.conditions).replace("≤", "<=")
        assert len(people.query(query)) == pytest.approx(sum(leaf.mix.values()), abs=3)
