import re

import pytest
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from shadowprice.jobs.queue import start_job
from shadowprice.options.training import TrainOptions
from shadowprice.runs.workspace import Workspace
from tests.helpers import TOY, TOY_PRICES, toy
from tests.pages.actions import go, select, settle
from tests.uplift.test_bridge import trained


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A workspace with a run on a misleading log, and a run with no log."""
    folder = tmp_path_factory.mktemp("inspected")
    (folder / "files").mkdir()
    rct, obs = folder / "files" / "rct.csv", folder / "files" / "obs.csv"
    toy().to_csv(rct, index=False)
    toy(2_000, seed=1, gain=lambda x: 2 - 3 * x).to_csv(obs, index=False)
    shadowprice.train(rct, **TOY, arm_cost=TOY_PRICES, out=folder / "runs" / "alone")
    options = {"method": "bi-dfcl-ppl", "epochs": 5, "out": folder / "runs" / "fused"}
    shadowprice.train(rct, obs, **TOY, arm_cost=TOY_PRICES, **options)
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with serving(folder) as address:
        yield address


def test_gates_are_shown_linked_and_side_by_side(page, address):
    page.goto(f"{address}/gates")
    expect(page.get_by_text("CG residual")).to_be_visible()
    expect(page.get_by_text("Cost gates")).to_have_count(0)
    chart = page.get_by_test_id("stVegaLiteChart").first
    dots = chart.locator(".mark-symbol.role-mark path")
    expect(dots).to_have_count(3_000)
    chart.locator("path[aria-label*='segment: Bonn']").first.click()
    expect(dots).to_have_count(2 * int((toy().city == "Bonn").sum()))
    select(page, "Side by side with", "alone")
    expect(page.get_by_text("has no Bridge")).to_be_visible()


def test_one_click_finds_that_a_fixed_gate_does_better(page, address):
    page.goto(f"{address}/gates")
    page.get_by_role("button", name="Test fixed gates").click()
    expect(page.get_by_text("These gates are harmful")).to_be_visible(timeout=120_000)
    page.goto(f"{address}/compare")
    expect(page.get_by_role("heading", name="New comparison")).to_be_visible()
    assert "Fixed gates" not in page.get_by_role("combobox", name="Comparison").input_value()


def test_gates_update_while_a_job_trains(page, address, folder):
    tables = {"rct": folder / "files/rct.csv", "obs": folder / "files/obs.csv"}
    options = TrainOptions(**tables, **TOY, arm_cost=TOY_PRICES, epochs=400)
    job = start_job(Workspace(folder), "training", "long", options)
    try:
        page.goto(f"{address}/gates")
        steps = page.get_by_text("So far, after")
        expect(steps).not_to_have_text(steps.inner_text())
    finally:
        job.cancel()


def test_a_watched_run_stays_on_gates_and_leaves_the_plan_alone(page, address, folder):
    page.goto(address)
    expect(page.get_by_text("from the run 'fused'")).to_be_visible()
    tables = {"rct": folder / "files/rct.csv", "obs": folder / "files/obs.csv"}
    options = TrainOptions(**tables, **TOY, arm_cost=TOY_PRICES, epochs=5, gate=0.5)
    start_job(Workspace(folder), "training", "theirs", options)
    page.get_by_role("link", name="Gates").click()
    expect(page.get_by_text("'theirs' had every gate fixed")).to_be_visible()
    go(page, "Budget")
    expect(page.get_by_text("from the run 'fused'")).to_be_visible()


def test_a_comparison_is_started_from_the_page(page, address):
    page.goto(f"{address}/compare")
    methods = page.get_by_test_id("stMultiSelect")
    methods.get_by_role("button", name="Clear all").click()
    settle(page)
    methods.get_by_role("combobox").fill("lgbm-t")
    page.get_by_role("option", name="lgbm-t", exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_role("spinbutton", name="Seeds").fill("1")
    page.get_by_role("textbox", name="Comparison name").fill("Trees")
    page.get_by_role("button", name="Start comparing").click()
    expect(page.get_by_text("Measured on experiment.csv")).to_be_visible(timeout=180_000)
    expect(page.get_by_test_id("stPlotlyChart").last).to_contain_text("lgbm-t")


def test_gates_say_for_whom_the_log_misleads(page, address, folder):
    trained("number").save(folder / "runs" / "misled")
    page.goto(f"{address}/gates")
    select(page, "Run", "misled")
    expect(page.get_by_text("The gates are healthy")).to_be_visible()
    expect(
        page.get_by_text(re.compile(r"misleads for \d+% of people: those with z >"))
    ).to_be_visible()
    expect(page.get_by_text("Against shut gates, the plan")).to_be_visible()
