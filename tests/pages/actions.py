"""What a user does on a page."""

from pathlib import Path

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
    page.locator("input[type=file]").first.wait_for(state="attached")
    settle(page)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)  # Inputs appear in any order.
    page.locator("input[type=file]").nth(index).set_input_files(path)
    expect(page.locator(f"input[role=combobox][value='{path.name}']")).to_be_visible()
    settle(page)


def download(page, name="Download the list"):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return pd.read_csv(started.value.path(), dtype=str)


def downloaded_text(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return Path(started.value.path()).read_text(encoding="utf-8")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def add(page, label, option):
    pick(page, label, option)
    page.keyboard.press("Escape")
    settle(page)


def panel(page, name):
    """It stays open if it is."""
    pill = page.get_by_test_id("stButtonGroup").get_by_role("radio", name=name, exact=True)
    if not pill.is_checked():
        pill.click()
        settle(page)


def save_as(page, name):
    panel(page, "Scenarios")
    type_in(page, page.get_by_role("textbox", name="Scenario name"), name)
    press(page, "Save this plan")
    expect(page.get_by_role("link", name=name, exact=True)).to_be_visible()


def never_give(page, column, value):
    panel(page, "Rules")
    select(page, "Rule", "Never give")
    select(page, "Only where", column)
    add(page, "Values", value)
    press(page, "Add the rule")


def sign_in(page, address, email):
    page.goto(address)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_placeholder("sub").fill(email)
    page.get_by_role("button", name="Authorize").click()


def expand(page, title):
    """A list of options closes if it is opened while its expander still moves."""
    page.get_by_text(title).click()
    settle(page)
    page.wait_for_function(
        "() => ![...document.querySelectorAll('details')].some(x => x.getAnimations().length)"
    )
