"""Sign-in against a real OpenID Connect provider on this machine."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import free_port, serving
from tests.pages.actions import settle

provider = pytest.importorskip("oidc_provider_mock")
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, shop_run):
    folder, port = tmp_path_factory.mktemp("guarded"), free_port()
    shutil.copytree(shop_run, folder / "runs" / "secret plan")
    with provider.run_server_in_thread() as oidc:
        (folder / "sign-in.toml").write_text(f"""
            [auth]
            redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
            cookie_secret = "{"k" * 40}"
            client_id = "shadowprice"
            client_secret = "anything"
            server_metadata_url = "http://127.0.0.1:{oidc.server_port}/.well-known/openid-configuration"
            [shadowprice]
            allowed = ["example.com"]
            trusted_issuers = ["http://127.0.0.1:{oidc.server_port}"]
        """)
        with serving(
            folder, port=port, options=[f"--sign-in={folder / 'sign-in.toml'}"]
        ) as address:
            yield address


def sign_in(page, address, email):
    page.goto(address)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_placeholder("sub").fill(email)
    page.get_by_role("button", name="Authorize").click()


def shows_only_the_guard(page):
    settle(page)
    text = page.locator("body").inner_text()
    return "secret plan" not in text and "Budget" not in text and "Upload" not in text


@pytest.fixture
def visitor(browser):
    """The provider's own page asks for a style sheet from elsewhere, which is not fetched."""
    context = browser.new_context()
    context.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
    yield context.new_page()
    context.close()


def test_no_deep_link_works_before_sign_in_from_a_cold_start_on(guarded, visitor):
    for link in ("workspace", "data", "budget", "?scenario=x", "nowhere"):
        visitor.goto(f"{guarded}/{link}")
        expect(visitor.get_by_role("button", name="Sign in")).to_be_visible()
        assert shows_only_the_guard(visitor)
    assert visitor.request.put(f"{guarded}/_stcore/upload_file/a/b", data=b"x").status == 401


def test_someone_who_is_not_listed_is_turned_away(guarded, visitor):
    sign_in(visitor, guarded, "eve@elsewhere.org")
    expect(visitor.get_by_text("may not use this dashboard")).to_be_visible()
    visitor.goto(f"{guarded}/workspace")
    expect(visitor.get_by_text("may not use this dashboard")).to_be_visible()
    assert shows_only_the_guard(visitor)


def test_a_colleague_gets_in_and_their_download_link_is_theirs_alone(guarded, visitor, browser):
    sign_in(visitor, guarded, "ann@example.com")
    visitor.locator("input[type=file]").set_input_files(ROOT / "data_samples" / "audience.csv")
    expect(visitor.get_by_test_id("headline")).to_contain_text("10,000 people")
    settle(visitor)
    with visitor.expect_download() as started:
        visitor.get_by_role("button", name="Download the list").click()
    link, stranger = started.value.url, browser.new_context()
    assert visitor.request.get(link).text().startswith("customer_id,treatment")
    assert stranger.request.get(link).status == 401
    assert stranger.request.get(link, headers={"Cookie": "_streamlit_user=made-up"}).status == 401
    cookies = visitor.context.cookies()
    visitor.get_by_role("button", name="Sign out").click()
    visitor.wait_for_url(lambda url: not url.startswith(guarded) or "logout" in url)
    stranger.add_cookies(cookies)
    assert stranger.request.get(link).status == 401
    stranger.close()


@pytest.mark.parametrize(
    "words",
    [
        ["shadowprice", "app", "--address=127.0.0.2"],
        ["streamlit", "run", ROOT / "app.py", "--server.address=127.0.0.2"],
        ["streamlit", "run", ROOT / "app.py", "--server.allowedHosts=behind.a.proxy"],
    ],
)
def test_it_will_not_start_for_others_without_sign_in(tmp_path, words):
    ended = subprocess.run(
        [sys.executable, "-m", *words], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 2
    assert "needs sign-in" in ended.stderr and "Traceback" not in ended.stderr


@pytest.mark.parametrize("text", ['[shadowprice]\nallowed = ["a.org]', "[auth]\n[shadowprise]"])
def test_a_slip_in_the_sign_in_settings_does_not_start_it_unguarded(tmp_path, text):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(text)
    line = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py"]
    ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 2 and "docs/deployment.md" in ended.stderr
