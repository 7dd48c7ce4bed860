import shutil

import pytest
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import chromium, serving
from tests.lists.shop import ROLES, customers, with_outcomes

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that fails its test on any script error, crash notice or outside request."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 900}), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
    page = context.new_page()
    yield page
    faults += page.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert faults == []


@pytest.fixture
def colleague(browser):
    """Another person's browser."""
    page = browser.new_page(viewport={"width": 1366, "height": 900})
    page.set_default_timeout(60_000)
    yield page
    page.close()


@pytest.fixture(scope="package")
def voucher_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voucher") / "spring"
    shadowprice.train(with_outcomes(customers(2_000, 100)), **ROLES, out=folder)
    return folder


@pytest.fixture(scope="package")
def workspace(tmp_path_factory, shop_run):
    folder = tmp_path_factory.mktemp("workspace")
    shutil.copytree(shop_run, folder / "runs" / "shop")
    return folder


@pytest.fixture(scope="package")
def address(workspace):
    with serving(workspace) as address:
        yield address
