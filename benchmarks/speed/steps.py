"""Each feature on its page. What comes before the `yield` is not timed."""

import shutil
from collections.abc import Iterator

from playwright.sync_api import Page, expect

import shadowprice
from benchmarks.campaigns import NAMES
from benchmarks.speed.files import SIZES, Files
from benchmarks.speed.peers import rules_of
from tests.pages.actions import expand, go, panel, pick, select, settle


def _open(page: Page, address: str, title: str) -> None:
    page.goto(f"{address}/{title.lower()}")
    page.get_by_role("heading", name=title, exact=True).wait_for()
    settle(page)


def _for_everyone(page: Page, files: Files) -> None:
    page.get_by_text(f"for {100_000 * SIZES[files.size]:,.0f} people").wait_for()


def _plan(page: Page, address: str, files: Files) -> None:
    _open(page, address, "Budget")
    select(page, "Audience", "my people.csv")
    _for_everyone(page, files)


def read(page: Page, address: str, files: Files) -> Iterator[None]:
    """With the checks and the encoding, which the page always runs."""
    _choose_data(page, address, has_log=False)
    yield
    select(page, "Historical log", "my obs.csv")


def _choose_data(page: Page, address: str, has_log: bool) -> None:
    _open(page, address, "Data")
    select(page, "Experiment", "my rct.csv")
    select(page, "Control", "offer 0")
    if has_log:
        select(page, "Historical log", "my obs.csv")


def train(page: Page, address: str, files: Files) -> Iterator[None]:
    _choose_data(page, address, has_log=True)
    go(page, "Train")
    yield
    page.get_by_role("button", name="Start training").click()
    page.get_by_text("is trained").wait_for()


def compare(page: Page, address: str, files: Files) -> Iterator[None]:
    _choose_data(page, address, has_log=False)
    go(page, "Compare")
    page.get_by_role("combobox", name="Methods").click()
    for _ in range(2):
        page.keyboard.press("Backspace")
        settle(page)
    page.keyboard.press("Escape")
    page.get_by_role("spinbutton", name="Seeds").fill("1")
    page.keyboard.press("Enter")
    settle(page)
    yield
    page.get_by_role("button", name="Start comparing").click()
    page.get_by_role("button", name="Cancel").wait_for(timeout=30_000)
    page.get_by_text("Measured on my rct").wait_for()


def allocate(page: Page, address: str, files: Files) -> Iterator[None]:
    _open(page, address, "Budget")
    yield
    pick(page, "Audience", "my people.csv")
    _for_everyone(page, files)
    _download(page, "Download the list")


def rules(page: Page, address: str, files: Files) -> Iterator[None]:
    plan = shadowprice.allocate(files.run, files["people.csv"], files.budget, rules=rules_of(files))
    shadowprice.save_scenario(plan, files.root / "workspace" / "scenarios" / "constrained.json")
    _open(page, address, "Budget")
    yield
    page.goto(f"{address}/?scenario=constrained")
    page.get_by_text("Rules: ").wait_for()


def report(page: Page, address: str, files: Files) -> Iterator[None]:
    """Of a plan that is already on the page."""
    _plan(page, address, files)
    page.get_by_role("button", name="More", exact=True).click()
    yield
    _download(page, "The report")


def design(page: Page, address: str, files: Files) -> Iterator[None]:
    _open(page, address, "Design")
    yield
    pick(page, "People", "my people.csv")
    page.get_by_text("From 'my people.csv'").wait_for()
    _download(page, "Download the list")


def adopt(page: Page, address: str, files: Files) -> Iterator[None]:
    _open(page, address, "Adopt")
    select(page, "Scores", "my scores.parquet")
    select(page, "Control", "offer 0")
    yield
    page.get_by_role("button", name="Adopt the scores").click()
    page.get_by_role("button", name="Open run").wait_for()


def evaluate(page: Page, address: str, files: Files) -> Iterator[None]:
    _open(page, address, "Evaluate")
    yield
    pick(page, "New experiment", "my later.csv")
    page.get_by_text("on 'my later.csv'").wait_for()


def policy(page: Page, address: str, files: Files) -> Iterator[None]:
    """Of a plan that is already on the page."""
    _plan(page, address, files)
    panel(page, "Go live")
    page.get_by_role("textbox", name="Policy name").fill("Spring")
    yield
    page.get_by_role("button", name="Publish it").click()
    page.get_by_text("is on the Live page").wait_for()


def programme(page: Page, address: str, files: Files) -> Iterator[None]:
    workspace = files.root / "workspace"
    for name in NAMES:
        shutil.copytree(files.programme.with_name(name), workspace / "runs" / name)
    (workspace / "programmes").mkdir()
    named = files.programme.read_text().replace('run = "', 'run = "../runs/')
    (workspace / "programmes" / "Four.toml").write_text(named)
    _open(page, address, "Programme")
    yield
    pick(page, "Audience", "my customers.parquet")
    _download(page, "Download the list")


def job(
    link: str, label: str, file: str, button: str, page: Page, address: str, files: Files
) -> Iterator[None]:
    _open(page, address, link.title())
    if link == "bidding":
        page.get_by_text("An auction log").click()
        settle(page)
    select(page, label, file)
    if link == "overlap":  # As the command does.
        expand(page, "More options")
        page.get_by_text("Controls", exact=True).click()
        settle(page)
    name = f"{file.partition('.')[0]} 1"
    expect(page.get_by_label("Run name")).to_have_value(name, timeout=60_000)
    yield
    page.get_by_role("button", name=button).click()
    page.locator(f"input[role=combobox][value='{name}']").wait_for()
    settle(page)


def _download(page: Page, button: str) -> None:
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    started.value.path()
