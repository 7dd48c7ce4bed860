"""A data scientist's ways in: a first experiment, a log alone, own scores, and a later test."""

import pytest
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from tests.pages.actions import add, download, go, press, select, settle, type_in, upload
from tests.planning.scored import scored
from tests.planning.test_provisional import logged


@pytest.fixture(scope="module")
def own_address(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("own")) as address:
        yield address


def saved(rows, folder, name):
    rows.to_csv(folder / name, index=False)
    return folder / name


def price(page, label, amount):
    type_in(page, page.get_by_role("spinbutton", name=f"Price of {label}"), amount)


def test_a_first_experiment_is_sized_and_downloaded(page, own_address):
    page.goto(f"{own_address}/design")
    add(page, "Strata", "region")
    type_in(page, page.get_by_role("spinbutton", name="People to draw"), 1_000)
    price(page, "Offer", 2)
    expect(page.get_by_text("The offers cost 1,000")).to_be_visible()
    listed = download(page)
    assert listed["treatment"].value_counts().to_dict() == {"No offer": 500, "Offer": 500}
    assert listed.columns.tolist() == ["customer_id", "treatment", "propensity", "region"]


def test_scores_are_adopted_planned_and_found_stale(page, own_address, tmp_path):
    page.goto(f"{own_address}/adopt")
    upload(page, saved(scored(), tmp_path, "mine.csv"))
    price(page, "big", 3)
    price(page, "small", 1)
    press(page, "Adopt the scores")
    press(page, "Open run")
    type_in(page, page.get_by_test_id("budget-input"), 2_000)
    expect(page.get_by_text("Targeting helps")).to_be_visible()
    assert download(page)["expected_cost"].astype(float).sum() == 2_000
    go(page, "Evaluate")
    upload(page, saved(scored(seed=1, strength=0), tmp_path, "later.csv"))
    expect(page.get_by_text("The run is stale")).to_be_visible()
    expect(page.get_by_test_id("stPlotlyChart")).to_have_count(3)


def test_a_file_that_was_not_random_gives_a_provisional_plan(page, own_address, tmp_path):
    page.goto(f"{own_address}/data")
    upload(page, saved(logged(), tmp_path, "past.csv"))
    price(page, "mail", 0.5)
    press(page, "The offers were not random: use it as a log")
    expect(page.get_by_text("8,000 log rows")).to_be_visible()
    go(page, "Train")
    select(page, "Method", "lgbm-t")
    press(page, "Start training")
    expect(page.get_by_text("'past 1' is trained")).to_be_visible()
    page.get_by_role("button", name="Open run").first.click()
    expect(page.get_by_text("A hidden trait could explain")).to_be_visible()
    page.get_by_role("button", name="to test it").click()
    settle(page)
    assert "randomised" in download(page)


def test_an_econml_model_goes_from_hillstrom_to_the_budget_page(page, hillstrom, tmp_path):
    from econml.dml import LinearDML

    model = LinearDML(discrete_treatment=True, model_y="linear", model_t="linear")
    roles = {"treatment": "segment", "control": "No E-Mail", "revenue": "visit"}
    shadowprice.adopt(hillstrom[:20_000], **roles, learner=model, out=tmp_path / "runs" / "dml")
    with serving(tmp_path) as address:
        page.goto(address)
        type_in(page, page.get_by_test_id("budget-input"), 5_000)
        expect(page.get_by_text("Against the best untargeted plan")).to_contain_text("95% interval")
        assert (download(page)["treatment"] != "No E-Mail").sum() == 5_000
