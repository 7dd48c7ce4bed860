"""How much memory is free, within a container's limit too."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from shadowprice.errors import InputError

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By controller, for cgroups v2 and v1: the limit, the use, and the cache that can be given up.
_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(n_bytes: int, work: str, remedy: str) -> None:
    """For work that cannot stream. The system would kill it without a word."""
    if n_bytes > (free := min([psutil.virtual_memory().available, *_free_in_cgroups()])):
        raise InputError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {remedy}"
        )


def _free_in_cgroups() -> Iterator[int]:
    """psutil sees only the host. Any group that this process is within may set a limit."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller not in _NAMES:
            continue
        limit, use, cache = _NAMES[controller]
        group = Path(own.lstrip("/"))
        for folder in (CGROUPS / controller / x for x in (group, *group.parents)):
            with suppress(OSError, ValueError):  # With no limit there is no file, or it says "max".
                most, used = (int((folder / name).read_text()) for name in (limit, use))
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield max(0, most - used + int(statistics.get(cache, 0)))
