import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, serving

expect.set_options(timeout=25_000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that fails its test on any script error, crash notice or outside request."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 900}), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    yield page
    faults += page.get_by_test_id("stException").all_inner_texts()
    page.close()
    assert faults == []


@pytest.fixture(scope="package")
def workspace(tmp_path_factory, shop_run):
    folder = tmp_path_factory.mktemp("workspace")
    shutil.copytree(shop_run, folder / "runs" / "shop")
    return folder


@pytest.fixture(scope="package")
def address(workspace):
    with serving(workspace) as address:
        yield address
