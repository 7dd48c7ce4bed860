"""Ray tasks as workers. Ray runs a task again if its worker dies, or its result is lost."""

import atexit
import logging
import os
import shutil
import site
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.parallel import bounded_map
from shadowprice.errors import InputError

T = TypeVar("T")

_LISTENS_ON_NETWORK = "ENABLE_RAY_CLUSTER"


def start(address: str) -> None:
    if ray.is_initialized():
        return
    init = partial(ray.init, address, log_to_driver=False, logging_level=logging.ERROR)
    if address == "local":
        _stay_on_loopback()
    try:
        if address == "local":
            with _no_cloud_detection():
                init(include_dashboard=False)
        else:
            init()
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Ray cluster answers at '{address}'. Start it, or use --ray local."
        ) from error


def _stay_on_loopback() -> None:
    """Ray reads its environment variable on import, which may have come before that was set.

    From then on, only a private name can change the setting.
    """
    try:
        constants = import_module("ray._private.ray_constants")
    except ImportError:
        constants = None
    if not hasattr(constants, _LISTENS_ON_NETWORK):
        raise InputError(
            f"Ray {ray.__version__} cannot be kept from listening on the network, so no local "
            "cluster was started. Install Ray 2.61, or give --ray the address of your own cluster."
        )
    setattr(constants, _LISTENS_ON_NETWORK, False)


@contextmanager
def _no_cloud_detection() -> Iterator[None]:
    """Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.

    It does not if its home holds a cluster file, so its processes are started with such a home.
    """
    home = tempfile.mkdtemp(prefix="shadowprice-ray-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
    # Packages that were installed with --user stay where they are.
    changes = {"HOME": home, "USERPROFILE": home, "PYTHONUSERBASE": site.getuserbase()}
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(before)


@ray.remote(max_retries=3)
def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class RayWorkers(Workers):
    def __init__(self, gpus_a_task: int) -> None:
        self._gpus = gpus_a_task

    def map(self, function: Callable[..., T], *columns: Iterable[Any]) -> Iterator[T]:
        submit = partial(_call.options(num_gpus=self._gpus).remote, ray.put(function))
        n_ahead = int(4 * ray.cluster_resources().get("CPU", 1))
        result_of: Callable[[Any], Any] = ray.get
        with own_errors():
            yield from bounded_map(submit, result_of, *columns, n_ahead=n_ahead)

    def keep(
        self, function: Callable[..., tuple[Any, T]], *columns: Iterable[Any]
    ) -> tuple[list[Any], list[T]]:
        shared = ray.put(function)
        task = _call.options(num_returns=2)
        pairs: list[Any] = [task.remote(shared, *x) for x in zip(*columns, strict=True)]
        with own_errors():
            return [first for first, _ in pairs], [ray.get(second) for _, second in pairs]

    ask = map


@contextmanager
def own_errors() -> Iterator[None]:
    """Bad input that a worker met reads as it would on one machine."""
    try:
        yield
    except RayTaskError as error:
        raise error.cause from error
    except RayError as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"The cluster failed: {cause} Nothing was written; try again.") from error
