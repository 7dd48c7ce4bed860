"""The tutorial's pictures, from a checkout: python -m docs.take_screenshots"""

import tempfile
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.browser import chromium, serving
from tests.pages.actions import go, panel, press, save_as, settle

IMAGES = Path(__file__).with_name("images")


def take(page: Page, name: str) -> None:
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    page.mouse.move(0, 0)
    page.wait_for_timeout(2_000)
    page.screenshot(path=IMAGES / f"{name}.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page = browser.new_page(viewport={"width": 1_440, "height": 1_000})
        page.set_default_timeout(120_000)
        with serving(Path(folder)) as address:
            page.goto(address)
            page.get_by_test_id("budget-slider").wait_for()
            settle(page)
            panel(page, "Goal and margin")
            page.get_by_role("spinbutton", name="Margin").fill("40")
            page.get_by_text("No, it is before").click()
            page.get_by_role("textbox", name="Currency").fill("$")
            press(page, "Work out the profit")
            take(page, "budget")
            save_as(page, "Spring")
            for title in ("Review", "Data"):
                go(page, title)
                page.get_by_role("button", name="Cancel").wait_for(state="detached")
                take(page, title.lower())


if __name__ == "__main__":
    main()
