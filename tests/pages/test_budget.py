import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from tests.pages.actions import download, go, select, settle, type_in

ROOT = Path(__file__).parents[2]


def open_sample_audience(page, address):
    page.goto(address)
    select(page, "Run", "shop")
    select(page, "Audience", "Sample audience (simulated)")
    expect(page.get_by_test_id("headline")).to_contain_text("10,000 people")


def test_an_empty_workspace_trains_the_sample(page, tmp_path):
    with serving(tmp_path) as address:
        page.goto(f"{address}/budget")
        expect(page.get_by_text("rows a second")).to_be_visible()
        expect(page.get_by_test_id("budget-slider")).to_be_visible(timeout=120_000)
        expect(page.get_by_text("Targeting helps")).to_be_visible()
        assert download(page)["customer_id"][0] == "C20000000"


def test_everything_follows_the_drag_before_release(page, address):
    open_sample_audience(page, address)
    box = page.get_by_test_id("budget-slider").bounding_box()

    def drag_to(share):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        names = ("shadow-price", "spend", "extra-revenue", "extra-revenue-interval", "offer-mix")
        markers = [marker.get_attribute("cx") for marker in page.locator(".live .marker").all()]
        return [page.get_by_test_id(name).inner_text() for name in names] + markers

    drag_to(0.3)
    page.mouse.down()
    low, high = drag_to(0.1), drag_to(0.8)
    assert len(low) == 7
    assert all(before != after for before, after in zip(low, high, strict=True))
    assert float(low[0]) > float(high[0])
    expect(page.get_by_test_id("shadow-price-meaning")).not_to_contain_text("measures")
    page.mouse.up()
    expect(page.get_by_test_id("shadow-price-meaning")).to_contain_text("measures")
    assert float(page.get_by_test_id("shadow-price").inner_text()) == pytest.approx(
        float(high[0]), rel=0.02
    )


def test_a_typed_budget_gives_the_engines_plan_and_survives_a_page_change(page, address, shop_run):
    open_sample_audience(page, address)
    type_in(page, page.get_by_test_id("budget-input"), -5)
    expect(page.get_by_text("below the cheapest possible plan")).to_be_visible()
    expect(page.get_by_role("button", name="Download the list")).to_have_count(0)

    type_in(page, page.get_by_test_id("budget-input"), 4321)
    go(page, "Train")
    go(page, "Budget")
    expected = shadowprice.allocate(shop_run, ROOT / "data_samples" / "audience.csv", 4_321)
    expect(page.get_by_test_id("shadow-price")).to_have_text(f"{expected.shadow_price:#.3g}")
    assert download(page)["treatment"].tolist() == expected.table["treatment"].tolist()


@pytest.mark.parametrize(
    "script", [ROOT / "pages/data.py", ROOT / "pages/review.py"], ids=["data", "review"]
)
def test_a_deep_link_on_a_cold_server_passes_through_the_app(page, tmp_path, shop_run, script):
    shutil.copytree(shop_run, tmp_path / "runs" / "shop")
    with serving(tmp_path, ROOT / "app.py") as address:
        page.goto(f"{address}/{script.stem}")
        expect(page.get_by_role("heading", name=script.stem.title(), exact=True)).to_be_visible()
        settle(page)
        assert page.title() == "Shadowprice"
        links = page.get_by_test_id("stSidebarNav").inner_text().split()
        assert "Budget" in links
        assert "app" not in links


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="reads Linux's table of sockets")
@pytest.mark.parametrize(
    "script", [None, ROOT / "app.py"], ids=["shadowprice app", "streamlit run"]
)
def test_it_listens_on_loopback_only(tmp_path, script):
    with serving(tmp_path, script) as address:
        port = f":{int(address.rpartition(':')[2]):04X}"
        rows = [
            line.split()
            for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()
        ]
        assert [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"] == [
            f"0100007F{port}"
        ]
