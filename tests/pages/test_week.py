import io

import pandas as pd
import pytest
from playwright.sync_api import expect

import shadowprice
from pages.state.store import SAMPLE_EXPERIMENT, SAMPLES
from tests.helpers import SHOP
from tests.pages.actions import (
    download,
    downloaded_text,
    go,
    panel,
    press,
    save_as,
    select,
    type_in,
    upload,
)
from tests.pages.test_budget import open_sample_audience
from tests.pages.test_own_data import set_prices, train_and_open


def messy_export(table):
    """As a spreadsheet in Germany saves it, with a title, gaps and careless typing."""
    table = table.drop(columns=["spend", "conversion"]).assign(
        history=table["history"].map(lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,"))),
        newbie=table["newbie"].map({0: "No", 1: "Yes"}),
        segment=table["segment"].mask(table.index % 9 == 0, table["segment"].str.upper() + " "),
    )
    text = table.rename(columns=str.title).to_csv(sep=";", index=False, lineterminator="\r\n")
    return f"Spring e-mail test\r\n\r\n{text};;;;;;;;;\r\n".encode("cp1252")


def test_a_new_user_gets_from_a_messy_file_to_a_report(page, address, hillstrom, tmp_path):
    (tmp_path / "export.csv").write_bytes(messy_export(hillstrom))
    page.goto(f"{address}/data")
    upload(page, tmp_path / "export.csv")
    set_prices(page, {"Price of Mens": 0.1, "Price of Womens": 0.06})
    train_and_open(page, "Spring")

    panel(page, "Goal and margin")
    page.get_by_role("spinbutton", name="Target").fill("0.9")
    press(page, "Find the budget")
    expect(page.get_by_text("by 0.9 for each unit spent")).to_be_visible()
    save_as(page, "Uncapped")
    panel(page, "Rules")
    select(page, "Offer", "Womens E-Mail")
    type_in(page, page.get_by_role("spinbutton", name="Amount"), 9_000)
    press(page, "Add the rule")
    expect(page.get_by_test_id("offer-mix")).to_contain_text("9,000")
    expect(page.get_by_text("The curve is from a sample")).to_be_visible()
    save_as(page, "Capped")
    expect(page.get_by_test_id("stTable").first).to_contain_text("Further increase in")
    expect(page.get_by_test_id("stTable").last).to_contain_text("Womens E-Mail")

    listed = download(page)
    assert (listed["treatment"] == "Womens E-Mail").sum() == 9_000
    spend, earned = (
        float(page.get_by_test_id(x).inner_text().replace(",", ""))
        for x in ("spend", "extra-revenue")
    )
    assert listed["expected_cost"].astype(float).sum() == pytest.approx(spend, abs=1)
    assert earned / spend >= 0.899
    page.get_by_role("button", name="More").click()
    assert "count of Womens E-Mail &lt;= 9000" in downloaded_text(page, "The report")

    page.goto(f"{address}/?scenario=Capped")
    expect(page.get_by_test_id("offer-mix")).to_contain_text("9,000")
    go(page, "Review")
    assert "Uncapped" in downloaded_text(page, "Download this page")


def test_a_margin_leads_with_profit_and_conflicts_are_named(page, address):
    open_sample_audience(page, address)
    panel(page, "Goal and margin")
    page.get_by_role("spinbutton", name="Margin").fill("40")
    press(page, "Work out the profit")
    expect(page.get_by_text("Answer the question too")).to_be_visible()
    page.get_by_text("No, it is before").click()
    press(page, "Work out the profit")
    expect(page.get_by_test_id("headline")).to_contain_text("makes a")
    expect(page.locator(".live polyline.even")).to_have_count(1)
    panel(page, "Explain")
    expect(page.get_by_text("these rules are predicted to lose")).to_be_visible()
    panel(page, "Prices")
    page.get_by_role("spinbutton", name="a person for Free shipping").fill("50")
    press(page, "Plan at these prices")
    expect(page.get_by_test_id("offer-mix")).to_contain_text("Free shipping0 ·")

    for field, amount, message in (("a person for", "-50", "below 0"), ("price of", "2", "no one")):
        price = page.get_by_role("spinbutton", name=f"{field} 10% off")
        for text, n_messages in ((amount, 1), ("", 0)):
            price.fill(text)
            press(page, "Plan at these prices")
            expect(page.get_by_test_id("stAlert").filter(has_text=message)).to_have_count(
                n_messages
            )

    panel(page, "Rules")
    select(page, "Rule", "At least this many people")
    type_in(page, page.get_by_role("spinbutton", name="Amount"), 20_000)
    press(page, "Add the rule")
    expect(page.get_by_text("No plan can keep this rule: 'count ≥ 20000'")).to_be_visible()
    press(page, "Remove")
    expect(page.get_by_test_id("budget-slider")).to_be_visible()
    panel(page, "Goal and margin")
    margin = page.get_by_role("spinbutton", name="Margin")
    expect(margin).to_have_value("40")
    margin.fill("")
    press(page, "Work out the profit")
    expect(page.get_by_test_id("profit")).to_be_hidden()


def test_results_come_back_and_train_the_next_run(page, address, workspace, tmp_path):
    shadowprice.train(SAMPLES[SAMPLE_EXPERIMENT], **SHOP, epochs=1, out=workspace / "runs" / "may")
    page.goto(address)
    panel(page, "Close the loop")
    page.get_by_role("spinbutton", name="Share to randomise").fill("10")
    press(page, "Set the slice")
    expect(page.get_by_text("1,000 people get an offer at random")).to_be_visible()
    text = downloaded_text(page, "Download the list")
    (tmp_path / "sent.csv").write_text(text)
    sent = pd.read_csv(io.StringIO(text))
    bought = sent.index % 4 == 0
    seen = sent[["customer_id"]].assign(
        revenue=4 * bought * sent["expected_revenue"], cost=4 * bought * sent["expected_cost"]
    )
    seen.to_csv(tmp_path / "seen.csv", index=False)
    for name, place in (("sent.csv", -2), ("seen.csv", -1)):
        upload(page, tmp_path / name, place)
    expect(page.get_by_test_id("stTable")).to_contain_text(f"{seen['revenue'].sum():,.0f}")
    press(page, "Train again on these results")
    expect(page.get_by_text("'may round 2' is trained")).to_be_visible()
    expect(page.get_by_text("At the same spend, it")).to_be_visible()
    page.goto(address)
    expect(page.get_by_role("combobox", name="Run")).to_have_value("may")
    go(page, "Train")
    press(page, "Replace the earlier run")
    page.goto(address)
    expect(page.get_by_role("combobox", name="Run")).to_have_value("may round 2")
