"""Each send's slice, and slices and lists by cluster. All the data is simulated."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.allocation.constraints.slices import draw_slice
from shadowprice.data.sampling import generator
from shadowprice.runs.scenarios import Scenario
from tests.helpers import TOY, TOY_PRICES, is_near, said
from tests.planning.audiences import audience, gain

LABELS = np.array(["none", "big", "small"])
PRICES = np.array([0, 5, 2])


def drawn(run, people, budget=1_000, **terms):
    table = shadowprice.allocate(run, people, budget, **{"explore": 0.2} | terms).table
    return dict(table[table["randomised"]][["customer_id", "treatment"]].to_numpy())


def stores(n_stores, size, seed):
    """A store's people are alike, and share a shock to their sales."""
    people, rng = audience(n_stores * size, seed), np.random.default_rng(seed + 500)
    store = np.arange(len(people)) // size
    x = (0.8 * rng.normal(size=n_stores)[store] + 0.6 * people["x"]).round(4)
    return people.drop(columns=["good", "bad"]).assign(x=x, store=store)


def sales(people, offers, seed):
    rng = np.random.default_rng(seed + 900)
    shock = rng.normal(0, 2, people["store"].max() + 1)[people["store"]]
    return 10 + people["z"] + gain(offers, people) + shock + rng.normal(0, 1, len(people))


def experiment_by_store():
    people = stores(400, 10, 1)
    offers = np.random.default_rng(2).choice(LABELS, 400)[people["store"]]
    return people.assign(offer=offers, sales=sales(people, offers, 1))


@pytest.fixture(scope="module")
def by_store():
    table = experiment_by_store()
    return shadowprice.train(table, **TOY, arm_cost=TOY_PRICES, cluster="store", features="x,z")


def test_a_send_repeats_its_slice_in_any_format_and_another_draws_anew(run, tmp_path):
    people = audience(600, 1).assign(
        joined=pd.date_range("2020-01-01", periods=600), is_new=lambda x: x["x"] > 0
    )
    people.loc[::7, ["z", "good"]] = None
    people.to_csv(tmp_path / "a.csv", index=False)
    people.astype({"x": "float32"}).iloc[::-1, ::-1].to_parquet(tmp_path / "a.parquet", index=False)
    first = drawn(run, people)
    assert first == drawn(run, tmp_path / "a.csv", 700) == drawn(run, tmp_path / "a.parquet")
    for other in drawn(run, people, send="week 2"), drawn(run, people.assign(x=people["x"] + 0.1)):
        assert len(first.keys() & other.keys()) < len(first) / 2


def test_a_scenario_repeats_its_slice_and_so_does_one_of_0_2_0(run, tmp_path):
    people, path = audience(600, 1), tmp_path / "plan.json"
    shadowprice.save_scenario(shadowprice.allocate(run, people, 900, explore=0.2, send=7), path)
    assert drawn(run, people, **Scenario.read_file(path).terms.keywords()) == drawn(
        run, people, send="7"
    )
    stored = json.loads(path.read_text())
    del stored["terms"]["send"]
    path.write_text(json.dumps(stored))
    rng = generator(f"slice {run.record.experiment.sha256}", 0)
    chosen = people["customer_id"][rng.permutation(600)[:120]]
    then = dict(zip(chosen, LABELS[rng.integers(np.full(120, 3))], strict=True))
    assert drawn(run, people, **Scenario.read_file(path).terms.keywords()) == then


def test_a_cap_at_the_slices_expected_count_holds_and_a_lower_one_names_the_remedy(run):
    people = audience(600, 1)
    for send in range(2):
        assert len(drawn(run, people, send=send, rules="count of big <= 40")) == 120
    with pytest.raises(InputError, match=r"randomised slice.*big <= 39.*Randomise fewer"):
        drawn(run, people, rules="count of big <= 39")


def test_the_stated_propensities_are_the_true_ones():
    is_open = np.array([[1, 1, 1], [1, 0, 1], [1, 0, 0], [1, 1, 0], [1, 1, 1]], bool)
    unit, rng = np.array([0, 0, 0, 1, 2]), np.random.default_rng(0)
    draws = [draw_slice(is_open, 1, rng, unit) for _ in range(600)]
    arms = np.stack([x.arm for x in draws])
    for found in draws[:10]:
        seen = (arms == found.arm).mean(0)
        assert np.delete(found.propensity, 2) == pytest.approx(np.delete(seen, 2), abs=0.1)
    assert (arms[:, 2] == -1).all()
    assert (arms[:, 1] == np.where(arms[:, 0] == 1, 0, arms[:, 0])).all()


def test_a_clustered_run_draws_and_measures_whole_clusters(by_store):
    people = stores(300, 20, 3)
    plan = shadowprice.allocate(by_store, people, 9_000, detect=1.2)
    sent = plan.table
    sliced = sent[sent["randomised"]].groupby(people["store"])["treatment"]
    assert (sliced.size() == 20).all()
    assert (sliced.nunique() == 1).all()
    # A store's mean has the variance 4 + 1/20, and z is 2.24 + 0.84.
    assert len(sliced) == pytest.approx(3 * 2 * 4.05 * (3.08 / 1.2) ** 2, rel=0.4)
    assert plan.exploration.detects == pytest.approx(1.2, rel=0.01)

    seen = people.assign(sales=sales(people, sent["treatment"], 3))
    found = shadowprice.results(by_store, people, sent, seen)
    extra = found.realised["extra_revenue"]
    assert is_near(extra, gain(sent["treatment"], people).sum())
    true_error = 6_000 * np.sqrt(4.05 * (3 / len(sliced) - 1 / 300))
    assert extra.high - extra.estimate == pytest.approx(2 * true_error, rel=0.45)
    rounds = [experiment_by_store(), found.table]
    again = shadowprice.train(rounds, **found.roles.keywords(), previous=by_store, epochs=1)
    assert again.record.design.cluster == "store"
    assert "alarm" not in said(again.record.notices)
    assert again.record.comparison.rows == 4_000 + sliced.size().sum()
    with pytest.raises(InputError, match="whole groups of 'store', so a slice must too"):
        drawn(by_store, people.drop(columns="store"))


@pytest.mark.parametrize("budget", [9, 31, 60])
def test_a_list_by_cluster_is_the_best_of_all(run, budget):
    people = audience(30, 4).assign(home=np.random.default_rng(4).integers(7, size=30))
    plan = shadowprice.allocate(run, people, budget, cluster="home", rules="no big where z > 0.5")
    revenue = plan.audience.predictions.extra_revenue.numpy()
    arms = np.array([*product(range(3), repeat=7)])[:, people["home"]]
    arms[(arms == 1) & (people["z"] > 0.5).to_numpy()] = 0
    allowed = arms[PRICES[arms].sum(1) <= budget]
    assert (allowed == plan.arm.numpy()).all(1).any()
    best = revenue[range(30), allowed].sum(1).max()
    assert revenue[range(30), plan.arm].sum() == pytest.approx(best, rel=1e-3)
    assert plan.extra_revenue.low is None
    assert "not randomised by 'home'" in said(plan.notices)


def test_a_list_by_the_experiments_clusters_has_its_own_intervals(by_store):
    people = stores(400, 10, 5)
    terms = {"cluster": "store", "rules": "no offers where z > 1"}
    plan = shadowprice.allocate(by_store, people, 3_000, **terms)
    offers = plan.table["treatment"]
    assert (offers[people["z"] <= 1].groupby(people["store"]).nunique() == 1).all()
    assert set(offers[people["z"] > 1]) == {"none"}
    assert 2_950 < plan.table["expected_cost"].sum() <= 3_000
    assert is_near(plan.extra_revenue, gain(offers, people).sum())
    assert plan.curve.extra_revenue.estimate.isfinite().all()

    whole = shadowprice.allocate(by_store, people, 3_000, cluster="store")
    replayed = pd.DataFrame(whole._campaign.replay(whole._plan).numpy().round(9))
    assert (replayed.groupby(by_store.evidence.person.numpy()).nunique() == 1).all(axis=None)
    sliced = shadowprice.allocate(by_store, people, 3_000, cluster="store", explore=0.1).table
    assert (sliced.groupby(people["store"])["treatment"].nunique() == 1).all()


def test_what_a_list_by_cluster_cannot_do_is_refused(run):
    people = audience(60, 1)
    with pytest.raises(InputError, match="cannot keep a count or spend rule"):
        shadowprice.allocate(run, people, 50, cluster="city", rules="count <= 5")
    with pytest.raises(InputError, match="Go without the slice, or without --cluster"):
        shadowprice.allocate(run, people, 50, cluster="city", explore=0.5)
    with pytest.raises(InputError, match="there is no column 'home'"):
        shadowprice.allocate(run, people, 50, cluster="home")
