import pandas as pd
import pytest

import shadowprice
from tests.helpers import TOY, TOY_PRICES, toy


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
    assert abs(log.x.mean()) < 0.09
    assert log.x[log.offer != "none"].mean() > log.x[log.offer == "none"].mean() + 0.5
    offered = (log.offer[log.x < -1.5] != "none").mean()
    assert offered == pytest.approx(2 * explore / 3, abs=0.13 if explore else 0.07)
