import shutil
import zipfile

from playwright.sync_api import expect

from benchmarks.browser import serving
from tests.helpers import toy
from tests.jobs.test_queue import start, worker_of
from tests.pages.actions import download, go, settle, upload
from tests.runs.test_stored import PEOPLE, STORED


def test_a_run_is_exported_imported_used_and_deleted(page, tmp_path):
    space = tmp_path / "space"
    shutil.copytree(STORED / "uplift", space / "runs" / "spring")
    with serving(space) as address:
        page.goto(f"{address}/workspace")
        page.get_by_role("button", name="Export").click()
        expect(page.get_by_text("It holds no customer rows")).to_be_visible()
        with page.expect_download() as started:
            page.get_by_role("button", name="Download the run").click()
        started.value.save_as(exported := tmp_path / started.value.suggested_filename)
        assert "evidence.parquet" not in zipfile.ZipFile(exported).namelist()
        page.keyboard.press("Escape")
        page.locator("input[type=file]").set_input_files(exported)
        expect(page.get_by_text("2 runs")).to_be_visible()
        settle(page)
        page.get_by_role("button", name="Delete").nth(1).click()
        page.get_by_role("button", name="Delete it").click()
        expect(page.get_by_text("1 run,")).to_be_visible()
        assert [x.name for x in (space / "runs").iterdir()] == ["spring 1"]

        go(page, "Budget")
        expect(page.get_by_text("Choose or upload an audience")).to_be_visible()
        upload(page, PEOPLE)
        expect(page.get_by_text("there is no interval or verdict")).to_be_visible()
        assert len(download(page)) == 40
        go(page, "Gates")
        expect(page.get_by_text("it shows no gates")).to_be_visible()


def test_training_outlives_a_restart_and_a_dead_job_can_be_resumed(page, tmp_path):
    _, job = start(tmp_path, 20_000)
    try:
        for _ in range(2):
            with serving(tmp_path, leaves_jobs=True) as address:
                page.goto(f"{address}/train")
                expect(page.get_by_text("job: Teacher")).to_be_visible()
                page.goto("about:blank")
        with serving(tmp_path) as address:
            worker_of(job).kill()
            page.goto(f"{address}/train")
            expect(page.get_by_text("'job' is dead")).to_be_visible()
            page.get_by_role("button", name="Resume").click()
            expect(page.get_by_text("job: Teacher")).to_be_visible()
            expect(page.get_by_text("'job' is dead")).to_have_count(0)
    finally:
        job.cancel()


def test_a_refresh_in_mid_upload_stores_nothing_and_spoils_nothing(
    page, address, workspace, tmp_path
):
    toy(200_000).to_csv(file := tmp_path / "halfway.csv", index=False)
    page.goto(f"{address}/data")
    settle(page)
    network = page.context.new_cdp_session(page)
    usual = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.emulateNetworkConditions", usual | {"uploadThroughput": 200_000})
    with page.expect_request(lambda request: "upload_file" in request.url):
        page.locator("input[type=file]").first.set_input_files(file)
    page.wait_for_timeout(500)
    page.reload()
    network.send("Network.emulateNetworkConditions", usual)
    expect(page.get_by_text("Ready to train")).to_be_visible()
    assert not [x for x in workspace.glob("files/*") if "halfway" in x.name or x.name[0] == "."]
    upload(page, file)
    assert (workspace / "files" / "halfway.csv").read_bytes() == file.read_bytes()
