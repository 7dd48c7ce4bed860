"""A real Ray cluster of two workers, on this machine's loopback address."""

import signal
import threading
import time

import psutil
import pytest
import torch

import shadowprice
from shadowprice import InputError
from shadowprice.cluster.connection import connect
from shadowprice.data.simulator import simulate
from tests.helpers import TOY, TOY_PRICES, toy

ray = pytest.importorskip("ray")
ROLES = {**TOY, "arm_cost": TOY_PRICES}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2}')
        connect("local")
        yield
        ray.shutdown()


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    people = simulate("audience", 100_000, 3).table
    for part, start in enumerate(range(0, len(people), 23_000)):
        people[start : start + 23_000].to_parquet(folder / f"part-{part}.parquet", index=False)
    return folder


def processes(title):
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            if " ".join(process.cmdline()).startswith(title):
                found.append(process)
        except psutil.Error:
            continue
    return found


def addresses_listened_on():
    family = psutil.Process().children(recursive=True)
    hosts = {x.laddr.ip for p in family for x in p.net_connections() if x.status == "LISTEN"}
    return {host.removeprefix("::ffff:") for host in hosts} - {"::1"}


def test_it_listens_on_loopback_and_sends_no_statistics():
    from ray._common.usage.usage_lib import usage_stats_enabled

    assert addresses_listened_on() == {"127.0.0.1"}
    assert not usage_stats_enabled()


def test_no_local_cluster_starts_if_ray_cannot_be_kept_on_loopback(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", lambda *args, **kwargs: pytest.fail("Ray was started."))
    monkeypatch.delattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER")
    with pytest.raises(InputError, match="no local cluster was started"):
        connect("local")


def test_shards_get_the_plan_of_one_process_though_a_worker_is_killed(shop_run, shards, tmp_path):
    killed = []

    def kill_a_busy_worker():
        while not (busy := processes("ray::_call")):
            time.sleep(0.02)
        busy[0].send_signal(signal.SIGKILL)
        killed.append(busy[0])

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    terms = {"budget": 50_000, "extra_cost": {"10% off": 0.1}}
    spread = shadowprice.allocate(shop_run, shards, **terms, ray="local", out=tmp_path / "a.csv")
    alone = shadowprice.allocate(shop_run, shards, **terms, out=tmp_path / "b.csv")
    assert killed
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert spread.summary() == alone.summary()


def test_scores_and_rules_are_those_of_one_process(shop_run, shards):
    assert shadowprice.predict(shop_run, shards, ray="local").equals(
        shadowprice.predict(shop_run, shards)
    )
    plan = shadowprice.allocate(shop_run, shards, 9e4, rules="no offers where age > 0", ray="local")
    assert plan.mix["No offer"] > 90_000


def test_bad_input_on_a_worker_reads_as_it_does_here(shop_run, tmp_path):
    people = simulate("audience", 100).table
    people.drop(columns="region").to_parquet(tmp_path / "people.parquet")
    with pytest.raises(InputError, match=r"^people\.parquet: there is no column 'region'"):
        shadowprice.predict(shop_run, tmp_path / "people.parquet", ray="local")
    people.to_csv(tmp_path / "people.csv")
    with pytest.raises(InputError, match="only Parquet"):
        shadowprice.predict(shop_run, tmp_path / "people.csv", ray="local")


@pytest.mark.across_processes
def test_a_comparison_is_that_of_one_process():
    spread, alone = (
        shadowprice.compare(toy(600), **ROLES, methods=["lgbm-t"], seeds=1, ray=address).league
        for address in ("local", None)
    )
    assert [x.extra_revenue for x in spread.standings] == pytest.approx(
        [x.extra_revenue for x in alone.standings], 0.01
    )


def test_two_workers_train_one_model_though_one_is_killed():
    workers = []

    def kill_a_worker_once(progress):
        if progress.rows_per_second and not workers:
            workers.extend(processes("ray::RayTrainWorker"))
            assert addresses_listened_on() == {"127.0.0.1"}
            workers[-1].send_signal(signal.SIGKILL)

    tables = toy(2_000), toy(4_000, 1)
    options = {**ROLES, "epochs": 2}
    spread = shadowprice.train(*tables, **options, ray="local", progress=kill_a_worker_once)
    alone = shadowprice.train(*tables, **options)
    assert len(workers) == 2
    lifts = torch.stack([x.evidence.predictions.extra_revenue.flatten() for x in (spread, alone)])
    assert lifts.corrcoef()[0, 1] > 0.995
    assert spread.record.effort.rows_seen == 8_000
