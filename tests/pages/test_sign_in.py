"""Sign-in against a real OpenID Connect provider on this machine."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.browser import free_port, serving
from tests.pages.actions import download, go, settle, sign_in, type_in

provider = pytest.importorskip("oidc_provider_mock")
ROOT = Path(__file__).parents[2]


def user(name, **claims):
    return provider.User(sub=name, claims={"email": name, "email_verified": True} | claims)


def serving_guarded(folder, provider_port, port=None, public=None):
    port = port or free_port()
    (folder / "sign-in.toml").write_text(f"""
        [auth]
        redirect_uri = "{public or f"http://127.0.0.1:{port}"}/oauth2callback"
        cookie_secret = "{"k" * 40}"
        client_id = "shadowprice"
        client_secret = "anything"
        server_metadata_url = "http://127.0.0.1:{provider_port}/.well-known/openid-configuration"
        [shadowprice]
        allowed = ["example.com"]
        read_only = ["cleo@example.com"]
    """)
    return serving(folder, port=port, options=[f"--sign-in={folder / 'sign-in.toml'}"])


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, shop_run):
    folder = tmp_path_factory.mktemp("guarded")
    shutil.copytree(shop_run, folder / "runs" / "secret plan")
    users = [*map(user, ("ann@example.com", "cleo@example.com", "eve@elsewhere.org"))]
    users.append(provider.User(sub="nameless"))
    with (
        provider.run_server_in_thread(user_claims=users) as oidc,
        serving_guarded(folder, oidc.server_port) as address,
    ):
        yield address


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
    ("name", "message"), [("dan@example.com", "has not verified"), ("nameless", "no e-mail")]
)
def test_a_doubtful_token_is_refused_with_its_remedy(guarded, visitor, name, message):
    sign_in(visitor, guarded, name)
    expect(visitor.get_by_text(message)).to_be_visible()
    assert shows_only_the_guard(visitor)


def test_a_refusal_and_an_outage_have_messages(guarded, visitor, tmp_path):
    visitor.goto(guarded)
    visitor.get_by_role("button", name="Sign in").click()
    visitor.get_by_role("button", name="Deny").click()
    expect(visitor.get_by_text("Your provider refused")).to_be_visible()
    with serving_guarded(tmp_path, free_port()) as address:
        visitor.goto(address)
        visitor.get_by_role("button", name="Sign in").click()
        expect(visitor.get_by_text("cannot be reached")).to_be_visible()


def test_sign_in_ends_at_my_link_and_sign_out_closes_every_tab(guarded, visitor):
    refused = []
    visitor.on("response", lambda x: x.status == 401 and refused.append(x.url))
    sign_in(visitor, f"{guarded}/workspace", "ann@example.com")
    expect(visitor.get_by_role("heading", name="Workspace")).to_be_visible()
    other = visitor.context.new_page()
    other.goto(guarded)
    expect(other.get_by_test_id("headline")).to_be_visible()
    assert refused == []
    other.get_by_role("button", name="Sign out").click()
    expect(visitor.get_by_role("button", name="Sign in")).to_be_visible()
    assert shows_only_the_guard(visitor)


def test_a_reader_can_look_and_change_nothing(guarded, visitor):
    sign_in(visitor, guarded, "cleo@example.com")
    type_in(visitor, visitor.get_by_test_id("budget-input"), 500)
    assert len(download(visitor)) == 12_000
    expect(visitor.locator("input[type=file]")).to_have_count(0)
    assert visitor.request.put(f"{guarded}/_stcore/upload_file/a/b", data=b"x").status == 403
    for title, button in (("Train", "Start training"), ("Workspace", "Delete")):
        go(visitor, title)
        expect(visitor.get_by_role("button", name=button).first).to_be_disabled()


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
