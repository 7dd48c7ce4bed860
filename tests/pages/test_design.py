"""The Data page shows the design, and asks with buttons."""

import numpy as np
from playwright.sync_api import expect

from benchmarks.designs import draw_experiment
from tests.pages.actions import select, settle, upload


def test_a_question_is_answered_with_a_button(page, address, tmp_path):
    table = draw_experiment("waves", 1, 2_000, False).files[0][
        ["age", "send_date", "offer", "revenue"]
    ]
    table["calls"] = np.random.default_rng(0).poisson(1 + (table["offer"] == "voucher"))
    table.rename(columns={"revenue": "refunds"}).to_csv(tmp_path / "waves.csv", index=False)
    page.goto(f"{address}/data")
    upload(page, tmp_path / "waves.csv")
    select(page, "Outcome column", "refunds")
    select(page, "Cost is", "Unknown: the budget counts people")
    page.get_by_role("button", name="Lower is better: offers").click()
    expect(page.get_by_text("'calls' predicts which offer people got")).to_be_visible()
    expect(page.get_by_text("send_date = 2026-03-09")).to_be_visible()
    page.get_by_role("button", name="It was recorded after the offer").click()
    settle(page)
    expect(page.get_by_text("Ready to train: 2,000 experiment rows")).to_be_visible()
    expect(
        page.get_by_text("You said that these were recorded after the offer: 'calls'")
    ).to_be_visible()
    expect(page.get_by_text("in each of 2 strata")).to_be_visible()
