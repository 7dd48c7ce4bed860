import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, logit

import shadowprice
from benchmarks.impression_worlds import draw_impressions
from shadowprice import InputError
from shadowprice.conversion.audit import Audit, hidden_driver_factors
from shadowprice.conversion.impressions import prepare_impressions
from shadowprice.conversion.losses import TERM_WEIGHTS, ConversionLosses
from shadowprice.conversion.network import Logits
from shadowprice.conversion.simulator import simulate_impressions
from shadowprice.data.io.reading import read_table
from shadowprice.options.conversion import ConversionRoles
from tests.helpers import is_near, said

COLUMNS = {"click": "click", "conversion": "conversion"}


def terms_of(click, conversion, rates, weight=None, strength=0.001):
    logits = Logits(*(torch.as_tensor(x).double().logit()[None] for x in rates))
    weight = torch.ones(len(click)) if weight is None else weight
    return ConversionLosses(
        logits, torch.tensor(click), torch.tensor(conversion), weight[None], strength
    )


def test_the_loss_matches_the_test_vector():
    f = [0.6, 0.2, 0.3, 0.1]
    terms = terms_of(
        [1, 1, 0, 0], [1, 0, 0, 0], ([0.5, 0.25, 0.5, 0.2], f, [0.5, 0.7, 0.8, 0.9], f)
    )
    parts = terms.ctr(), terms.factual(), terms.counterfactual(), terms.regulariser(), terms.ctcvr()
    assert torch.cat(parts).tolist() == pytest.approx(
        [0.748933, 0.319038, 0.177842, 0.000075, 0.359497], abs=1e-6
    )
    assert sum(terms.terms("dcmt").values()).item() == pytest.approx(1.605385, abs=1e-6)


@pytest.mark.parametrize(
    ("method", "strength", "best"),
    [*((method, 0.001, 0.2) for method in TERM_WEIGHTS), ("dcmt", 1, 0.1101)],
)
def test_each_loss_is_least_at_the_true_rate_unless_the_regulariser_is_strong(
    method, strength, best
):
    """With unlimited rows, a click rate of 0.1, a conversion rate of 0.2 and a wrong imputer."""
    weight = torch.tensor([0.02, 0.08, 0.9])
    grid = np.arange(0.1, 0.22, 0.001)

    def loss(f):
        rates = ([x] * 3 for x in (0.1, f, 1 - 1e-6, 0.5))
        return sum(terms_of([1, 1, 0], [1, 0, 0], rates, weight, strength).terms(method).values())

    assert min(grid, key=loss) == pytest.approx(best, abs=0.001)


def test_the_history_holds_each_term_and_is_stored(run, tmp_path):
    run.save(tmp_path / "run")
    terms = shadowprice.load(tmp_path / "run").history.filter(like="loss_")
    assert list(terms) == [f"loss_{name}" for name in (*TERM_WEIGHTS["dcmt"], "penalty")]
    np.testing.assert_allclose(terms.sum(axis="columns"), run.history["loss"])


@pytest.fixture(scope="module")
def world():
    return draw_impressions("smooth", 50, 120_000)


@pytest.fixture(scope="module")
def run(world):
    tilted = expit(logit(world.cvr) + np.where(world.table["segment"] == "A", 1.0, 0))
    return shadowprice.cvr(
        world.table.assign(true=world.cvr, tilted=tilted), **COLUMNS, own=["true", "tilted"]
    )


def test_rates_hold_over_all_impressions(run, world):
    rates = shadowprice.predict(run, world.table)
    assert rates["cvr"].mean() == pytest.approx(world.cvr.mean(), rel=0.11)
    assert np.sqrt(((rates["cvr"] - world.cvr) ** 2).mean()) < 0.4 * world.cvr.std()
    assert np.corrcoef(rates["ctr"], world.ctr)[0, 1] > 0.97
    np.testing.assert_allclose(rates["ctcvr"], rates["ctr"] * rates["cvr"])


def test_the_audit_passes_true_rates_and_finds_where_others_are_off(run, world):
    true, tilted = (shadowprice.audit(run, name)["impressions"] for name in ("true", "tilted"))
    assert is_near(true.ratio, 1)
    assert true.ratio.high - true.ratio.low < 0.17
    assert true.observed == pytest.approx(world.cvr.mean(), rel=0.13)
    # True rates fail a test at 5% in one draw of twenty, so this draw's error is taken out.
    centred = Audit(run.evidence, run.own["true"].rate / true.ratio.estimate)
    assert centred.calibration("impressions").verdict == "calibrated"
    assert len(true.misses) <= 2
    assert tilted.verdict == "too-high"
    assert (tilted.misses[0].grouping, tilted.misses[0].group) == ("segment", "A")


def test_weighting_removes_a_bias_that_learning_on_clicks_keeps(world):
    def ratio(method):
        run = shadowprice.cvr(
            world.table, **COLUMNS, method=method, hidden=["x0", "x1"], calibrate=False
        )
        return shadowprice.predict(run, world.table)["cvr"].mean() / world.cvr.mean()

    assert ratio("click-only") > 1.3
    assert ratio("dcmt") == pytest.approx(1.03, abs=0.12)


def test_the_hidden_driver_matches_a_direct_sum():
    clicks = np.array([1, 2])
    for factor, rates in zip(
        hidden_driver_factors(2), (np.array([1, 2]), np.array([2, 1])), strict=True
    ):
        assert factor == pytest.approx(rates.mean() / np.average(rates, weights=clicks))


def test_the_command_saves_a_run_that_scores_unseen_ids(result):
    table = simulate_impressions(20_000).table.drop(columns="current_model")
    table.to_csv("seen.csv", index=False)
    table.head(3).assign(product_id="new").drop(columns=["click", "conversion"]).to_csv(
        "new.csv", index=False
    )
    trained = result(
        "cvr seen.csv --click click --conversion conversion "
        "--id impression_id --method escm2-dr --out run"
    )
    assert trained["features"][-1] == "product_id"
    assert "scored as unknown" in str(result("predict run new.csv --out rates.csv")["notices"])
    rates = pd.read_csv("rates.csv")
    assert rates.columns.tolist() == ["impression_id", "ctr", "cvr", "ctcvr"]
    assert rates["cvr"].between(0.01, 0.9).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda x: x.assign(click=x["click"] * (1 - x["conversion"])),
            r"without a click in 'click' in \d+ rows.*Mark",
        ),
        (
            lambda x: x.assign(click=x["click"] * 12.5),
            r"'click' is not yes or no in \d+ rows.*Write 1 or 0",
        ),
        (lambda x: x.assign(conversion=0), "has no conversions in 5,000 rows.*Check the column"),
    ],
)
def test_bad_labels_get_the_row_count_and_the_remedy(spoil, message):
    with pytest.raises(InputError, match=message):
        shadowprice.cvr(spoil(simulate_impressions(5_000).table), **COLUMNS)


def test_hillstrom_is_calibrated(hillstrom):
    run = shadowprice.cvr(hillstrom, click="visit", conversion="conversion")
    assert "'spend' is left out" in said(run.record.notices)
    found = shadowprice.audit(run)
    assert [x.verdict for x in found.values()] == ["calibrated", "calibrated"]
    assert found["clicks"].observed == pytest.approx(
        hillstrom.query("visit == 1")["conversion"].mean()
    )


def test_a_step_between_click_and_conversion_is_no_feature():
    table = simulate_impressions(10_000).table
    rng = np.random.default_rng(0)
    cart = (
        table["conversion"]
        | table["click"] & (rng.random(10_000) < 0.3)
        | (rng.random(10_000) < 0.002)
    )
    impressions = prepare_impressions(
        read_table(table.assign(cart=cart)), ConversionRoles(**COLUMNS)
    )
    assert "'cart' is left out" in said(impressions.notices)
