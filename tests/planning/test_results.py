import numpy as np
import pytest

import shadowprice
from shadowprice import InputError
from tests.helpers import is_near
from tests.planning.audiences import audience, gain


def test_two_full_cycles(run, tmp_path):
    for cycle in (1, 2):
        people = audience(9_000, cycle).drop(columns=["good", "bad"])
        rules = ["no offers where z > 1.5", "no big where z < -1.5", "count of big <= 1100"]
        plan = shadowprice.allocate(
            run, people, 9_000, rules=rules, detect=0.3, out=tmp_path / "sent.csv"
        )
        sent = plan.table
        drawn = sent[sent["randomised"]]
        assert plan.exploration.detects == pytest.approx(0.3, rel=0.01)
        assert plan.exploration.revenue_lost > 0
        assert sent["expected_cost"].sum() <= 9_000
        assert plan.mix["big"] <= 1_100
        assert set(sent["treatment"][people["z"] > 1.5]) == {"none"}
        assert (
            drawn["propensity"] == np.where(people["z"][drawn.index] < -1.5, 1 / 2, 1 / 3)
        ).all()
        assert (1 / drawn["propensity"])[drawn["treatment"] == "none"].sum() == pytest.approx(
            len(drawn), rel=0.12
        )

        earned = gain(sent["treatment"], people)
        sales = 11 + people["z"] + earned + np.random.default_rng(cycle + 50).normal(0, 2, 9_000)
        outcomes = (
            people[["customer_id"]]
            .assign(sales=sales, gone=people["z"] > 2)
            .sample(frac=1, random_state=0)
        )
        found = shadowprice.results(run, people, tmp_path / "sent.csv", outcomes)
        assert found.realised["revenue"].estimate == pytest.approx(sales.sum())
        assert found.promised["extra_revenue"] == pytest.approx(earned.sum(), rel=0.25)
        assert is_near(found.realised["extra_revenue"], earned.sum())
        assert found.realised["extra_revenue"].low > earned.sum() / 2
        run = shadowprice.train(found.table, **found.roles.keywords())
        assert run.record.experiment.rows == (drawn["eligible_offers"] == 3).sum()
        assert run.record.log.rows == 9_000 - run.record.experiment.rows
        assert [x.name for x in run.encoder.features] == ["city", "x", "z"]
        assert shadowprice.evaluate(run, 1).verdict == "targeting-helps"
    with pytest.raises(InputError, match="lacks 1 of the audience"):
        shadowprice.results(run, people, sent, outcomes[1:])


def test_realised_spend_is_at_the_prices_that_were_planned(run):
    people = audience(1_500, 1)
    sent = shadowprice.allocate(run, people, 1_000, arm_cost={"big": 1, "small": 0.5}, explore=0.3)
    found = shadowprice.results(run, people, sent.table, people.assign(sales=people["z"], gone=0))
    assert found.realised["spend"].estimate == pytest.approx(sent.spend.estimate)
    assert found.roles.arm_cost == {"none": 0, "big": 1, "small": 0.5}
