"""The errors that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, column or setting that cannot be used. The message names the cause and the remedy."""


OUT_OF_MEMORY = (
    "There is not enough memory. Nothing stored was changed. Close other programs, use fewer rows "
    "or columns, or use a larger machine."
)
_SIGNS_OF_NO_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "cannot allocate memory",
    "bad_alloc",
    "bad allocation",
    "not enough memory",
)


def is_out_of_memory(error: BaseException) -> bool:
    """torch, DuckDB and Arrow each have their own way to say so."""
    if isinstance(error, InputError):
        return False
    return isinstance(error, MemoryError) or any(
        x in str(error).lower() for x in _SIGNS_OF_NO_MEMORY
    )


def withheld() -> InputError:
    return InputError(
        "This needs the rows that the run learnt from, and it was exported without them. Ask for "
        "an export with customer rows (--with-rows)."
    )


def quoted(names: Iterable[str], most: int = 20) -> str:
    """List the user's names inside a message."""
    shown = [f"'{name}'" for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def require_choice(what: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {what} '{value}'. Choose one of {quoted(choices, 40)}.")
