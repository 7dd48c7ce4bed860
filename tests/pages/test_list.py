import pandas as pd
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from tests.lists.shop import ROLES, customers, with_ids, with_outcomes
from tests.pages.actions import (
    add,
    download,
    panel,
    press,
    save_as,
    select,
    settle,
    type_in,
    upload,
)


def test_the_list_holds_the_right_people(page, tmp_path):
    shadowprice.train(with_outcomes(customers(2_000, 100)), **ROLES, out=tmp_path / "runs/a")
    people = with_ids(with_ids(customers(), "ref"), "token").assign(sex=["F", "M"] * 300)
    pd.concat([people, people[:5].assign(x=0)]).to_csv(tmp_path / "people.csv", index=False)
    stop = people.nlargest(30, "x")[["ref"]]
    stop.to_csv(tmp_path / "stop.csv", index=False)

    def check_the_list():
        listed = download(page)
        assert listed["ref"].tolist() == people["ref"].tolist()
        funded = people[listed["treatment"] == "voucher"]
        assert len(funded) == 100
        assert not funded["ref"].isin(stop["ref"]).any()
        assert funded.query("sex == 'F' and region == 'EU'").empty
        return listed

    with serving(tmp_path) as address:
        page.goto(address)
        expect(page.get_by_test_id("headline")).to_be_visible()
        upload(page, tmp_path / "people.csv")
        press(page, "'ref' does")
        press(page, "The first")
        type_in(page, page.get_by_test_id("budget-input"), 100)
        page.get_by_text("Upload a suppression file").click()
        page.locator("input[type=file]").nth(1).set_input_files(tmp_path / "stop.csv")
        expect(page.get_by_text("stop.csv bars 30 of these people")).to_be_visible()
        add(page, "Columns to keep", "sex")
        panel(page, "Rules")
        select(page, "Rule", "Never give")
        select(page, "Only where", "sex")
        add(page, "Values", "F")
        select(page, "And where", "region")
        page.get_by_role("combobox", name="Values").last.click()
        page.get_by_role("option", name="EU", exact=True).click()
        page.keyboard.press("Escape")
        settle(page)
        press(page, "Add the rule")
        expect(page.get_by_text("Rules: no offers where sex = F and region = EU")).to_be_visible()
        assert check_the_list()["sex"].tolist() == people["sex"].tolist()
        panel(page, "Explain")
        select(page, "Segments by", "sex")
        expect(page.get_by_role("columnheader", name="sex")).to_be_visible()

        save_as(page, "Week")
        page.goto(f"{address}/?scenario=Week")
        expect(page.get_by_text("stop.csv bars 30 of these people")).to_be_visible()
        settle(page)
        check_the_list()
        (tmp_path / "files" / "stop.csv").unlink()
        select(page, "Row that counts", "last")
        expect(page.get_by_text("'stop.csv' was deleted")).to_be_visible()
        expect(page.get_by_role("button", name="Download the list")).to_be_hidden()
