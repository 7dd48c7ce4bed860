from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import shadowprice
from benchmarks import paper
from shadowprice import InputError
from shadowprice.allocation.evaluation.league import rank
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.planning import comparison
from tests.allocation.test_policy_value import draw, guess
from tests.helpers import TOY, TOY_PRICES, contains, said, toy


def compare(experiment, **options):
    return shadowprice.compare(experiment, **TOY, arm_cost=TOY_PRICES, **options)


def predictions_for(table, sign=1):
    gain = 2 + 2 * sign * table.x
    return pd.DataFrame(
        {"id": table.id, "revenue_none": 0, "revenue_small": gain, "revenue_big": 1.5 * gain}
    )


def test_a_winner_is_named_when_the_evidence_is_clear():
    evidence = draw(0, n=6_000)
    blind = replace(evidence, predictions=guess(torch.randn(6_000).double()))
    league = rank({"blind": [blind], "sighted": [evidence]}, "blind")
    assert league.winner == "sighted"
    assert league.standings[0].gain_over_reference.low > 0
    assert league.standings[0].relative_eom.low > 1


def test_the_luckiest_of_many_equals_is_seldom_called_better():
    claims = 0
    for seed in range(20):
        evidence = draw(seed, n=500)
        entries = {
            str(i): [replace(evidence, predictions=guess(torch.randn(500).double()))]
            for i in range(8)
        }
        league = rank(entries, "0")
        claims += bool(league.winner) or any(
            x.gain_over_reference.low > 0 for x in league.standings
        )
    assert claims <= 1


def test_underestimating_costs_earns_nothing():
    evidence = draw(0, n=6_000)
    cheat = Predictions(evidence.predictions.revenue, evidence.predictions.cost / 1.8)
    league = rank({"honest": [evidence], "cheat": [replace(evidence, predictions=cheat)]}, "honest")
    assert league.winner is None
    assert league.standings[0].extra_revenue == pytest.approx(
        league.standings[1].extra_revenue, rel=0.02
    )


def test_own_predictions_join_by_id():
    table = toy(3_000).assign(id=range(3_000))
    own = {"truth": predictions_for(table)[::-1], "backwards": predictions_for(table, -1)}
    result = compare(table, id="id", methods=[], seeds=1, predictions=own, budget_per_head=[1])
    standings = {standing.name: standing for standing in result.league.standings}
    assert standings["truth"].extra_revenue == pytest.approx(1 + 2 / np.sqrt(2 * np.pi), abs=0.2)
    assert contains(standings["truth"].gain_over_reference, 0)
    assert standings["backwards"].gain_over_reference.high < -1
    assert result.winner is None
    assert "never saw the rows" in said(result.notices)
    with pytest.raises(InputError, match="lacks or repeats"):
        compare(table, id="id", predictions={"short": predictions_for(table)[1:]})


def test_finished_fits_survive_an_interruption(tmp_path, monkeypatch):
    fitted, fit_method = [], comparison.fit_method

    def interrupted_once(study, settings, report):
        fitted.append((settings.method, settings.seed))
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return fit_method(study, settings, report)

    monkeypatch.setattr(comparison, "fit_method", interrupted_once)
    options = {"methods": ["lgbm-t"], "seeds": 2, "out": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        compare(toy(600), **options)
    assert len(compare(toy(600), **options).league.standings) == 2
    assert fitted == [("tsm-sl", 0), ("tsm-sl", 1), ("lgbm-t", 0), ("lgbm-t", 0), ("lgbm-t", 1)]
    compare(toy(600, seed=1), **options | {"seeds": 1})
    assert len(fitted) == 7


def test_an_entry_that_cannot_run_stops_everything_before_any_work():
    with pytest.raises(InputError, match="needs a log"):
        compare("absent.csv", methods=["tsm-sl", "ips"])
    with pytest.raises(InputError, match="no option 'speed'"):
        compare("absent.csv", methods=["tsm-sl speed=9"])


@pytest.mark.parametrize("explore", [0, 0.3])
def test_a_built_log_is_biased_disjoint_and_of_the_same_people(explore, tmp_path):
    table = toy(24_000, shares=(0.2, 0.4, 0.4)).assign(id=range(24_000))
    experiment, log = shadowprice.build_log(
        table, **TOY, arm_cost=TOY_PRICES, id="id", explore=explore, out=tmp_path
    )
    assert not set(log.id) & set(experiment.id)
    assert (
        len(pd.read_parquet(tmp_path / "log.parquet"))
        == len(log)
        == pytest.approx(0.1 * 24_000, rel=0.1)
    )
    assert abs(log.x.mean()) < 0.07
    assert log.x[log.offer != "none"].mean() > log.x[log.offer == "none"].mean() + 0.7
    assert (log.offer[log.x < -1.5] != "none").mean() == pytest.approx(2 * explore / 3, abs=0.07)


def test_the_papers_study_reads_a_file_in_criteos_layout(tmp_path):
    rng, n = np.random.default_rng(0), 12_000
    table = (
        pd.DataFrame(rng.normal(size=(n, 12)))
        .add_prefix("f")
        .assign(treatment=rng.random(n) < 0.85)
    )
    visit = rng.random(n) < 0.3 + 0.4 * table.treatment
    conversion = visit & (rng.random(n) < 0.1 + 0.8 * table.treatment * (table.f0 > 0))
    outcomes = {
        "treatment": 1 * table.treatment,
        "conversion": 1 * conversion,
        "visit": 1 * visit,
        "exposure": 0,
    }
    table.assign(**outcomes).to_csv(tmp_path / "simulated.csv.gz", index=False)
    assert (
        paper.paper_figures("criteo", 0, str(tmp_path / "simulated.csv.gz"), "tsm-sl", 1)["aucc"]
        > 0.6
    )
