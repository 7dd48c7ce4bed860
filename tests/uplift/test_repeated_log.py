"""A log may hold the experiment's own rows, with no id to say so."""

import numpy as np
import pandas as pd

import shadowprice
from shadowprice.data.dataset import Dataset
from shadowprice.data.lookalikes import logged_people
from tests.helpers import TOY, is_near, said, toy


def noise(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 30))).add_prefix("x")
    return table.assign(offer=rng.choice(["none", "small"], n_rows), sales=rng.normal(size=n_rows))


def test_a_log_that_repeats_an_experiment_with_no_effect_shows_none():
    experiment = noise(1_000, 0)
    run = shadowprice.train(experiment, pd.concat([experiment] * 4 + [noise(500, 1)]), **TOY)
    assert "1,000 people are in both files" in said(run.record.notices)
    assert is_near(shadowprice.allocate(run, noise(1_000, 2), 400).extra_revenue, 0)


def test_only_features_that_single_one_person_out_link_a_row():
    features = np.float32([[1, 0], [2, 0], [2, 0], [3, 0], [3, 0]])
    experiment = Dataset(features, *np.zeros((3, 5)), person=np.array([0, 1, 2, 3, 3]))
    logged = np.float32([[1, 0], [2, 0], [3, 0], [0, 1], [1, 0]])
    found = logged_people(experiment, logged, np.array([4, 5, 6, 7, 2]))
    assert found.tolist() == [0, 5, 3, 7, 2]


def test_a_log_that_hardly_gave_an_offer_to_anyone_has_little_overlap():
    log = toy(4_000, seed=1, shares=(0.6, 0.398, 0.002))
    assert "little overlap" in said(shadowprice.train(toy(600), log, **TOY).record.notices)
