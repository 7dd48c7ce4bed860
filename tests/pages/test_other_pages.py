import pytest
from playwright.sync_api import expect

import shadowprice
from benchmarks.browser import serving
from shadowprice.bidding.simulator import simulate_auctions
from shadowprice.conversion.simulator import simulate_impressions
from shadowprice.offline_eval.simulator import RANKERS, Ranker, simulate_requests
from tests.pages.actions import go, select, settle, type_in, upload


def make_small_runs(runs):
    """One of each kind, so that no page trains its sample."""
    impressions = simulate_impressions(30_000).table
    shadowprice.cvr(
        impressions,
        click="click",
        conversion="conversion",
        own=["current_model"],
        out=runs / "rates",
    )
    names = {"request": "request_id", "policy": "policy", "logged": "live", "reward": "click"}
    shadowprice.ope(simulate_requests(60_000).table, **names, out=runs / "rankers")
    shadowprice.bid_simulate(users=100, passes=20, methods=["msbcb-fresh"], out=runs / "market")
    shadowprice.bid_train(simulate_auctions(1_000), user="user_id", out=runs / "auctions")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    space = tmp_path_factory.mktemp("others")
    make_small_runs(space / "runs")
    with serving(space) as address:
        yield address


def test_conversion_audits_own_rates_and_trains_on_hillstrom(page, address, real_data):
    page.goto(f"{address}/conversion")
    expect(page.get_by_test_id("stAlert").first).to_contain_text("rates are calibrated")
    select(page, "Audit", "current_model")
    expect(page.get_by_test_id("stAlert").nth(1)).to_contain_text("where match_score is")
    upload(page, real_data / "hillstrom" / "hillstrom.csv")
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_test_id("stAlert").first).to_contain_text("6.15% measured")


def test_an_evaluation_is_started_and_reviewed(page, address, tmp_path):
    table = simulate_requests(5_000, 1, RANKERS | {"new": Ranker(new=2.2)}).table
    table.drop(columns="propensity").to_csv(tmp_path / "replayed.csv", index=False)
    page.goto(f"{address}/overlap")
    expect(page.get_by_test_id("stAlert").first).to_contain_text("Ship 'better fit'")
    upload(page, tmp_path / "replayed.csv")
    page.get_by_role("button", name="Start evaluating").click()
    expect(page.get_by_test_id("stAlert").first).to_contain_text("Run an A/B test first")
    select(page, "Candidate", "new")
    expect(page.get_by_text("Where cold starts come from")).to_be_visible()
    type_in(page, page.get_by_role("spinbutton", name="Requests a day"), 12_300)
    go(page, "Review")
    expect(page.get_by_text("1 ready to ship, 1 to test first")).to_be_visible()
    expect(page.get_by_text("At 12,300 requests a day")).to_be_visible()


def test_no_bidding_budget_buys_nothing(page, address):
    page.goto(f"{address}/bidding")
    type_in(page, page.get_by_test_id("budget-input"), 0)
    expect(page.get_by_test_id("extra-revenue")).to_have_text("0")
    type_in(page, page.get_by_test_id("budget-input"), -50)
    expect(page.get_by_text("A budget cannot be below 0")).to_be_visible()
    type_in(page, page.get_by_test_id("budget-input"), 900)


def test_the_bidding_budget_moves_the_threshold(page, address):
    page.goto(f"{address}/bidding")
    expect(page.get_by_text("spend ends at")).to_be_visible()
    for source, users, budgets in (
        ("A simulated market", "100", (400, 1_500)),
        ("An auction log", "1,000", (2_000, 20_000)),
    ):
        page.get_by_text(source, exact=True).click()
        settle(page)
        expect(page.get_by_test_id("headline")).to_contain_text(f"for {users} users")
        seen = []
        for budget in budgets:
            type_in(page, page.get_by_test_id("budget-input"), budget)
            shown = (page.get_by_test_id(x).inner_text() for x in ("shadow-price", "extra-revenue"))
            seen.append([float(text.replace(",", "")) for text in shown])
        assert seen[0][0] > seen[1][0]
        assert seen[0][1] < seen[1][1]
        expect(page.get_by_test_id("stPlotlyChart").last).to_contain_text("Myopic bid")
