import pytest

import shadowprice
from shadowprice import InputError
from tests.helpers import is_near
from tests.planning.audiences import audience, gain


def test_scenarios_are_compared_in_pairs(run, tmp_path):
    people = audience(3_000, 1)
    low, high = (
        shadowprice.allocate(run, people, x, rules=["count of big <= 50"]) for x in (2_000, 2_400)
    )
    for name, plan in (("low", low), ("high", high)):
        shadowprice.save_scenario(plan, tmp_path / f"{name}.json")
    files = [tmp_path / "low.json", tmp_path / "high.json"]
    found = shadowprice.compare_scenarios(run, people, files).plans["high"]
    before, after = low.table["treatment"], high.table["treatment"]
    assert is_near(found.revenue_change, gain(after, people).sum() - gain(before, people).sum())
    assert (
        0
        < found.revenue_change.high - found.revenue_change.low
        < high.extra_revenue.high - high.extra_revenue.low
    )
    assert found.spend_change.low == found.spend_change.high == pytest.approx(400, abs=5)
    assert found.moves["none"]["small"] == ((before == "none") & (after == "small")).sum() > 100

    found = shadowprice.compare_scenarios(run, people, files[:1], current="bad").plans
    assert is_near(found["Today (bad)"].extra_revenue, gain(people["bad"], people).sum())
    assert found["low"].revenue_change.low > 0
    with pytest.raises(InputError, match="exists"):
        shadowprice.save_scenario(low, files[0])
    files[0].write_text(files[0].read_text()[:200])
    with pytest.raises(InputError, match="not a whole scenario"):
        shadowprice.compare_scenarios(run, people, files)


@pytest.mark.parametrize("size", [10, 1_500])
def test_a_plan_does_not_beat_itself(run, tmp_path, size):
    people = audience(size, 3)
    people["today"] = shadowprice.allocate(run, people, size).table["treatment"]
    scenario = shadowprice.save_scenario(
        shadowprice.allocate(run, people, size), tmp_path / "a.json", current="today"
    )
    found = shadowprice.compare_scenarios(run, people, [tmp_path / "a.json"], current="today")
    assert scenario.recommendation.gain.high == found.plans["a"].revenue_change.high == 0
