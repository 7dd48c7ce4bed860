"""Join a Ray cluster, or start one on this machine."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import psutil

from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.dataset import Study
from shadowprice.data.io.reading import read_lazily, read_table
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.training import TrainingSettings
from shadowprice.options.types import Source
from shadowprice.progress import Progress, Reporter
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.uplift.fitting import Fit, fit_method


def loopback_settings() -> dict[str, str]:
    """Ray reads the first as: listen on the loopback address alone, as it does on a laptop."""
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    for name, addresses in psutil.net_if_addrs().items():  # Each system has its own name for it.
        if any(x.address == "127.0.0.1" for x in addresses):
            settings["GLOO_SOCKET_IFNAME"] = name
    return settings


def people_and_workers(
    people: Source, address: str | None, encoding: str | None
) -> tuple[Table, Workers]:
    """On a cluster, each worker reads its own piece of the people."""
    if address is None:
        return read_table(people, encoding), Workers()
    if not isinstance(people, str | os.PathLike):
        raise InputError("With Ray, give the path of Parquet files that every machine can read.")
    return read_lazily(Path(people)), connect(address)


def connect(address: str, gpus_a_task: int = 0) -> Workers:
    """A process stays connected until it ends. One that already is keeps its cluster."""
    if not find_spec("ray"):
        raise InputError(
            "--ray needs Ray, which is not installed. In Shadowprice's folder, run: "
            "pip install '.[ray]'"
        )
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ.update(loopback_settings())
    from shadowprice.cluster.tasks import RayWorkers, start

    start(address)
    return RayWorkers(gpus_a_task)


def fit_on(
    ray: str | None,
    study: Study,
    settings: TrainingSettings,
    report: Reporter,
    saved: bytes | None,
    keep: Callable[[bytes], None] | None,
) -> Fit:
    """On the cluster at `ray`, or else here. `saved` and `keep` are those of a `Checkpoint`."""
    if not ray:
        return fit_method(study, settings, report, Checkpoint(saved, keep))
    report(Progress("Joining the cluster"))
    connect(ray)
    from shadowprice.cluster.training import fit_together  # It imports Ray.

    return fit_together(study, settings, report, saved, keep)
