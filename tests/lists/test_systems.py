"""Containers, macOS and Windows, as far as they can be imitated here."""

import importlib
import subprocess
import sys
from types import SimpleNamespace

import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.errors import is_out_of_memory
from tests.lists.shop import ROLES, customers, with_outcomes

V2 = {"memory.max": 10**6, "memory.current": 10**6, "memory.stat": "anon 5\ninactive_file {}"}
V1 = {
    "memory/memory.limit_in_bytes": 10**6,
    "memory/memory.usage_in_bytes": 10**6,
    "memory/memory.stat": "total_inactive_file {}",
}


@pytest.mark.parametrize(("own", "files"), [("0::/pod/app", V2), ("4:memory:/docker/a", V1)])
def test_a_containers_memory_limit_counts(run, tmp_path, monkeypatch, own, files):
    def with_cache(n_bytes):
        for name, text in {**files, "own": own, "pod/app/memory.max": "max"}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(text).format(n_bytes))
        return shadowprice.allocate(run, customers(), 100, rules="count <= 50")

    monkeypatch.setattr("shadowprice.data.memory.CGROUPS", tmp_path)
    monkeypatch.setattr("shadowprice.data.memory.OWN_CGROUPS", tmp_path / "own")
    assert with_cache(900_000).mix["voucher"] == 50
    with pytest.raises(InputError, match="GB of memory"):
        with_cache(1_000)


def test_on_macos_lightgbm_starts_no_threads(monkeypatch):
    from shadowprice.training import trees

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        settings = importlib.reload(trees).SETTINGS
    assert (settings["num_threads"], importlib.reload(trees).THREADS) == (1, {})


def test_a_missing_openmp_library_is_named(monkeypatch):
    def import_module(name):
        raise OSError("Library not loaded: @rpath/libomp.dylib")

    monkeypatch.setattr("shadowprice.training.trees.import_module", import_module)
    with pytest.raises(InputError, match="brew install libomp"):
        shadowprice.train(with_outcomes(customers()), **ROLES, method="lgbm-t")


def test_on_windows_a_job_has_a_console_that_nobody_can_close(tmp_path, monkeypatch):
    from shadowprice.jobs.job import Job

    flags = {
        "DETACHED_PROCESS": 8,
        "CREATE_NEW_PROCESS_GROUP": 0x200,
        "CREATE_NO_WINDOW": 0x8000000,
    }
    for name, value in flags.items():
        monkeypatch.setattr(subprocess, name, value, raising=False)
    started = {}
    monkeypatch.setattr(subprocess, "Popen", lambda line, **options: started.update(options))
    Job.start(tmp_path, "training", "a", "{}")
    assert started["creationflags"] == 0x8000200


def test_windows_has_its_own_words_for_memory_and_the_loopback(monkeypatch):
    assert is_out_of_memory(RuntimeError("DefaultCPUAllocator: not enough memory: you tried to"))
    from shadowprice.cluster.connection import loopback_settings

    addresses = {"Ethernet": "192.0.2.1", "Loopback Pseudo-Interface 1": "127.0.0.1"}
    found = {name: [SimpleNamespace(address=x)] for name, x in addresses.items()}
    monkeypatch.setattr("psutil.net_if_addrs", lambda: found)
    assert loopback_settings()["GLOO_SOCKET_IFNAME"] == "Loopback Pseudo-Interface 1"
