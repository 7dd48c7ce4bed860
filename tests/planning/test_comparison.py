import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.planning import comparison
from tests.helpers import TOY, TOY_PRICES, is_near, said, toy


def compare(experiment, **options):
    return shadowprice.compare(experiment, **TOY, arm_cost=TOY_PRICES, **options)


def predictions_for(table, sign=1):
    gain = 2 + 2 * sign * table.x
    return pd.DataFrame(
        {"id": table.id, "revenue_none": 0, "revenue_small": gain, "revenue_big": 1.5 * gain}
    )


def test_own_predictions_join_by_id():
    table = toy(3_000).assign(id=range(3_000))
    own = {"truth": predictions_for(table)[::-1], "backwards": predictions_for(table, -1)}
    result = compare(table, id="id", methods=[], seeds=1, predictions=own, budget_per_head=[1])
    standings = {score.name: score for score in result.league.standings}
    assert standings["truth"].extra_revenue == pytest.approx(1 + 2 / np.sqrt(2 * np.pi), abs=0.35)
    assert is_near(standings["truth"].gain_over_reference, 0)
    assert standings["backwards"].gain_over_reference.high < -0.7
    assert result.winner != "backwards"
    assert "never saw the rows" in said(result.notices)
    with pytest.raises(InputError, match="lacks 1 of the ids"):
        compare(table, id="id", predictions={"short": predictions_for(table)[1:]})
    with pytest.raises(InputError, match="repeats an id"):
        compare(table, id="id", predictions={"twice": predictions_for(pd.concat([table, table]))})


def test_finished_fits_survive_an_interruption(tmp_path, monkeypatch):
    fitted = []
    fit_method = comparison.fit_method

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
