"""What lets a long fit go on after it was stopped."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

SECONDS_BETWEEN = 20.0


class Checkpoint:
    """The latest state of every stage so far. Now and then, all of it is handed to `keep`.

    A fit that is started again with those bytes as `saved` passes over what was done, and ends
    with the very model that it would have ended with.
    """

    def __init__(
        self, saved: bytes | None = None, keep: Callable[[bytes], object] | None = None
    ) -> None:
        self._tensors = safetensors.torch.load(saved) if saved else {}
        self._facts: dict[str, Any] = {}
        if saved:
            self._facts = json.loads(self._tensors.pop("facts").numpy().tobytes())
        self.is_resumed = bool(saved)
        self._keep = keep
        self._kept_at = time.monotonic()
        self.seconds_before: float = sum(x["trace"]["seconds"] for x in self._facts.values())

    @property
    def is_due(self) -> bool:
        return self._keep is not None and time.monotonic() > self._kept_at + SECONDS_BETWEEN

    @torch.no_grad()
    def restore(self, stage: str, state: Sequence[Tensor]) -> dict[str, Any] | None:
        """Fill `state` in place, and return the stage's facts; None if it had not begun."""
        if stage in self._facts:
            for place, values in enumerate(state):
                values.copy_(self._tensors[f"{stage} {place}"])
        return self._facts.get(stage)

    def record(self, stage: str, state: Sequence[Tensor], facts: dict[str, Any]) -> None:
        if self._keep is None:
            return
        self._facts[stage] = facts
        for place, values in enumerate(state):
            self._tensors[f"{stage} {place}"] = values.detach().to("cpu", copy=True).contiguous()
        if self.is_due:
            text = torch.frombuffer(bytearray(json.dumps(self._facts).encode()), dtype=torch.uint8)
            self._keep(safetensors.torch.save(self._tensors | {"facts": text}))
            self._kept_at = time.monotonic()
