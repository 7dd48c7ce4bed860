"""Jobs start once, under the name and with the files that were chosen."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.browser import serving
from shadowprice.jobs.job import Job
from tests.helpers import toy
from tests.jobs.test_queue import start, wait_for, worker_of
from tests.pages.actions import go, press, select, settle, type_in, upload


@pytest.fixture(scope="module")
def space(tmp_path_factory, voucher_run):
    """A suspended job holds the queue, so that the others wait and take no time."""
    folder = tmp_path_factory.mktemp("starting")
    shutil.copytree(voucher_run, folder / "runs" / "spring")
    _, job = start(folder, 20_000, name="Sample blocker")
    wait_for(job, lambda status: status.state == "running")
    worker = worker_of(job)
    worker.suspend()
    yield folder
    worker.kill()


@pytest.fixture(scope="module")
def address(space):
    with serving(space) as address:
        yield address


def own_jobs(space):
    return [x for x in Job.all(space / "jobs") if not x.status().name.startswith("Sample")]


@pytest.mark.parametrize(
    ("link", "button"),
    [
        ("train", "Start training"),
        ("compare", "Start comparing"),
        ("conversion", "Start training"),
        ("overlap", "Start evaluating"),
        ("bidding", "Start simulating"),
        ("bidding", "Start training"),
    ],
)
def test_a_double_click_starts_one_job(page, address, space, link, button):
    page.goto(f"{address}/{link}")
    if (link, button) == ("bidding", "Start training"):
        page.get_by_text("An auction log").click()
    page.get_by_role("button", name=button).wait_for()
    settle(page)
    n_before = len(own_jobs(space))
    page.get_by_role("button", name=button).dblclick(delay=40)
    expect(page.get_by_test_id("stLayoutWrapper").get_by_text("Cancel").last).to_be_visible()
    settle(page)
    page.get_by_role("button", name=button).click()  # A slow hand's second click.
    page.wait_for_timeout(700)
    assert len(own_jobs(space)) == n_before + 1
    expect(page.get_by_test_id("stAlert").filter(has_text="in use")).to_have_count(0)


def test_another_typed_name_is_another_job_however_soon(page, address, space):
    page.goto(f"{address}/train")
    for name in ("first", "second"):
        type_in(page, page.get_by_label("Run name"), name)
        press(page, "Start training")
        expect(page.get_by_text(f"{name}: ")).to_be_visible()
    assert {"first", "second"} <= {x.status().name for x in own_jobs(space)}


def test_a_name_and_a_file_outlast_what_a_colleague_does(page, colleague, address, space, tmp_path):
    for person, n_rows in ((page, 1_500), (colleague, 900)):
        toy(n_rows).to_csv(tmp_path / "mine.csv", index=False)
        person.goto(f"{address}/data")
        upload(person, tmp_path / "mine.csv")
        select(person, "Cost is", "Unknown: the budget counts people")
        expect(person.get_by_text(f"{n_rows:,} experiment rows")).to_be_visible()
        go(person, "Train")
    page.get_by_label("Run name").press_sequentially("My ")
    press(colleague, "Start training")
    page.wait_for_timeout(1_000)
    page.get_by_label("Run name").fill("My own")
    press(page, "Start training")
    expect(page.get_by_text("My own: ")).to_be_visible()
    [job] = (x for x in own_jobs(space) if x.status().name == "My own")
    [file] = json.loads(job.request)["files"]
    assert toy(1_500).to_csv(index=False) == (space / file).read_text(encoding="utf-8")
