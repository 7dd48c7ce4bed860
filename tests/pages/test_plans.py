"""A plan is never lost or swapped, and its download is what the page shows."""

import hashlib
import json
import shutil

import pytest
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import free_port, serving
from tests.helpers import toy
from tests.lists.shop import ROLES, customers, with_ids, with_outcomes
from tests.pages.actions import (
    download,
    downloaded_text,
    go,
    never_give,
    panel,
    press,
    save_as,
    select,
    settle,
    type_in,
    upload,
)

PEOPLE = with_ids(customers()).assign(opted_out=["yes", "no", "no"] * 200)


@pytest.fixture(scope="module")
def space(tmp_path_factory, voucher_run):
    folder = tmp_path_factory.mktemp("plans")
    shutil.copytree(voucher_run, folder / "runs" / "spring")
    return folder


@pytest.fixture(scope="module")
def address(space):
    with serving(space) as address:
        yield address


def plan_for(page, address, file, people=PEOPLE, budget=100):
    people.to_csv(file, index=False)
    page.goto(address)
    expect(page.get_by_test_id("headline")).to_be_visible()
    upload(page, file)
    type_in(page, page.get_by_test_id("budget-input"), budget)


def funded(page):
    return set(download(page).query("treatment == 'voucher'")["customer_id"])


def has_opted_out(ids):
    return bool(ids & set(PEOPLE.query("opted_out == 'yes'")["customer_id"]))


def test_a_download_straight_after_a_change_is_of_the_new_plan(page, address, tmp_path):
    plan_for(page, address, tmp_path / "quick.csv")
    budget = page.get_by_test_id("budget-input")
    for total, presses_enter in ((200, True), (50, False), (200, False)):
        budget.fill(str(total))
        if presses_enter:
            budget.press("Enter")
        assert len(funded(page)) == total
    page.get_by_test_id("budget-slider").press("Home")
    assert not funded(page)

    type_in(page, budget, 150)
    never_give(page, "opted_out", "yes")
    page.get_by_role("button", name="Remove", exact=True).click()
    assert has_opted_out(funded(page))
    page.get_by_role("button", name="Add the rule").click()
    assert not has_opted_out(funded(page))
    budget.fill("120")
    ids = funded(page)
    assert len(ids) == 120 and not has_opted_out(ids)


def test_a_download_waits_for_a_slow_connection(page, address, tmp_path):
    plan_for(page, address, tmp_path / "far.csv")
    never_give(page, "opted_out", "yes")
    delay_messages(page)
    page.get_by_role("button", name="Remove", exact=True).click()
    assert has_opted_out(funded(page))


def delay_messages(page):
    page.evaluate("""() => {
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) {
            const copy = data.slice();
            setTimeout(() => send.call(this, copy), 1000);
        };
    }""")


def test_a_download_waits_for_an_upload(page, address, tmp_path):
    plan_for(page, address, tmp_path / "before.csv")
    delay_messages(page)
    PEOPLE[:400].assign(notes="x" * 500).to_csv(tmp_path / "after.csv", index=False)
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 100_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slow)
    page.locator("input[type=file]").set_input_files(tmp_path / "after.csv")
    assert len(download(page)) == 400


def test_a_run_that_is_trained_again_keeps_the_plan(page, address, space, tmp_path):
    plan_for(page, address, tmp_path / "again.csv", budget=111)
    never_give(page, "opted_out", "yes")
    experiment = with_outcomes(customers(1_000, 3))
    shadowprice.train(experiment, **ROLES, method="lgbm-t", out=space / "runs" / "summer")
    try:
        page.reload()
        expect(page.get_by_text("from the run 'spring'")).to_be_visible()
        select(page, "Run", "summer")
        ids = funded(page)
        assert len(ids) == 111 and not has_opted_out(ids)
    finally:
        shutil.rmtree(space / "runs" / "summer")


def test_each_list_is_recorded_with_its_plan(page, address, tmp_path):
    plan_for(page, address, tmp_path / "recorded.csv", budget=77)
    listed = downloaded_text(page, "Download the list")
    press(page, "More")
    record = json.loads(downloaded_text(page, "The record of this plan"))
    assert (record["budget"], record["mix"]["voucher"]) == (77, 77)
    assert record["audience"]["name"] == "recorded.csv"
    [taken] = record["downloads"]
    assert taken["sha256"] == hashlib.sha256(listed.encode()).hexdigest()
    page.keyboard.press("Escape")
    go(page, "Workspace")
    expect(page.get_by_role("row").filter(has_text="plan-77.csv")).to_contain_text(taken["by"])


def test_rules_outlast_a_reload_a_restart_and_a_closed_tab(page, colleague, tmp_path, voucher_run):
    shutil.copytree(voucher_run, tmp_path / "runs" / "spring")
    port = free_port()
    with serving(tmp_path, port=port) as address:
        plan_for(page, address, tmp_path / "audience.csv", budget=123)
        never_give(page, "opted_out", "yes")
        before = funded(page)
        assert len(before) == 123 and not has_opted_out(before)
        page.reload()
        assert funded(page) == before
        link = page.url
        page.evaluate("window.isStale = true")
    with serving(tmp_path, port=port):
        page.wait_for_function("!window.isStale")  # The open tab loads its plan again.
        assert funded(page) == before
        for browser, url in ((page, link), (page, address), (colleague, link)):
            browser.goto(url)
            assert funded(browser) == before

        press(colleague, "Remove")
        assert has_opted_out(funded(colleague))
        assert colleague.url != link
        press(page, "New plan")
        expect(page.get_by_text("Rules: ")).to_be_hidden()
        page.go_back()
        expect(page.get_by_text("Rules: ")).to_be_visible()
        assert funded(page) == before


def test_a_scenario_link_becomes_a_plan_that_outlasts_a_reload(page, colleague, address, tmp_path):
    plan_for(page, address, tmp_path / "linked.csv")
    never_give(page, "opted_out", "yes")
    save_as(page, "10% off push")
    colleague.goto(f"{address}/?scenario=10%25+off+push")
    expect(colleague.get_by_text("Rules: ")).to_be_visible()
    colleague.reload()
    assert funded(colleague) == funded(page)


def test_two_tabs_never_overwrite_each_other(page, address, tmp_path):
    plan_for(page, address, tmp_path / "tabs.csv")
    other = page.context.new_page()
    other.goto(page.url)
    type_in(other, other.get_by_test_id("budget-input"), 30)
    type_in(page, page.get_by_test_id("budget-input"), 60)
    for tab, total in ((other, 30), (page, 60)):
        tab.reload()
        assert len(funded(tab)) == total


def test_two_people_keep_their_own_files_of_one_name(page, colleague, address, tmp_path):
    theirs = with_ids(customers(300, 5)).assign(customer_id=lambda x: "X" + x["customer_id"])
    plan_for(page, address, tmp_path / "audience.csv")
    plan_for(colleague, address, tmp_path / "audience.csv", theirs)
    type_in(page, page.get_by_test_id("budget-input"), 90)
    for _ in range(2):
        assert download(page)["customer_id"].tolist() == PEOPLE["customer_id"].tolist()
        page.reload()
    assert download(colleague)["customer_id"].tolist() == theirs["customer_id"].tolist()

    for person, n_rows in ((page, 1_500), (colleague, 900)):
        toy(n_rows).to_csv(tmp_path / "experiment.csv", index=False)
        go(person, "Data")
        upload(person, tmp_path / "experiment.csv")
        select(person, "Cost is", "Unknown: the budget counts people")
        expect(person.get_by_text(f"{n_rows:,} experiment rows")).to_be_visible()
    page.reload()
    expect(page.get_by_text("1,500 experiment rows")).to_be_visible()
    go(page, "Train")
    page.reload()
    expect(page.get_by_text("from 'experiment (earlier 1).csv'")).to_be_visible()


def test_what_a_colleague_deletes_is_never_replaced(page, colleague, address, space, tmp_path):
    def delete(name, dependents):
        colleague.goto(f"{address}/workspace")
        row = colleague.get_by_test_id("stHorizontalBlock").filter(has_text=name)
        row.get_by_role("button", name="Delete").click()
        expect(colleague.get_by_text("These depend on it")).to_contain_text(dependents)
        press(colleague, "Delete it")

    def says_deleted(name):
        expect(page.get_by_test_id("stAlert")).to_have_count(1)
        expect(page.get_by_test_id("stAlert")).to_contain_text(f"'{name}' was deleted. Choose")
        expect(page.get_by_role("button", name="Download the list")).to_be_hidden()
        assert str(space) not in page.locator("body").inner_text()

    plan_for(page, address, tmp_path / "doomed.csv", PEOPLE[:500])
    panel(page, "Goal and margin")
    page.get_by_role("spinbutton", name="Value of one unit").fill("1")
    press(page, "Work out the profit")
    save_as(page, "Doomed plan")
    delete("doomed.csv", "'Doomed plan'; plans that 1 person had open")
    page.get_by_role("button", name="Download the list").click()
    says_deleted("doomed.csv")
    go(page, "Review")
    card = page.locator("[class*='st-key-plan-Doomed']")
    expect(card).to_contain_text("can no longer be made")
    expect(card).not_to_contain_text("Ship")

    go(page, "Budget")
    select(page, "Audience", "The experiment's own people")
    shutil.copytree(space / "runs" / "spring", tmp_path / "kept")
    try:
        delete("spring", "'Doomed plan'")
        page.reload()
        settle(page)
        says_deleted("spring")
    finally:
        shutil.copytree(tmp_path / "kept", space / "runs" / "spring", dirs_exist_ok=True)


def test_training_uses_the_price_that_was_typed_just_before(page, address, space, tmp_path):
    toy().to_csv(tmp_path / "priced.csv", index=False)
    page.goto(address)
    go(page, "Data")
    upload(page, tmp_path / "priced.csv")
    for label, price in (("small", 1), ("big", 3)):
        type_in(page, page.get_by_label(f"Price of {label}", exact=True), price)
    expect(page.get_by_text("Ready to train")).to_be_visible()
    page.get_by_label("Price of big", exact=True).fill("7")
    delay_messages(page)
    go(page, "Train")
    select(page, "Method", "lgbm-t")
    press(page, "Start training")
    expect(page.get_by_text("'priced 1' is trained")).to_be_visible(timeout=60_000)
    try:
        assert shadowprice.load(space / "runs" / "priced 1").record.roles.arm_cost["big"] == 7
    finally:
        shutil.rmtree(space / "runs" / "priced 1")
