from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from tests.pages.actions import download, panel, press, type_in
from tests.planning.test_doses import PRICES, ROLES, drawn


def test_a_plan_is_made_between_the_tested_amounts_and_kept(page, tmp_path):
    shadowprice.train(drawn(), **ROLES, dose=True, arm_cost=PRICES, out=tmp_path / "runs" / "depth")
    with serving(tmp_path) as address:
        page.goto(address)
        type_in(page, page.get_by_test_id("budget-input"), 2_000)
        panel(page, "Amounts")
        expect(page.get_by_role("combobox", name="Segments by")).to_have_value("x")
        expect(page.get_by_test_id("stVegaLiteChart").locator(".mark-line path")).to_have_count(5)
        for typed in ("7.5, 40", "7.5, 15"):
            page.get_by_role("textbox", name="Amounts to choose from").fill(typed)
            press(page, "Plan with these amounts")
            expect(page.get_by_text("says nothing of '40'")).to_have_count(int("40" in typed))
        page.reload()
        expect(page.get_by_text("gave '7.5' to fewer than 20")).to_be_visible()
        assert set(download(page)["treatment"].astype(float)) == {0, 7.5, 15}
