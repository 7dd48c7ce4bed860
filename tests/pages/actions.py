"""What a user does on a page."""

import pandas as pd
from playwright.sync_api import expect


def settle(page):
    """Wait for the rerun that the last action caused."""
    page.wait_for_timeout(300)
    page.locator("[data-testid=stApp][data-test-script-state=notRunning]").wait_for()


def go(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
    page.get_by_role("heading", name=title, exact=True).wait_for()
    settle(page)


def pick(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option, exact=True).click()


def select(page, label, option):
    pick(page, label, option)
    settle(page)


def type_in(page, field, text):
    field.fill(str(text))
    field.press("Enter")
    settle(page)


def upload(page, path, index=0):
    page.locator("input[type=file]").nth(index).set_input_files(path)
    expect(page.locator(f"input[role=combobox][value='{path.name}']")).to_be_visible()
    settle(page)


def download(page, name="Download the list"):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return pd.read_csv(started.value.path(), dtype=str)
