"""Data-parallel training with Ray Train. Every worker runs the single machine's `fit_method`."""

import logging
import socket
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError, get_context
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from torch import distributed
from torch.distributed import TCPStore  # type: ignore[attr-defined]

from shadowprice.data.dataset import Study
from shadowprice.errors import InputError
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import Reporter
from shadowprice.training.checkpoint import Checkpoint
from shadowprice.uplift.fitting import Fit, fit_method

_MOST_WORKERS = 8
_MOST_FAILURES = 3
_SECONDS_BETWEEN_POLLS = 0.3


class _Mailbox:
    """The first worker's latest progress, checkpoint and result. It lives beside the caller."""

    def __init__(self, checkpoint: bytes | None) -> None:
        self._checkpoint = checkpoint
        self._news: dict[str, Any] = {}

    def post(self, kind: str, content: Any) -> None:
        self._news[kind] = content
        if kind == "checkpoint":
            self._checkpoint = content

    def checkpoint(self) -> bytes | None:
        return self._checkpoint

    def collect(self) -> dict[str, Any]:
        news, self._news = self._news, {}
        return news


def fit_together(
    study: Study,
    settings: TrainingSettings,
    report: Reporter,
    saved: bytes | None,
    keep: Callable[[bytes], object] | None,
) -> Fit:
    """If a worker dies, all of them start again from the last checkpoint."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox: Any = ray.remote(_Mailbox).options(num_cpus=0, scheduling_strategy=here).remote(saved)
    results: dict[str, Any] = {}
    has_ended = threading.Event()

    def relay() -> None:
        is_last = False
        while not is_last:
            is_last = has_ended.wait(_SECONDS_BETWEEN_POLLS)
            news = ray.get(mailbox.collect.remote())
            results.update(news)
            if "progress" in news:
                report(news["progress"])
            if keep and "checkpoint" in news:
                keep(news["checkpoint"])

    logging.getLogger("ray.train").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as beside:
        relaying = beside.submit(relay)
        try:
            DataParallelTrainer(
                _work,
                train_loop_config={"study": ray.put(study), "settings": settings, "to": mailbox},
                scaling_config=_scaling(settings),
                run_config=RunConfig(
                    storage_path=folder, failure_config=FailureConfig(_MOST_FAILURES)
                ),
            ).fit()
        except TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1]
            raise InputError(f"The cluster's workers kept failing: {cause}") from error
        finally:
            has_ended.set()
        relaying.result()
    if "refusal" in results:
        raise results["refusal"]
    fit: Fit = results["fit"]
    return fit


def _scaling(settings: TrainingSettings) -> ScalingConfig:
    """One worker for each GPU; or else the cluster's cores, shared among a few."""
    resources = ray.cluster_resources()
    if settings.device == "cuda":
        if not resources.get("GPU"):
            raise InputError("The cluster has no GPU. Use --device cpu.")
        return ScalingConfig(num_workers=int(resources["GPU"]), use_gpu=True)
    cores = [int(x["Resources"].get("CPU", 0)) for x in ray.nodes() if x["Alive"]]
    each = max(1, min(sum(cores) // _MOST_WORKERS, *filter(None, cores)))
    n_workers = min(_MOST_WORKERS, sum(n // each for n in cores))
    return ScalingConfig(num_workers=n_workers, resources_per_worker={"CPU": each})


def _work(config: dict[str, Any]) -> None:
    mailbox = config["to"]
    is_first = get_context().get_world_rank() == 0

    def post(kind: str, content: Any) -> None:
        if is_first:
            ray.get(mailbox.post.remote(kind, content))

    _join_process_group("nccl" if config["settings"].device == "cuda" else "gloo")
    saved = ray.get(mailbox.checkpoint.remote())
    checkpoint = Checkpoint(saved, partial(post, "checkpoint"))
    try:
        study = ray.get(config["study"])
        report = partial(post, "progress")
        post("fit", fit_method(study, config["settings"], report, checkpoint))
    except InputError as error:  # Trying again would not help.
        post("refusal", error)


def _join_process_group(backend: str) -> None:
    """On the node's own address. Left to itself, torch would listen on every one."""
    rank, size = get_context().get_world_rank(), get_context().get_world_size()
    listener = socket.create_server((ray.util.get_node_ip_address(), 0)) if rank == 0 else None
    host, port = broadcast_from_rank_zero(listener.getsockname() if listener else None)
    descriptor = listener.detach() if listener else None
    store = TCPStore(host, port, size, is_master=rank == 0, master_listen_fd=descriptor)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
