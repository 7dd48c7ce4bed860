"""The dashboard's start, its page changes, and many browsers at once."""

import shutil
import statistics
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, Page

from benchmarks.browser import chromium, serving
from benchmarks.speed.files import Files
from tests.pages.actions import go, panel, press, select

N_BROWSERS = 20
TITLES = ("Budget", "Data", "Train", "Compare", "Gates", "Conversion", "Overlap", "Bidding")
TITLES += ("Review", "Workspace")
# Times a move of the slider: the handler, and the layout that it causes.
_DRAG = """slider => Array.from({length: 300}, (_, step) => {
    const started = performance.now();
    slider.value = +slider.min + (slider.max - slider.min) * step / 300;
    slider.dispatchEvent(new Event("input", {bubbles: true}));
    document.body.getBoundingClientRect();
    return performance.now() - started;
})"""
# Seconds from a click until the page has its title and its script has ended.
_UNTIL_DRAWN = """(link, title) => new Promise(done => {
    const started = performance.now(), app = document.querySelector("[data-testid=stApp]");
    const isDrawn = () => app.dataset.testScriptState === "notRunning"
        && document.querySelector("h1")?.textContent.trim() === title;
    const look = () => isDrawn() ? done((performance.now() - started) / 1000) : setTimeout(look, 5);
    link.click();
    look();
})"""
# While `window.onReply` is set, the server's messages go to it, and the page draws none of them.
_TAP = """window.WebSocket = class extends WebSocket {
    constructor(...given) {
        super(...given);
        this.addEventListener("message", event => {
            if (!window.onReply) return;
            event.stopImmediatePropagation();
            window.onReply(new TextDecoder().decode(event.data));
        });
    }
}"""
# Releases the slider at these moments, and notes the seconds until each exact plan is there.
_RELEASES = """(slider, [moments, isDrawn]) => { window.replies = (async () => {
    const meaning = document.querySelector("[data-testid=shadow-price-meaning]"), seconds = [];
    const drawn = done => {
        const look = () => meaning.textContent.includes("measures") && done();
        new MutationObserver(look).observe(meaning, {childList: true});
        look();
    };
    const received = done => window.onReply = text => text.includes("marginal_return") && done();
    for (const moment of moments) {
        await new Promise(done => setTimeout(done, moment - Date.now()));
        slider.value = +slider.min + (slider.max - slider.min) * (0.1 + 0.7 * Math.random());
        const started = performance.now();
        for (const kind of ["input", "change"]) slider.dispatchEvent(new Event(kind));
        await new Promise(isDrawn ? drawn : received);
        seconds.push((performance.now() - started) / 1000);
    }
    return seconds;
})() }"""


def server_at(address: str) -> psutil.Process:
    flag = f"--port={address.rpartition(':')[2]}"
    return next(x for x in psutil.Process().children() if flag in x.cmdline())


def starts(browser: Browser) -> None:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(4):
            page = browser.new_page()
            started = time.perf_counter()
            with serving(Path(folder)) as address:
                page.goto(address)
                page.get_by_test_id("budget-slider").wait_for(timeout=180_000)
                seconds.append(f"{time.perf_counter() - started:.1f}")
            page.close()
    print(f"slider on screen, at the first start and three more: {', '.join(seconds)} s")


def on_the_audience(browser: Browser, address: str) -> Page:
    page = browser.new_page()
    page.set_default_timeout(180_000)
    page.add_init_script(_TAP)
    page.goto(address)
    select(page, "Run", "spring")
    select(page, "Audience", "my people.csv")
    return page


def changes(page: Page) -> None:
    go(page, "Data")
    for label, choice in (
        ("Experiment", "my rct.csv"),
        ("Control", "offer 0"),
        ("Historical", "my obs.csv"),
    ):
        select(page, label, choice)
    seconds: dict[str, list[float]] = {title: [] for title in TITLES}
    for title in TITLES * 4:
        link = page.get_by_test_id("stSidebarNav").get_by_role("link", name=title)
        seconds[title].append(link.evaluate(_UNTIL_DRAWN, title))
        page.wait_for_timeout(1_000)
    medians = (f"{title} {statistics.median(x[1:]):.2f}" for title, x in seconds.items())
    print(f"a warm page change, in seconds: {', '.join(medians)}", flush=True)


def crowd(browser: Browser, address: str, server: psutil.Process) -> None:
    """Each browser releases its slider at a random moment of every few seconds, or all at once.

    Here the browsers take the server's own cores, so the replies are also timed without drawing.
    """
    pages = [on_the_audience(browser, address)]
    rng = np.random.default_rng(0)
    alone = server.memory_info().rss
    pages += [on_the_audience(browser, address) for _ in range(N_BROWSERS - 1)]
    for is_drawn, spread in product((True, False), (3_000, 0)):
        name = f"{'apart' if spread else 'at once'}, until {'drawn' if is_drawn else 'received'}"
        first = 1_000 * time.time() + 3_000
        for page in pages:
            moments = first + (spread or 5_000) * np.arange(8) + spread * rng.random(8)
            page.get_by_test_id("budget-slider").evaluate(_RELEASES, [moments.tolist(), is_drawn])
        seconds = np.concatenate([page.evaluate("window.replies") for page in pages])
        middle, high = np.quantile(seconds, [0.5, 0.95])
        print(f"{N_BROWSERS} browsers, {name}: median {middle:.2f} s, 95th percentile {high:.2f} s")
    print(f"the server: {alone / 1e9:.2f} GB for one, {server.memory_info().rss / 1e9:.2f} for all")


def slider(files: Files) -> None:
    """One analyst, before and after they give the outcome a value."""
    files.make("people.csv")
    with chromium() as browser, serving(files.workspace()) as address:
        page = on_the_audience(browser, address)
        for view in ("outcome", "profit"):
            if view == "profit":
                panel(page, "Goal and margin")
                page.get_by_role("spinbutton", name="Value of one unit").fill("1")
                press(page, "Work out the profit")
            track = page.get_by_test_id("budget-slider")
            times = track.evaluate(_DRAG)
            print(f"{view}, a drag update: {np.median(times):.1f} ms, at most {max(times):.1f}")
            for is_drawn in (True, False):
                moments = 1_000 * time.time() + 1_500 * np.arange(1, 16)
                track.evaluate(_RELEASES, [moments.tolist(), is_drawn])
                middle, high = np.quantile(page.evaluate("window.replies"), [0.5, 0.95])
                until = "drawn" if is_drawn else "received"
                print(f"a release, until {until}: {middle:.3f} s, 95th percentile {high:.3f}")
            page.reload()
            page.get_by_test_id("headline").wait_for()


def main(files: Files) -> None:
    """On the runs that the commands made at this size, where they did."""
    files.make("rct.csv", "obs.csv", "people.csv")
    workspace = files.workspace()
    for run in files.made("").glob("*"):
        shutil.copytree(run, workspace / "runs" / f"{files.size} {run.name}").touch()
    with chromium() as browser:
        starts(browser)
        with serving(workspace) as address:
            page = on_the_audience(browser, address)
            changes(page)
            page.close()
            crowd(browser, address, server_at(address))
