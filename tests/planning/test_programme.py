"""Campaigns are planned together, send after send, against HiGHS and the simulator's truth."""

import datetime
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import shadowprice
from benchmarks import campaigns
from benchmarks.campaigns import NAMES, customers, write_programme
from shadowprice import InputError
from shadowprice.planning.programme import sending
from tests.helpers import is_near, said

PEOPLE = customers(2_000, 9)
OPT_OUT = 'rules = ["no offers where opted_out = yes"]'
START = datetime.date(2027, 1, 4)
PERIOD = f"period = {{ start = {START}, sends = 4, redemption_days = 10 }}"
TWO = ("", "")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaigns")
    campaigns.train_runs(folder, 3_000, 0, n_campaigns=3)
    return folder


@pytest.fixture
def file(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(runs, tmp_path, dirs_exist_ok=True)
    return lambda head, extras=TWO: write_programme(tmp_path / "plan.toml", head, extras)


def day(week):
    return START + datetime.timedelta(7 * week)


@pytest.mark.parametrize("most", [1, 2])
def test_the_plan_is_as_good_as_highs_and_keeps_every_limit(file, runs, most):
    head = f"budget = 3000\nmax_offers_per_person = {most}\ncap = {{ offers = 2, days = 14 }}"
    past = pd.DataFrame({"id": [*range(600), *range(300), *range(2_000)], "campaign": "other"})
    past["date"] = [day(-1)] * 600 + [START - datetime.timedelta(13)] * 300 + [day(-2)] * 2_000
    path = file(head, (OPT_OUT, "floor = 900", "budget = 400"))
    found = shadowprice.programme(path, PEOPLE, history=past, date=START)
    listed, ids = found.table, PEOPLE["id"]

    room = np.minimum(most, 2 - (ids < 600) - 1 * (ids < 300))
    worth = campaigns.predicted_worth(runs, PEOPLE, 3)
    worth[PEOPLE["opted_out"], 0] = -np.inf
    best = campaigns.highs_bound(worth, 3_000, room, {1: (900, 3_000), 2: (0, 400)})
    assert campaigns.worth_of(listed, PEOPLE, worth) == pytest.approx(best, rel=0.001)
    assert (ids.map(listed["id"].value_counts()).fillna(0) <= room).all()
    spends = listed.groupby("campaign")["expected_cost"].sum()
    assert spends.sum() <= 3_000 and spends["upsell"] >= 900 and spends["loyalty"] <= 400
    truths = pd.Series(campaigns.true_gains(PEOPLE, listed)).groupby(listed["campaign"]).sum()
    assert all(is_near(x.extra_revenue, truths[name]) for name, x in found.campaigns.items())
    assert ("assumed to work as it would alone" in said(found.notices)) == (most > 1)


def test_one_campaign_is_a_plan_of_its_own(file, runs, result):
    PEOPLE.to_csv("people.csv", index=False)
    found = result(f"programme {file('budget = 900', ('',))} people.csv --out list.csv")
    alone = shadowprice.allocate(runs / NAMES[0], PEOPLE, 900)
    own = found["campaigns"]["winback"]
    assert own["extra_revenue"] == pytest.approx(vars(alone.extra_revenue), rel=0.05)
    assert found["shadow_price"] == pytest.approx(3 * alone.shadow_price, rel=0.01)
    assert [*pd.read_csv("list.csv")] == [
        "id",
        "campaign",
        "treatment",
        "expected_revenue",
        "expected_cost",
    ]


def test_a_period_follows_realised_costs_and_keeps_its_cap(file, tmp_path):
    path = file(f"budget = 4000\n{PERIOD}\ncap = {{ offers = 1, days = 14 }}")
    sent, out = pd.DataFrame(), tmp_path / "list.csv"
    for week in range(4):
        # The latest send's offers are still to be redeemed.
        known = sent.assign(cost=sent["cost"].where(sent["week"] < week - 1, 0)) if week else ()
        found = shadowprice.programme(path, PEOPLE, date=day(week), history=known, out=out)
        sent = pd.concat(
            [sent, found.table.assign(week=week, cost=1.4 * found.table["expected_cost"])]
        )
    assert 0.97 <= sent["cost"].sum() / 4_000 <= 1
    assert sent.sort_values("week").groupby("id")["week"].diff().min() == 2
    assert "cost" in {alert.kind for alert in found.alerts}
    assert shadowprice.programme(path, PEOPLE, date=day(4), out=out).status == "outside-the-period"


def test_a_send_is_made_once_however_often_it_is_run(file, tmp_path):
    path = file(f"budget = 4000\n{PERIOD}")

    def send(place, **options):
        date = START + datetime.timedelta(place)
        return shadowprice.programme(
            path, PEOPLE, date=date, out=tmp_path / f"{place}.csv", **options
        )

    assert send(5, preview=True).status == "planned"
    with ThreadPoolExecutor(2) as pool:
        both = [*pool.map(send, (0, 1))]
    assert sorted(x.status for x in both) == ["already-sent", "sent"]
    [first] = tmp_path.glob("[01].csv")
    assert send(2, again=True).status == "already-sent"
    assert (tmp_path / "2.csv").read_bytes() == first.read_bytes()
    assert send(7).period.allowance == pytest.approx(pd.read_csv(first)["expected_cost"].sum())


def test_a_send_that_was_killed_is_finished_as_planned(file, tmp_path, monkeypatch):
    path, out = file(f"budget = 4000\n{PERIOD}"), tmp_path / "list.csv"
    planned = shadowprice.programme(path, PEOPLE, date=START).table

    def killed(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sending, "write_table", killed)
        shadowprice.programme(path, PEOPLE, date=START, out=out)
    assert not out.exists()
    assert shadowprice.programme(path, PEOPLE[:900], date=START, out=out).status == "sent"
    assert pd.read_csv(out)["id"].equals(planned["id"])
    barred = planned[["id"]][::2]
    shadowprice.programme(path, PEOPLE, date=START, out=out, again=True, suppress=barred)
    assert [*pd.read_csv(out)["id"]] == [*planned["id"][1::2]]


def test_a_list_that_is_refused_is_not_recorded(file):
    path, out = file(f"budget = 4000\n{PERIOD}"), "sqlite:///crm.db#list"
    shadowprice.programme(path, PEOPLE, date=START, out=out)
    with pytest.raises(InputError, match="exists"):
        shadowprice.programme(path, PEOPLE, date=day(1), out=out)
    assert len([*path.with_suffix(".sends").glob("*.json")]) == 1


def test_people_and_costs_are_recognised_as_other_systems_export_them(file):
    path = file(f"budget = 4000\nholdout = 0.2\ncap = {{ offers = 1, days = 28 }}\n{PERIOD}")
    padded = PEOPLE.assign(id=PEOPLE["id"].map("{:06}".format))
    first = shadowprice.programme(path, padded, date=START, out="list.csv").table
    costs = first.assign(id=first["id"].astype(int), date=f"{START}T08:00:00+10:00", spend=1)

    def second(people=PEOPLE, history=costs):
        return shadowprice.programme(path, people, date=day(2), history=history)

    found = second()
    assert (found.period.spent, found.period.allowance) == (len(first), 0)
    assert not found.table["id"].isin(costs["id"]).any()
    assert "has no column 'cost'" in said(second(history=costs.drop(columns="spend")).notices)
    assert "Nobody in this audience" in said(second(PEOPLE.assign(id=PEOPLE["id"] + 9_000)).notices)
    with pytest.raises(InputError, match="is negative"):
        second(history=costs.assign(spend=-1))
    with pytest.raises(InputError, match="Earlier sends knew people by 'id'"):
        second(PEOPLE.rename(columns={"id": "customer_id"}), ())


@pytest.mark.parametrize("strength", [1, 0])
def test_the_holdout_measures_the_programme_and_says_when_to_retrain(file, command, strength):
    people, rng = customers(6_000, 9), np.random.default_rng(0)
    path, seen, truth = file(f"budget = 16000\nholdout = 0.2\n{PERIOD}"), [], 0
    for week in range(2):
        listed = shadowprice.programme(path, people, date=day(week), out="list.csv").table
        listed["gain"] = strength * campaigns.true_gains(people, listed)
        gains = listed.pivot(index="id", columns="campaign", values="gain").reindex(people["id"])
        noise = people[["x0"]].to_numpy() + rng.normal(10, 2, gains.shape)
        seen.append(
            (gains.fillna(0) + noise).add_suffix("_sales").reset_index().assign(date=day(week))
        )
        truth += gains["winback"].sum()
    pd.concat(seen).to_csv("outcomes.csv", index=False)
    found = shadowprice.programme(path, people, date=day(2), outcomes="outcomes.csv")
    assert is_near(found.effects["winback_sales"], truth)
    held_out = pd.read_parquet(path.with_suffix(".sends") / f"{START} holdout.parquet")
    assert len(held_out) and not held_out["id"].isin([*listed["id"], *found.table["id"]]).any()
    people.to_csv("people.csv", index=False)
    line = f"programme {path} people.csv --date {day(2)} --outcomes outcomes.csv --out list.csv"
    code, out, _ = command(f"{line} --fail-on-alert")
    assert (code, "Retrain 'winback'" in out) == ((0, False) if strength else (3, True))


def test_drifted_features_and_suppression_reach_every_campaign(file):
    people = PEOPLE.assign(x1=PEOPLE["x1"] + 1)
    found = shadowprice.programme(file("budget = 3000"), people, suppress=people[["id"]][:1_500])
    assert not found.table["id"].isin(people["id"][:1_500]).any()
    assert [(x.kind, x.campaign) for x in found.alerts] == [("drift", x) for x in NAMES[:2]]


@pytest.mark.parametrize(
    ("head", "extras", "message"),
    [
        ("budgte = 5", TWO, "'budget' is needed|no option 'budgte'"),
        ("budget = 5", ("valeu = 1",), "campaign 1: There is no option 'valeu'"),
        ("budget = ", TWO, "line 1"),
        (
            "budget = 100",
            ("floor = 80", "floor = 80"),
            "'the budget', 'the floor of winback', 'the",
        ),
        ("budget = 100\nmax_offers_per_person = 0", TWO, "'max_offers_per_person' is 0"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(file, head, extras, message):
    with pytest.raises(InputError, match=message):
        shadowprice.programme(file(head, extras), PEOPLE)
