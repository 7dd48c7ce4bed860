"""One declared option, as the verbs, the commands and the forms read it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo


@dataclass(frozen=True)
class Hint:
    """How an option is typed and shown, where its type does not say. It goes in `Annotated`.

    `kind` says what the value names. `guess` holds likely names of a column, parted by |.
    `flag` replaces the one made from the option's name, and `is_argument` drops the flag. Several
    values are given with a flag each if it `is_repeated`, and with commas if it `is_list`.
    """

    kind: Literal["column", "columns", "table", "by-label"] | None = None
    metavar: str | None = None
    flag: str | None = None
    guess: str = ""
    placeholder: str | None = None
    is_argument: bool = False
    is_repeated: bool = False
    is_list: bool = False
    is_percent: bool = False
    is_python_only: bool = False


@dataclass(frozen=True)
class Option:
    name: str
    field: FieldInfo

    @cached_property
    def hint(self) -> Hint:
        """All the hints in its type, merged. The outermost wins."""
        hints = [part for part in self._parts if isinstance(part, Hint)]
        given = {
            x.name: getattr(hint, x.name)
            for hint in hints
            for x in fields(hint)
            if getattr(hint, x.name)
        }
        return Hint(**given)

    @property
    def flag(self) -> str:
        return self.hint.flag or f"--{self.name.replace('_', '-')}"

    @property
    def mention(self) -> str:
        """What a message calls it."""
        return f"`{self.name}`" if self.hint.is_argument or self.hint.is_python_only else self.flag

    @property
    def label(self) -> str:
        return self.field.title or self.name.replace("_", " ").capitalize()

    @property
    def help(self) -> str:
        return self.field.description or ""

    @property
    def is_required(self) -> bool:
        return self.field.is_required()

    @property
    def is_positional(self) -> bool:
        return self.field.kw_only is False

    @property
    def default(self) -> Any:
        return None if self.is_required else self.field.get_default(call_default_factory=True)

    @property
    def annotation(self) -> Any:
        """Its type, without bounds, hints and validators."""
        return _bare(self.field.annotation)

    @property
    def choices(self) -> tuple[str, ...]:
        return next((get_args(x) for x in self._parts if get_origin(x) is Literal), ())

    @property
    def value_type(self) -> type:
        """Of the value, or of each of several values."""
        if self.hint.kind == "by-label":
            return float if float in self._parts else str
        return next((x for x in (str, bool, float, int) if x in self._parts), str)

    def bound(self, name: Literal["gt", "ge", "le"]) -> float | None:
        return next((getattr(x, name) for x in self._parts if hasattr(x, name)), None)

    @property
    def expected(self) -> str:
        """The numbers that it takes, in words."""
        above, least, most = self.bound("gt"), self.bound("ge"), self.bound("le")
        if self.value_type is int:
            noun = "a whole number"
        else:
            noun = "a share" if most == 1 else "a number"
        if above is not None:
            return f"{noun} above {above:,}" + ("" if most is None else f" and up to {most:,}")
        if least is None:
            return "a finite number"
        return (
            f"{noun}, {least:,} or more" if most is None else f"{noun} from {least:,} to {most:,}"
        )

    @property
    def limits(self) -> str:
        """A sentence for the help, if it has bounds."""
        is_bounded = any(self.bound(name) is not None for name in ("gt", "ge", "le"))
        return f"Give {self.expected}." if is_bounded else ""

    @cached_property
    def _parts(self) -> list[Any]:
        return [*_parts_of(self.field.annotation), *self.field.metadata]


def _parts_of(annotation: Any) -> Iterator[Any]:
    """Every type and annotation within a type, the innermost first."""
    if get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _parts_of(argument)
    yield annotation


def _bare(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _bare(arguments[0])
    if origin in (Union, UnionType):
        return reduce(or_, map(_bare, arguments))
    if origin in (None, Literal):
        return annotation
    return origin[tuple(map(_bare, arguments))]
