"""How a local cluster is started. None is, here."""

import os
from pathlib import Path

import pytest

ray = pytest.importorskip("ray")


def test_a_local_cluster_finds_the_file_that_stops_its_cloud_detection(monkeypatch):
    from shadowprice.cluster.tasks import start

    found, before = [], dict(os.environ)
    file = Path("~/ray_bootstrap_config.yaml")
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", lambda *_, **options: found.append(file.expanduser()))
    start("local")
    assert found[0].is_file()
    assert dict(os.environ) == before
