"""Every result is at home in a notebook."""

import pandas as pd
import plotly.graph_objects as go
import pytest

import shadowprice
from shadowprice.runs.comparisons import Comparison
from tests.planning.scored import PRICES, ROLES, scored
from tests.runs.test_stored import STORED

TAG = "<b id=x>"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    rows, new = (scored(1_000, n).rename(columns={"sales": TAG}) for n in (0, 1))
    run = shadowprice.adopt(rows, **ROLES | {"revenue": TAG}, arm_cost=PRICES)
    plan, saved = shadowprice.allocate(run, new, 500, explore=0.3), tmp_path_factory.mktemp("views")
    shadowprice.save_scenario(plan, saved / "a.json")
    shadowprice.save_scenario(shadowprice.allocate(run, new, 200), saved / "b.json")
    kinds = "uplift", "conversion", "evaluation", "bidding", "simulation"
    return {
        **{kind: shadowprice.load(STORED / kind) for kind in kinds},
        "adopted": run,
        "plan": plan,
        "explanation": shadowprice.explain(plan),
        "evaluation of a run": shadowprice.evaluate(run, 0.5),
        "retest": shadowprice.evaluate(run, 0.5, on=new),
        "design": shadowprice.design(new, control="none", offer=TAG),
        "comparison": Comparison.read(STORED / "comparison"),
        "scenarios": shadowprice.compare_scenarios(run, new, sorted(saved.iterdir())),
        "results": shadowprice.results(run, new, plan.table, new),
        "audit": shadowprice.audit(STORED / "conversion"),
    }


def test_each_has_a_short_repr_a_safe_view_a_frame_and_a_figure(results):
    for name, result in results.items():
        assert len(repr(result)) < 200, name
        assert str(result) == repr(result), name
        assert "<td" in result._repr_html_(), name
        assert TAG not in result._repr_html_(), name
        assert len(result.to_frame().select_dtypes("number").columns), name
        assert isinstance(result.plot(), go.Figure), name
        assert result.plot().data, name


def test_frames_and_figures_hold_the_results_own_numbers(results):
    plan, retest = results["plan"], results["retest"]
    assert plan.to_frame().set_index("figure").loc["spend"].to_dict() == vars(plan.spend)
    curve = plan.budget_curve()
    assert isinstance(curve, pd.DataFrame)
    assert [*plan.plot().data[2].y] == curve["extra_revenue"].tolist()
    assert [*retest.plot("deciles").data[0].x] == [x.predicted for x in retest.deciles[:10]]
    effects = results["adopted"].to_frame().set_index("offer")["average_uplift"]
    assert effects.to_dict() == pytest.approx({"none": 0, "big": 2, "small": 1}, abs=0.7)
    with pytest.raises(shadowprice.InputError, match="'curve', 'deciles', 'qini'"):
        retest.plot("roc")
