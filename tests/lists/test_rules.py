"""Rules fail closed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowprice
from shadowprice import InputError
from tests.lists.shop import customers, offered, said, with_ids


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(102)
    return with_ids(customers()).assign(
        store=rng.integers(100, 105, 600),
        sex=rng.choice(["F", "M"], 600),
        age=rng.integers(18, 70, 600),
        country=rng.choice(["Trinidad and Tobago", "Chile"], 600),
        joined=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 600), "D"),
        opted_out="no",
        status=rng.choice(["active", "opted out", "opted_out"], 600),
        abgemeldet=rng.choice(["ja", "nein"], 600),
        consent=rng.choice(["yes", "no", ""], 600),
    )


@pytest.mark.parametrize(
    ("condition", "query"),
    [
        ("sex = F and age > 30", "sex == 'F' and age > 30"),
        ("store = 101|102 AND age ≤ 40 and sex <> m", "101 <= store <= 102 & age < 41 & sex < 'M'"),
        ("country = Trinidad and Tobago and age > 30", "country != 'Chile' and age > 30"),
        ("country == 'Trinidad and Tobago' and consent is blank", "country > 'D' & consent == ''"),
        ("joined < 2024-02-01 and region = NA", "joined < '2024-02-01' and region == 'NA'"),
    ],
)
def test_conditions_join_with_and(run, people, condition, query):
    free = offered(shadowprice.allocate(run, people, 600))
    plan = shadowprice.allocate(run, people, 600, rules=f"no offers where {condition}")
    assert offered(plan).equals(free & ~people.eval(query))


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("store = 101,102", "Part several with |"),
        ("store = 101 102", "plain numbers"),
        ("income > 1,500", "no mark for thousands"),
        ("income < 1.000", "no mark for thousands"),
        ("store = 999", "never holds '999'"),
        ("store != 999", "never holds '999'"),
        ("abgemeldet = yes", "never holds 'yes'"),
        ("sex = F or age > 30", "give two rules"),
        ("joined < 01/02/2024", "2024-12-31"),
    ],
)
def test_what_is_not_certain_is_refused(run, people, condition, message):
    with pytest.raises(InputError, match=message.replace("|", r"\|")):
        shadowprice.allocate(run, people, 100, rules=f"no offers where {condition}")


@pytest.mark.parametrize(
    ("condition", "remark"),
    [
        ("opted_out = yes", "is about nobody"),
        ("status = opted out", "whose 'status' is 'opted_out'"),
        ("age > 200", "is about nobody"),
        ("consent = no", "people whose 'consent' is 'blank'"),
    ],
)
def test_an_exclusion_that_misses_people_says_so(run, people, condition, remark):
    plan = shadowprice.allocate(run, people, 100, rules=f"no offers where {condition}")
    assert remark in said(plan.notices)


def test_ids_are_exact(run):
    people = with_ids(customers().sort_values("x", ascending=False, ignore_index=True))
    people.loc[:1, "customer_id"] = ["aB7", "Ab7"]
    listed = pd.DataFrame({"customer_id": ["aB7"]})
    for terms in ({"rules": "no offers where customer_id = aB7"}, {"suppress": listed}):
        assert offered(shadowprice.allocate(run, people, 100, **terms))[:2].tolist() == [
            False,
            True,
        ]


def test_a_share_is_of_the_people_that_the_rule_is_about(run):
    people = customers().assign(sex=lambda x: np.where(x["x"] < -0.3, "F", "M"))
    rules = ["share of voucher >= 30% where sex = F", "share <= 0.25 where sex = M"]
    found = offered(shadowprice.allocate(run, people, 150, rules=rules[0])).groupby(people["sex"])
    assert found.sum()["F"] == np.ceil(0.3 * found.size()["F"])
    found = offered(shadowprice.allocate(run, people, 600, rules=rules)).groupby(people["sex"])
    assert found.sum()["M"] == found.size()["M"] // 4
    for rule in ("share >= 30", "count <= 30%", "share <= 130%"):
        with pytest.raises(InputError, match="share"):
            shadowprice.allocate(run, people, 150, rules=rule)


@pytest.mark.parametrize(
    "text", ["customer_id\n{}", "{}", "Opt-outs\n\nID;why\n{};asked"], ids=["same", "bare", "other"]
)
def test_a_suppression_file_bars_its_people(run, people, tmp_path, text):
    keenest = people.nlargest(50, "x")
    ids = [*keenest["customer_id"][:-1], keenest["customer_id"].iloc[-1].lower(), "gone"]
    file = tmp_path / "stop.csv"
    file.write_text(text.format((";asked\n" if ";" in text else "\n").join(ids)))
    plan = shadowprice.allocate(run, people, 300, suppress=file, explore=0.5)
    assert (offered(plan).sum(), offered(plan)[keenest.index].sum()) == (300, 0)
    assert "bars 49 of these people" in said(plan.notices)


@pytest.mark.parametrize(
    "text",
    [
        "customer_id,why\nC1,x\nC2,x\nC3,x\nguest,",
        "customer_id\nC1\nC2\nC3\nguest # phoned",
        "customer_id\nC1\nC2\nC3\nM0@x.org",
        "customer_id,email\nC1,\nC2,\nC3,\n,m0@x.org",
    ],
)
def test_a_person_who_is_named_in_another_way_is_barred(run, tmp_path, text):
    people = customers(6).assign(
        x=1, customer_id=["guest", *(f"C{n}" for n in range(1, 6))], email="m{}@x.org"
    )
    people["email"] = [x.format(n) for n, x in enumerate(people["email"])]
    (tmp_path / "stop.csv").write_text(text)
    plan = shadowprice.allocate(run, people, 6, suppress=tmp_path / "stop.csv")
    assert offered(plan).tolist() == [False] * 4 + [True] * 2
    assert "also bars 1 rows" in said(plan.notices)


@pytest.mark.parametrize("yes", ["1", "Y", "true"])
def test_a_stray_value_hides_no_spelling_of_yes(run, yes):
    people = customers(6).assign(x=1, out=["1", "Yes", "TRUE", "0", "n", "pending"])
    plan = shadowprice.allocate(run, people, 6, rules=f"no offers where out = {yes}")
    assert offered(plan).tolist() == [False] * 3 + [True] * 3
    assert "whose 'out' is 'pending'" in said(plan.notices)


def test_a_scenario_never_drops_its_suppression(run, people, tmp_path):
    files = [tmp_path / "a.json", tmp_path / "b.json"]
    stop = people.nlargest(50, "x")[["customer_id"]]
    plans = [shadowprice.allocate(run, people, x, suppress=stop) for x in (100, 200)]
    for plan, file in zip(plans, files, strict=True):
        shadowprice.save_scenario(plan, file)
    with pytest.raises(InputError, match="--suppress"):
        shadowprice.compare_scenarios(run, people, files)
    again = shadowprice.compare_scenarios(run, people, files, suppress=stop)
    assert again.plans["a"].extra_revenue == plans[0].extra_revenue
    nobody = shadowprice.allocate(run, people, 100, suppress=pd.DataFrame({"id": ["Z1"]}))
    assert "bars nobody" in said(nobody.notices)


CONDITIONS = {
    "out = yes": "out",
    "out != no": "out",
    "store = 1|3": "store in (1, 3)",
    "store >= 2": "store >= 2",
    "x > 0.5": "x > 0.5",
    "store != 2": "store != 2",
}
IDS = {
    "text": lambda n: f"{'aA'[n % 2]}{n // 2}",
    "zeros": lambda n: f"{n:04d}",
    "long": lambda n: 10**17 + n,
    "formula": lambda n: f"+49 {n}",
}


@settings(max_examples=20)
@given(
    seed=st.integers(0, 999),
    n_people=st.integers(8, 120),
    kind=st.sampled_from([*IDS]),
    bans=st.lists(st.lists(st.sampled_from([*CONDITIONS]), min_size=1, max_size=2), max_size=3),
    explore=st.sampled_from([0, 0.3]),
)
def test_nobody_barred_gets_an_offer_and_everyone_is_listed_once(
    run, seed, n_people, kind, bans, explore
):
    rng = np.random.default_rng(seed)
    people = customers(n_people, seed).assign(customer_id=[*map(IDS[kind], range(n_people))])
    rows = people.iloc[
        rng.permutation(np.r_[:n_people, rng.integers(n_people, size=n_people // 2)])
    ]
    rows = rows.reset_index(drop=True)
    rows = rows.assign(out=rng.random(len(rows)) < 0.2, store=rng.permutation(len(rows)) % 4)
    stop = people[["customer_id"]].sample(2, random_state=seed)
    rules = [f"no offers where {' and '.join(ban)}" for ban in bans]
    plan = shadowprice.allocate(run, rows, n_people, rules=rules, suppress=stop, explore=explore)

    barred = set(stop["customer_id"])
    for ban in bans:
        barred |= set(rows.query(" and ".join(map(CONDITIONS.get, ban)))["customer_id"])
    assert plan.table["customer_id"].equals(rows["customer_id"].drop_duplicates())
    funded = set(plan.table["customer_id"][offered(plan)])
    assert not funded & barred
    keen = set(people.query("x > 0")["customer_id"])
    assert explore or keen - barred <= funded
