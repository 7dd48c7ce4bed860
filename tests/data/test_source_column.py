import pandas as pd

import shadowprice
from tests.helpers import TOY, TOY_PRICES, toy


def test_one_file_with_a_source_column_gives_the_same_run():
    experiment, log = toy(600), toy(400, seed=1)
    both = pd.concat([experiment.assign(kind="RCT"), log.assign(kind="Log")])
    options = {**TOY, "arm_cost": TOY_PRICES, "method": "lgbm-t"}
    runs = (
        shadowprice.train(experiment, log, **options),
        shadowprice.train(both, source="kind", **options),
    )
    pd.testing.assert_frame_equal(*(shadowprice.predict(run, log) for run in runs))
