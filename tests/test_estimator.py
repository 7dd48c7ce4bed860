"""The estimator keeps scikit-learn's conventions, and finds the simulator's effects."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import shadowprice
from shadowprice.estimator import UpliftEstimator
from tests.planning.scored import PRICES, effects, unscored

FEATURES = ["x", "z", "w"]


def test_a_clone_in_a_pipeline_learns_the_effect():
    rows, people = unscored().query("offer != 'small'"), unscored(500, 1)
    steps = [("scale", StandardScaler()), ("uplift", UpliftEstimator(lower_is_better=True))]
    pipeline = clone(Pipeline(steps)).set_params(uplift__random_state=3)
    with pytest.raises(NotFittedError):
        pipeline[-1].predict(people[FEATURES])
    is_treated = (rows["offer"] == "big").astype(int)
    pipeline.fit(rows[FEATURES], -rows["sales"], uplift__treatment=is_treated)
    error = pipeline.predict(people[FEATURES]) + effects(people.x, people.z)[:, 1]
    assert np.abs(error).mean() < 0.5


def test_its_run_plans_and_its_columns_are_checked():
    rows = unscored(2_000).rename(columns={"w": "revenue"})
    X = rows[["x", "z", "revenue"]]
    model = UpliftEstimator("none", arm_cost=PRICES).fit(X, rows["sales"], rows["offer"])
    assert (model.offers_, model.predict(X).shape) == (["big", "small"], (2_000, 2))
    assert shadowprice.allocate(model.run_, X, 1_000).verdict == "targeting-helps"
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X[["z", "x", "revenue"]])
