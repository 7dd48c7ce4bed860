"""Data too large for memory goes to a temporary file, and comes back mapped.

Files are written before they are mapped, so a full disk is an error and not a crash. They have no
name, so not even a killed process leaves one behind.
"""

import mmap
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from shadowprice.errors import InputError

T = TypeVar("T")

MEMORY_BYTES = 300 * 10**6
_ALIGNMENT = 64


def kept(items: Iterable[T]) -> list[T]:
    """The items, of which all but the first few hundred megabytes have their arrays on disk."""
    held: list[T] = []
    spilt = []
    n_bytes = 0
    with _Spool() as spool:
        for item in items:
            buffers: list[pickle.PickleBuffer] = []
            pickled = pickle.dumps(item, protocol=5, buffer_callback=buffers.append)
            n_bytes += sum(buffer.raw().nbytes for buffer in buffers)
            if n_bytes <= MEMORY_BYTES:
                held.append(item)
            else:
                spilt.append((pickled, [spool.append(buffer.raw()) for buffer in buffers]))
        if not spilt:
            return held
        mapped = spool.mapped()
    return held + [pickle.loads(x, buffers=[mapped[at] for at in spans]) for x, spans in spilt]


def joined(parts: Iterable[np.ndarray], shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """One array of this shape from its consecutive rows."""
    if np.prod(shape) * dtype.itemsize <= MEMORY_BYTES:
        whole = np.empty(shape, dtype)
        start = 0
        for part in parts:
            whole[start : start + len(part)] = part
            start += len(part)
        return whole
    with _Spool() as spool:
        for part in parts:
            spool.append(np.ascontiguousarray(part, dtype).data, alignment=1)
        return np.frombuffer(spool.mapped(), dtype).reshape(shape)


class _Spool:
    def __enter__(self) -> "_Spool":
        with _needing_room():
            self._file = tempfile.TemporaryFile()
        return self

    def __exit__(self, *ending: object) -> None:
        with _needing_room():
            self._file.close()

    def append(self, content: memoryview, alignment: int = _ALIGNMENT) -> slice:
        with _needing_room():
            self._file.write(bytes(-self._file.tell() % alignment))
            start = self._file.tell()
            return slice(start, start + self._file.write(content))

    def mapped(self) -> memoryview:
        with _needing_room():
            self._file.flush()
            return memoryview(mmap.mmap(self._file.fileno(), 0))


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Data of this size needs room for temporary files: {error}. Free some space, or set "
            "TMPDIR to a folder on a larger disk."
        ) from error
