"""A plan is published on Budget, served, and paused on Live."""

import shutil

import httpx
from playwright.sync_api import expect

from benchmarks import serving as decisions
from benchmarks.browser import serving
from tests.lists.shop import customers
from tests.pages.actions import go, never_give, panel, press, type_in, upload


def test_from_a_plan_to_a_pause(page, voucher_run, tmp_path):
    shutil.copytree(voucher_run, tmp_path / "runs" / "spring")
    people = customers(1_000, 1).assign(opted_out=lambda x: x.index % 2 == 0)
    people.to_csv(tmp_path / "people.csv", index=False)
    with serving(tmp_path) as address:
        page.goto(address)
        upload(page, tmp_path / "people.csv")
        type_in(page, page.get_by_test_id("budget-input"), 600)
        never_give(page, "opted_out", "True")
        panel(page, "Go live")
        page.get_by_role("textbox", name="Policy name").fill("Spring")
        press(page, "Publish it")
        expect(page.get_by_text("is on the Live page")).to_be_visible()
        go(page, "Live")
        expect(page.get_by_text("waits for your engineers")).to_be_visible()
        with decisions.serving(tmp_path / "policies" / "Spring.policy") as (_, port):
            visits = [{"id": id, "features": x} for id, x in enumerate(people.to_dict("records"))]

            def spend(part):
                answers = httpx.post(f"http://127.0.0.1:{port}/decide", json=part).json()
                return [answer["expected_cost"] for answer in answers]

            costs = spend(visits[:500])
            assert sum(costs) > 200 and not any(costs[::2])
            page.reload()
            expect(page.get_by_text(f"has spent {sum(costs):.0f} of 600")).to_be_visible()
            press(page, "Pause")
            expect(page.get_by_text("is paused")).to_be_visible()
            assert not any(spend(visits[500:]))
