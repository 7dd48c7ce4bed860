"""A manager reads a card, and signs it."""

import shutil

import pytest
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from pages.state.store import SAMPLE_AUDIENCE, SAMPLES
from shadowprice.runs.scenarios import Scenario
from tests.lists.shop import with_outcomes
from tests.pages.actions import (
    download,
    downloaded_text,
    go,
    never_give,
    panel,
    press,
    save_as,
    type_in,
    upload,
)
from tests.pages.test_plans import PEOPLE, plan_for
from tests.runs.test_stored import STORED


@pytest.fixture(scope="module")
def address(tmp_path_factory, voucher_run, shop_run):
    space = tmp_path_factory.mktemp("review")
    shutil.copytree(shop_run, space / "runs" / "shop")
    plan = shadowprice.allocate(shop_run, SAMPLES[SAMPLE_AUDIENCE], 3_000, value=1)
    shadowprice.save_scenario(plan, space / "scenarios" / "Trial.json")
    shutil.copytree(STORED / "evaluation", space / "runs" / "rankers")
    shutil.copytree(voucher_run, space / "runs" / "spring").touch()
    with serving(space) as address:
        yield address


def card_of(page, name):
    return page.locator(f"[class*='st-key-plan-{name}']")


def test_a_card_says_all_and_a_changed_plan_loses_its_approval(page, colleague, address, tmp_path):
    plan_for(page, address, tmp_path / "may.csv")
    never_give(page, "opted_out", "yes")
    panel(page, "Goal and margin")
    page.get_by_role("spinbutton", name="Value of one unit").fill("1")
    page.get_by_role("textbox", name="Currency").fill("€")
    press(page, "Work out the profit")
    expect(page.get_by_test_id("revenue-curve")).to_contain_text("Best budget")
    expect(page.get_by_test_id("profit")).to_contain_text("€")
    panel(page, "Scenarios")
    type_in(page, page.get_by_role("textbox", name="Your name"), "Ann")
    save_as(page, "May")

    colleague.goto(f"{address}/review")
    card = card_of(colleague, "May")
    for words in ("'spring'", "'may.csv'", "by Ann", "Ship this", "opted_out = yes", "voucher"):
        expect(card).to_contain_text(words)
    expect(card.get_by_role("img", name="Profit, in €")).to_be_visible()
    expect(card_of(colleague, "Trial")).to_contain_text("simulated sample")
    expect(colleague.get_by_text("2 decisions")).to_be_visible()
    card.get_by_role("button", name="Approve").click()
    expect(card).to_contain_text("Type your name")
    card.get_by_role("textbox", name="Your name").fill("Max")
    card.get_by_role("textbox", name="Comment").fill("Go *ahead*")
    card.get_by_role("button", name="Approve").click()
    expect(card).to_contain_text("Approved, by Max")
    expect(card).to_contain_text("Go *ahead*")
    expect(colleague.get_by_text("1 approved")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Approved, by Max")).to_be_visible()
    summary = downloaded_text(colleague, "Download this page")
    assert "Approved, by Max" in summary and "Trial" not in summary

    type_in(page, page.get_by_test_id("budget-input"), 300)
    type_in(page, page.get_by_role("textbox", name="Scenario name"), "May")
    press(page, "Save this plan")
    press(page, "Replace it")
    colleague.reload()
    expect(card).to_contain_text("€300")
    expect(card).not_to_contain_text("Approved")


def test_results_are_measured_with_their_own_plan_and_reach_its_card(page, address, tmp_path):
    plan_for(page, address, tmp_path / "june.csv", PEOPLE[:590], 200)
    panel(page, "Close the loop")
    page.get_by_role("spinbutton", name="Share to randomise").fill("30")
    press(page, "Set the slice")
    save_as(page, "June")
    (tmp_path / "sent.csv").write_text(downloaded_text(page, "Download the list"))
    is_offered = download(page)["treatment"] == "voucher"
    seen = with_outcomes(PEOPLE[:590], effect=0)[["customer_id", "sales"]]
    seen.assign(sales=seen["sales"] + 4 * is_offered).to_csv(tmp_path / "seen.csv", index=False)

    press(page, "New plan")
    panel(page, "Close the loop")
    for name, place in (("sent.csv", -2), ("seen.csv", -1)):
        upload(page, tmp_path / name, place)
    expect(page.get_by_text("From the run 'spring', for 'june.csv'")).to_be_visible()
    seen.to_csv(tmp_path / "other.csv", index=False)
    upload(page, tmp_path / "other.csv", -1)
    expect(page.get_by_role("button", name="Replace them")).to_be_visible()
    go(page, "Review")
    for words in ("promised 200, realised", "From 'seen.csv'", "30% of people get an offer at"):
        expect(card_of(page, "June")).to_contain_text(words)


def test_a_workspace_of_the_last_release_opens_whole(page, tmp_path):
    shutil.copytree(STORED / "uplift", tmp_path / "runs" / "old")
    shutil.copytree(STORED / "evaluation", tmp_path / "runs" / "rankers")
    for folder, file in (("scenarios", "scenario.json"), ("files", "people.csv")):
        (tmp_path / folder).mkdir()
        shutil.copy(STORED / file, tmp_path / folder)
    saved = Scenario.read_file(STORED / "scenario.json")
    expected = shadowprice.allocate(
        STORED / "uplift", STORED / "people.csv", saved.budget, **saved.terms.keywords()
    )
    with serving(tmp_path) as address:
        page.goto(f"{address}/review")
        page.get_by_role("link", name="Open this plan").click()
        assert download(page)["treatment"].tolist() == expected.table["treatment"].tolist()
        (tmp_path / "files" / "people.csv").unlink()
        go(page, "Review")
        expect(card_of(page, "scenario")).to_contain_text("Expected gain")
        expect(card_of(page, "scenario")).to_contain_text("'people.csv' is not in this workspace")
