"""Every page meets WCAG AA by axe-core, and fits, at each width and in both themes."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import chromium, serving
from pages.state.store import SAMPLE_AUDIENCE, SAMPLE_EXPERIMENT, SAMPLE_LOG, SAMPLES
from tests.helpers import SHOP
from tests.pages.actions import panel, settle
from tests.pages.test_other_pages import make_small_runs

WIDTHS = 1_440, 1_024, 390
WCAG_AA = {
    "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
    "resultTypes": ["violations"],
}
LINKS = "design data train adopt programme evaluate compare gates conversion overlap bidding review"
LINKS += " live workspace"
PANELS = "Goal and margin", "Rules", "Prices", "Scenarios", "Explain", "Close the loop", "Go live"
# What is drawn beyond the page's edge, or has to be scrolled sideways.
OVERFLOWING = """() => [...document.querySelectorAll("[data-testid=stMain] *")].filter(node => {
    const { right, width } = node.getBoundingClientRect();
    if (width < 2 || !node.checkVisibility({ visibilityProperty: true })) return false;
    if (node.closest("[data-testid=stDataFrame], svg *")) return false;
    const scrolls = /auto|scroll/.test(getComputedStyle(node).overflowX);
    return right > innerWidth + 1 || (scrolls && node.scrollWidth > node.clientWidth + 1);
}).map(node => node.outerHTML.slice(0, 150)).slice(0, 3)"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    space = tmp_path_factory.mktemp("everything")
    make_small_runs(space / "runs")
    tables = SAMPLES[SAMPLE_EXPERIMENT], SAMPLES[SAMPLE_LOG]
    run = shadowprice.train(*tables, **SHOP, out=space / "runs" / "shop")
    for name, budget in (("Small", 3_000), ("Large", 30_000)):
        plan = shadowprice.allocate(run, SAMPLES[SAMPLE_AUDIENCE], budget, value=0.4)
        shadowprice.save_scenario(plan, space / "scenarios" / f"{name}.json")
    out = space / "comparisons" / "Trees"
    shadowprice.compare(tables[0], **SHOP, methods=["lgbm-t", "lgbm-s"], seeds=1, out=out)
    with serving(space) as address:
        yield address


@pytest.fixture(scope="module", params=["light", "dark"])
def page(request):
    with chromium() as browser:
        yield browser.new_page(color_scheme=request.param, reduced_motion="reduce")


def faults_of(page):
    page.wait_for_function("() => Boolean(window.shell)")  # A new browser loads it last.
    faults = []
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_timeout(600)
        for found in Axe().run(page, options=WCAG_AA).response["violations"]:
            faults += [(width, found["id"], node["html"][:200]) for node in found["nodes"][:3]]
        faults += [(width, "overflow", html) for html in page.evaluate(OVERFLOWING)]
        assert "\\" not in page.locator("body").aria_snapshot().replace('\\"', "")
    page.set_viewport_size({"width": WIDTHS[0], "height": 900})
    return faults


@pytest.mark.parametrize("link", LINKS.split())
def test_each_page(page, address, link):
    page.goto(f"{address}/{link}")
    page.get_by_role("heading", name=link.title(), exact=True).wait_for()
    settle(page)
    assert faults_of(page) == []


def test_the_budget_page_with_each_panel(page, address):
    page.goto(f"{address}/?scenario=Small")
    page.get_by_test_id("headline").wait_for()
    faults = []
    for name in PANELS:
        panel(page, name)
        faults += [(name, *fault) for fault in faults_of(page)]
    assert faults == []


def test_a_popover_takes_the_focus_and_a_phone_gets_its_screen_back(page, address):
    page.goto(f"{address}/?scenario=Small")
    page.get_by_role("button", name="More", exact=True).press("Enter")
    expect(page.get_by_role("button", name="The report")).to_be_focused()
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    assert page.get_by_test_id("budget-slider").bounding_box()["width"] > 300
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_test_id("stExpandSidebarButton")).to_be_visible()
    page.set_viewport_size({"width": WIDTHS[0], "height": 900})
