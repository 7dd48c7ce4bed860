import pytest
from playwright.sync_api import expect

from benchmarks.hillstrom import BUDGET_PER_CUSTOMER, PRICES, split, visits_over_untargeted
from tests.helpers import toy
from tests.pages.actions import download, go, select, settle, type_in, upload


def set_prices(page, prices):
    for field, price in prices.items():
        type_in(page, page.get_by_role("spinbutton", name=field), price)


def train_and_open(page, name):
    go(page, "Train")
    page.get_by_label("Run name").fill(name)
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    expect(page.get_by_text(f"'{name}' is trained")).to_be_visible()
    settle(page)
    expect(page.get_by_text("rows a second").first).to_contain_text("CPU")
    page.get_by_role("button", name="Open run").first.click()
    expect(page.get_by_test_id("budget-slider")).to_be_visible()


def test_hillstrom_from_upload_to_list(page, address, hillstrom, tmp_path):
    seen, unseen = split(hillstrom, 1)
    seen.to_csv(tmp_path / "seen.csv", index=False)
    unseen.to_csv(tmp_path / "unseen.csv", index=False)
    page.goto(f"{address}/data")
    upload(page, tmp_path / "seen.csv")
    select(page, "Outcome column", "visit")
    set_prices(page, {"Price of Mens": 0.1, "Price of Womens": 0.06})
    expect(page.get_by_text("'spend' is left out")).to_be_visible()
    train_and_open(page, "Hillstrom")

    upload(page, tmp_path / "unseen.csv")
    budget = round(BUDGET_PER_CUSTOMER * len(unseen), 2)
    type_in(page, page.get_by_test_id("budget-input"), budget)
    expect(page.get_by_test_id("spend")).to_have_text("533")
    chosen = download(page)["treatment"]
    assert chosen.map(PRICES).sum() == pytest.approx(0.99 * budget, abs=0.01 * budget)
    assert visits_over_untargeted(unseen, chosen.to_numpy()) >= 1.3


def test_choices_persist_and_a_corrected_file_is_read_again(page, address, tmp_path):
    table = toy(60_000).astype({"sales": object})
    table.loc[31_234, "sales"] = "oops"
    table.to_csv(tmp_path / "big.csv", index=False)
    page.goto(f"{address}/data")
    upload(page, tmp_path / "big.csv")
    select(page, "Outcome column", "sales")
    set_prices(page, {"Price of small": 2, "Price of big": 5})
    expect(
        page.get_by_text("big.csv: column 'sales' is not a number in 1 row, data row 31235")
    ).to_be_visible()
    go(page, "Train")
    expect(page.get_by_text("not complete yet")).to_be_visible()

    go(page, "Data")
    expect(page.get_by_role("spinbutton", name="Price of big")).to_have_value("5")
    toy(60_000).to_csv(tmp_path / "big.csv", index=False)
    upload(page, tmp_path / "big.csv")
    expect(page.get_by_text("Ready to train: 60,000 experiment rows")).to_be_visible()


def test_markup_in_labels_stays_text(page, address, tmp_path):
    labels = {"small": "<img src=x> **bold**", "big": "=SUM(1) $5 or $6 :smile:"}
    table = toy().replace({"offer": labels}).rename(columns={"sales": "revenue ![a](b)"})
    table.to_csv(tmp_path / "marked.csv", index=False)
    page.goto(f"{address}/data")
    upload(page, tmp_path / "marked.csv")
    set_prices(page, {"bold": 2, "SUM": 5})
    assert "Price of <img src=x> **bold**" in page.get_by_test_id("stMain").inner_text()
    train_and_open(page, "Marked")
    for label in labels.values():
        expect(page.get_by_test_id("offer-mix")).to_contain_text(label)
    expect(page.get_by_test_id("stAlert").first).to_contain_text("raises revenue ![a](b) by")
    assert page.get_by_test_id("stMain").locator("img").count() == 0
    assert f"'{labels['big']}" in set(download(page)["treatment"])


def test_training_can_be_cancelled(page, address, workspace):
    page.goto(f"{address}/train")
    type_in(page, page.get_by_label("Run name"), "Unwanted")
    page.reload()
    expect(page.get_by_label("Run name")).to_have_value("Unwanted")
    page.get_by_role("button", name="Start training").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("was cancelled")).to_be_visible()
    assert not (workspace / "runs" / "Unwanted").exists()


def test_a_column_that_cannot_be_guessed_is_asked_for(page, address, tmp_path):
    toy().rename(columns={"sales": "y"}).replace({"offer": {"none": "A"}}).to_csv(
        tmp_path / "bare.csv", index=False
    )
    page.goto(f"{address}/data")
    upload(page, tmp_path / "bare.csv")
    expect(page.get_by_text("Choose the offer column, the control and the outcome")).to_be_visible()
    for label in ("Control", "Outcome column"):
        expect(page.get_by_role("combobox", name=label)).to_have_value("")
    select(page, "Control", "A")
    select(page, "Outcome column", "y")
    expect(page.get_by_text("Give each offer's price")).to_be_visible()
