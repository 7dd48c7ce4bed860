from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from tests.pages.actions import go, panel, press, save_as, select, type_in, upload
from tests.planning.test_value import QUICK, shoppers


def test_a_budget_of_people_becomes_profit_with_a_value_and_prices(page, tmp_path):
    shadowprice.train(shoppers(6_000, 102), **QUICK, revenue="purchase", out=tmp_path / "runs/a")
    people = shoppers(2_000, 101)[["x"]].assign(postage=0.5)
    people.to_csv(tmp_path / "people.csv", index=False)
    with serving(tmp_path) as address:
        page.goto(address)
        headline = page.get_by_test_id("headline")
        expect(headline).to_be_visible()
        upload(page, tmp_path / "people.csv")
        type_in(page, page.get_by_test_id("budget-input"), 400)
        expect(headline).to_contain_text("400 people out of 2,000 people raises purchase by")
        expect(page.get_by_text("The budget counts people")).to_be_visible()
        save_as(page, "People")

        panel(page, "Goal and margin")
        page.get_by_role("spinbutton", name="Margin").fill("40")
        press(page, "Work out the profit")
        expect(page.get_by_text("What is one unit of 'purchase' worth?")).to_be_visible()
        page.get_by_role("spinbutton", name="Value of one unit").fill("10")
        press(page, "Work out the profit")
        expect(page.get_by_test_id("profit")).to_be_hidden()

        panel(page, "Prices")
        select(page, "Price column of voucher", "postage")
        press(page, "Plan at these prices")
        expect(headline).to_contain_text("A budget of 400 for 2,000 people makes a profit")
        expect(page.get_by_text("Ship this plan.")).to_be_visible()
        save_as(page, "Money")
        go(page, "Review")
        expect(page.get_by_text("1 with no recommendation")).to_be_visible()
