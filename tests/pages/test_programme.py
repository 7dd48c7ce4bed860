"""The Programme page, and the warehouse's connections."""

import pandas as pd
from playwright.sync_api import expect

from benchmarks import campaigns
from benchmarks.browser import serving
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.writing import write_table
from tests.pages.actions import add, download, expand, go, press, select, type_in


def test_the_sample_is_split_downloaded_and_sent_to_review(page, tmp_path):
    with serving(tmp_path) as address:
        page.goto(f"{address}/programme")
        type_in(page, page.get_by_test_id("budget-input"), 3_000)
        expect(page.get_by_text("Planning together is predicted to earn")).to_be_visible()
        listed = download(page)
        assert listed["customer_id"].is_unique
        assert 2_000 < listed["expected_cost"].astype(float).sum() <= 3_000
        page.get_by_role("textbox", name="Plan name").fill("Week 1")
        press(page, "Send to Review")
        expect(page.get_by_text("is on the Review page")).to_be_visible()
        go(page, "Review")
        expect(page.get_by_role("heading", name="Week 1 (simulated sample)")).to_be_visible()
        expect(page.get_by_text("A budget of 3,000")).to_be_visible()


def test_from_the_warehouse_and_back(page, tmp_path, monkeypatch):
    crm, people = f"sqlite:///{tmp_path}/crm.db", campaigns.customers(1_000, 5)
    write_table(people, f"{crm}#customers")
    for kind in ("SOURCE", "DESTINATION"):
        monkeypatch.setenv(f"SHADOWPRICE_{kind}_SHOP", crm)
    campaigns.train_runs(tmp_path / "runs", 1_500, 0, n_campaigns=2)
    (tmp_path / "programmes").mkdir()
    (tmp_path / "programmes" / "Unfinished.toml").write_text("budget = 5")
    with serving(tmp_path) as address:
        page.goto(f"{address}/workspace")
        select(page, "Connection", "Shop")
        select(page, "Table", "customers")
        press(page, "Copy it here")
        go(page, "Programme")
        expand(page, "New programme")
        for name in campaigns.NAMES[:2]:
            add(page, "Campaigns", name)
            expect(page.get_by_role("spinbutton", name=f"Floor of {name}")).to_be_visible()
        page.get_by_role("textbox", name="Rules of winback").fill("no offers where opted_out = yes")
        page.get_by_role("spinbutton", name="Total budget").fill("500")
        page.get_by_role("textbox", name="Programme name").fill("Ours")
        press(page, "Create it")
        select(page, "Audience", "customers.parquet")
        page.get_by_role("textbox", name="Table").fill("list")
        press(page, "Write it")
        expect(page.get_by_text("rows are written")).to_be_visible()
    listed = pd.merge(read_table(f"{crm}#list").cells.to_pandas(), people, on="id")
    assert listed["expected_cost"].sum() == 500
    assert not listed.query("campaign == 'winback'")["opted_out"].any()
