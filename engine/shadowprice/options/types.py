"""The kinds of value that options take."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self, TypeAlias, TypeVar, runtime_checkable

from annotated_types import Ge, Gt, Le
from pydantic import AfterValidator, BeforeValidator

from shadowprice.options.addresses import Address, without_secrets
from shadowprice.options.option import Hint


@runtime_checkable
class DataFrame(Protocol):
    """A table in memory that speaks Arrow: of pandas, Polars, PyArrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@runtime_checkable
class Run(Protocol):
    """A run of any kind, as a verb returns it."""

    def save(self, path: Path, overwrite: bool = False) -> None: ...

    @classmethod
    def load(cls, path: Path) -> Self: ...


def _as_tuple(values: Any) -> Any:
    """One value stands for a list of one."""
    return (
        tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)
    )


def _as_names(names: Any) -> Any:
    if isinstance(names, str):
        return tuple(name.strip() for name in names.split(",") if name.strip())
    return _as_tuple(names)


def _as_amounts(amounts: Any) -> Any:
    return tuple(map(str, _as_names(amounts)))


def _as_path(path: str | os.PathLike[str]) -> str:
    """An unset shell variable must not pass for "write nothing"."""
    if not os.fspath(path):
        raise ValueError("Give a path")
    without_secrets(path)
    return os.path.expanduser(path)  # noqa: PTH111 (Path would respell the rest.)


def _as_file(path: str | os.PathLike[str]) -> str:
    if Address.of(path):
        raise ValueError("Give a path, since only a single table can go to a database")
    return _as_path(path)


def _by_label(amounts: Any) -> Any:
    """A label may be a number or a bool, as it is in the user's table."""
    try:
        return {str(label): amount for label, amount in dict(amounts).items()}
    except (TypeError, ValueError):
        return amounts  # It is refused next, in the usual words.


# In place of a column that would otherwise be guessed.
NO_COLUMN = "(none)"

T = TypeVar("T")
Repeated: TypeAlias = Annotated[Sequence[T], BeforeValidator(_as_tuple), Hint(is_repeated=True)]
ByLabel: TypeAlias = Annotated[
    Mapping[str, T], BeforeValidator(_by_label), Hint("by-label", "LABEL=X", is_repeated=True)
]

FilePath: TypeAlias = Annotated[
    str | os.PathLike[str], AfterValidator(_as_file), Hint(metavar="FILE")
]
Destination: TypeAlias = Annotated[
    str | os.PathLike[str], AfterValidator(_as_path), Hint(metavar="FILE")
]
Source: TypeAlias = Annotated[
    str | os.PathLike[str] | DataFrame, Hint("table", "FILE"), AfterValidator(without_secrets)
]
Sources: TypeAlias = Annotated[Source | Sequence[Source], Hint(is_repeated=True)]
RunSource: TypeAlias = Annotated[str | os.PathLike[str] | Run, Hint(metavar="RUN")]

Column: TypeAlias = Annotated[str, Hint("column", "COL")]
Names: TypeAlias = Annotated[
    Sequence[str], BeforeValidator(_as_names), Hint(metavar="A,B", is_list=True)
]
Amounts: TypeAlias = Annotated[
    Sequence[str], BeforeValidator(_as_amounts), Hint(metavar="A,B,C", is_list=True)
]
Columns: TypeAlias = Annotated[Names, Hint("columns")]
Label: TypeAlias = Annotated[str | float, BeforeValidator(str), Hint(metavar="LABEL")]

Positive: TypeAlias = Annotated[float, Gt(0)]
NonNegative: TypeAlias = Annotated[float, Ge(0)]
Share: TypeAlias = Annotated[float, Ge(0), Le(1), Hint(metavar="SHARE")]
PositiveShare: TypeAlias = Annotated[float, Gt(0), Le(1), Hint(metavar="SHARE")]
Count: TypeAlias = Annotated[int, Ge(1)]
Device: TypeAlias = Literal["auto", "cpu", "cuda"]
