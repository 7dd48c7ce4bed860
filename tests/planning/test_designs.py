"""Under each real design, a plan's interval is about the truth, and an A/A test ships nothing."""

import pandas as pd
import pytest

import shadowprice
from benchmarks.designs import DESIGNS, ROLES, draw_experiment
from tests.helpers import is_near, said

# With one feature, a clean table is all but never questioned.
UNUSED = ["age", "past_spend", "past_orders", "region"]


def plan_for(design, has_effect):
    drawn = draw_experiment(design, 0, 2_000, has_effect, n_audience=2_000)
    run = shadowprice.train(drawn.files, **ROLES, after=UNUSED)
    plan = shadowprice.allocate(run, drawn.audience, 800, value=0.5)
    return plan, drawn.effect @ (plan.table["treatment"] == "voucher").to_numpy()


@pytest.mark.parametrize("design", DESIGNS)
def test_with_no_effect_nothing_ships(design):
    plan, _ = plan_for(design, has_effect=False)
    assert is_near(plan.extra_revenue, 0)
    assert plan.recommendation != "ship"
    assert "You said that these were recorded after the offer" in said(plan.notices)


@pytest.mark.parametrize("design", ["households", "waves", "two files"])
def test_a_known_effect_is_measured(design):
    plan, truth = plan_for(design, has_effect=True)
    assert is_near(plan.extra_revenue, truth)
    assert plan.extra_revenue.high - plan.extra_revenue.low < 1.5 * truth


def test_schools_get_intervals_by_school_unasked(real_data):
    pupils = pd.read_csv(real_data / "schools" / "bruhn2016.csv.gz")
    score = "outcome.test.score"
    run = shadowprice.train(pupils, treatment="treatment", control=0, revenue=score)
    assert (run.record.design.cluster, run.record.design.n_clusters) == ("school", 851)
    schools = pupils["school"].to_numpy()
    assert (pd.Series(run.evidence.fold.numpy()).groupby(schools).nunique() == 1).all()

    # The textbook error of a difference of means by cluster, after the run's own predictions.
    evidence = run.evidence
    predicted = evidence.predictions.revenue.gather(1, evidence.arm[:, None])[:, 0]
    residual = ((evidence.revenue - predicted) / evidence.probability).numpy() / len(pupils)
    error = (pd.Series(residual).groupby(schools).sum() ** 2).sum() ** 0.5
    found = shadowprice.evaluate(run, 1).extra_revenue
    assert 1.9 * error < found.high - found.estimate < 2.6 * error
