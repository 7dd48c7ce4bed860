"""Where training runs, and in what precision."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar, get_args

import torch
from torch import Tensor, nn

from shadowprice.errors import InputError
from shadowprice.options.types import Device
from shadowprice.training import data_parallel

Model = TypeVar("Model", bound=nn.Module)


_is_exact = ContextVar("is_exact", default=False)


def available_devices() -> list[str]:
    return [name for name in get_args(Device) if name != "cuda" or torch.cuda.is_available()]


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "The device 'cuda' needs a GPU, and torch finds none. Use 'cpu' or 'auto'."
        )
    return torch.device(name)


def placed(model: Model, device_name: str) -> Model:
    """For scoring. The model itself stays on the CPU, since others may be using it."""
    device = choose_device(device_name)
    return model if device.type == "cpu" else copy.deepcopy(model).to(device)


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(flag) for flag in ("avx512_bf16", "amx_bf16"))


def largest_batch(device: torch.device) -> int:
    """Beyond this a processor gains nothing, since the activations outgrow its cache."""
    return data_parallel.n_workers() * (65_536 if device.type == "cuda" else 4_096)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 while learning. Scoring, which runs in inference mode, stays in float32."""
    is_on = has_bfloat16(device) and not (torch.is_inference_mode_enabled() or _is_exact.get())
    return torch.autocast(device.type, torch.bfloat16, enabled=is_on)


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn `mixed_precision` off, for second derivatives, which bfloat16 would garble."""
    token = _is_exact.set(True)
    try:
        yield
    finally:
        _is_exact.reset(token)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Leaves the caller's own random numbers as they were."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def random_state(device: torch.device) -> Tensor:
    return (torch.cuda if device.type == "cuda" else torch).get_rng_state()


def set_random_state(device: torch.device, state: Tensor) -> None:
    (torch.cuda if device.type == "cuda" else torch).set_rng_state(state.clone())


def describe(device: torch.device) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    return f"{name}, {'bfloat16' if has_bfloat16(device) else 'float32'}"
