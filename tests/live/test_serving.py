"""Real servers on loopback, with a real PostgreSQL."""

import shutil
import threading
import time

import httpx
import pandas as pd
import pytest

from benchmarks import traffic
from benchmarks.serving import put_load, serving
from shadowprice.data.io.ledger import Ledger
from shadowprice.data.io.reading import read_table
from shadowprice.live.decider import changing
from tests.live.conftest import visitors, visits

KEEN = {"x": 2}


def client_of(port, **settings):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", **settings)


@pytest.fixture
def policy(folder, tmp_path):
    return shutil.copy(folder / "sliced.policy", tmp_path / "shop.policy")


@pytest.fixture(scope="module")
def client(sliced, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "shop.policy"
    traffic.changed(sliced, explore=0).save(path)
    with serving(path) as (_, port), client_of(port) as client:
        client.ledger = path.with_suffix(".ledger")
        yield client


def test_an_id_is_answered_alike_and_charged_once(client):
    before = client.get("/status").json()
    first = client.post("/decide", json={"id": 7, "features": KEEN}).json()
    again = client.post("/decide", json=[{"id": "7", "features": {"x": -2}}] * 2).json()
    assert again == [first | {"id": "7"}] * 2
    assert client.post("/outcome", json={"id": 7, "revenue": 3, "cost": 0}).is_success
    after = client.get("/status").json()
    assert after["spent"] - before["spent"] == first["expected_cost"] > 0
    assert after["decisions"] == before["decisions"] + 1
    assert f"shadowprice_spent {after['spent']}" in client.get("/metrics").text
    assert {"/decide", "/outcome"} < {*client.get("/openapi.json").json()["paths"]}


@pytest.mark.parametrize(
    ("path", "sent", "code"),
    [
        ("/decide", {"content": "{"}, 400),
        ("/decide", {"content": "[" * 10**5}, 400),
        ("/decide", {"content": "x" * 2 * 10**6}, 413),
        ("/decide", {"json": [{"id": 1, "features": {}}] * 1_001}, 413),
        ("/decide", {"json": {"id": " ", "features": {}}}, 422),
        ("/decide", {"json": {"id": 1, "feature": {}}}, 422),
        (
            "/decide",
            {"json": [{"id": 1, "features": KEEN}, {"id": 2, "features": {"x": [1]}}]},
            422,
        ),
        ("/decide", {"json": {"id": 1, "features": KEEN}, "headers": {"Origin": "null"}}, 403),
        ("/outcome", {"json": {"id": "nobody", "revenue": 1}}, 404),
        ("/outcome", {"content": '{"id": 7, "cost": NaN}'}, 422),
    ],
)
def test_a_bad_request_changes_nothing(client, path, sent, code):
    before = client.get("/status").json()
    assert client.post(path, **sent).status_code == code
    assert client.get("/status").json() == before


def test_nobody_gets_an_offer_in_a_pause_or_without_the_ledger(client):
    ledger = Ledger(client.ledger)
    for is_paused in (True, False):
        with changing(ledger) as (account, _):
            account.is_paused = is_paused
        answer = client.post("/decide", json={"id": f"{is_paused}", "features": KEEN}).json()
        assert (answer["treatment"] == "none") == is_paused
    with changing(ledger):
        refused = client.post("/decide", json={"id": "late", "features": KEEN})
    assert (refused.status_code, refused.json()["treatment"]) == (503, "none")
    assert not ledger.find(["late"])
    assert client.get("/health").is_success


def test_other_addresses_need_a_token(policy, command, monkeypatch):
    assert "SHADOWPRICE_TOKEN" in command(f"serve {policy} --address 192.0.2.1")[2]
    monkeypatch.setenv("SHADOWPRICE_TOKEN", "a secret for the tests")
    with serving(policy) as (_, port), client_of(port) as client:
        tokens = "wrong", "a secret for the tests"
        answers = (client.get("/status", headers={"Authorization": f"Bearer {x}"}) for x in tokens)
        assert [x.status_code for x in answers] == [401, 200]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_kill_under_load_loses_and_changes_nothing(policy, postgres, tmp_path, is_shared):
    """More come than were expected, so the budget runs out."""
    place, everyone = postgres if is_shared else tmp_path / "ledger.db", visits(visitors(6_000, 4))
    with (
        serving(policy, "--ledger", place) as (server, first),
        serving(policy, "--ledger", place) as (_, second),
    ):
        ledger = Ledger(place)

        def kill():
            while not ledger.find([str(everyone[1_000]["id"])]):
                time.sleep(0.005)
            server.kill()

        threading.Thread(target=kill).start()
        before = put_load([first, second] if is_shared else [first], everyone)
        after = put_load([second], everyone[::-1])
        status = httpx.get(f"http://127.0.0.1:{second}/status").json()
    latest = {answer["id"]: answer for answer in after.answers}
    assert len(before.answers) > 900 and server.poll()
    assert [x for x in before.answers if x != latest[x["id"]]] == []
    assert status["decisions"] == len(latest) == 6_000
    assert 5_990 < status["spent"] == sum(x["expected_cost"] for x in after.answers) <= 6_000
    with pytest.raises(ValueError, match="6,000 decisions lack an outcome"):
        read_table(place)


def test_a_new_policy_takes_over_under_load(policy, sliced):
    def replace():
        policy.write_bytes(b"half written")
        time.sleep(0.4)
        traffic.changed(sliced, budget=3_000).save(policy)

    with serving(policy) as (_, port):
        threading.Thread(target=replace).start()
        load = put_load([port], visits(visitors(2_000)), rate=1_000)
        status = httpx.get(f"http://127.0.0.1:{port}/status").json()
    assert (len(load.answers), status["budget"]) == (2_000, 3_000)
    assert status["spent"] == pd.DataFrame(load.answers)["expected_cost"].sum()
