"""The base of every set of options, and the message for a value that is refused."""

import inspect
from numbers import Number
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from shadowprice.errors import InputError, quoted
from shadowprice.options.option import Option

# How the names of pydantic's errors begin.
_OUT_OF_BOUNDS = ("greater_than", "less_than", "finite_number")
_BAD_NUMBER = (*_OUT_OF_BOUNDS, "int_", "float_")


class OptionError(InputError):
    """A value that an option cannot take. A page names it by its label, and not by its flag."""

    def __init__(self, flag: str, label: str, problem: str) -> None:
        super().__init__(flag, label, problem)
        self.flag, self.label, self.problem = flag, label, problem

    def __str__(self) -> str:
        return f"{self.flag} {self.problem}"


class Options(BaseModel):
    """Each field is an option: `description` is its help, and `title` its label on a page.

    `kw_only=False` makes it a positional parameter in Python. An alias is the name under which
    format 1 stores it.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,  # `--help` needs no validator.
    )

    def __init__(self, /, **values: Any) -> None:
        """None stands for an option's default."""
        fields = type(self).model_fields
        given = {name: x for name, x in values.items() if x is not None or name not in fields}
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise _refusal(self.declared(), error.errors()) from None

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """The positional options, the required ones, the class's own, and then each base's."""
        fields = cls.model_fields
        positional = [name for name, field in fields.items() if field.kw_only is False]
        required = [name for name, field in fields.items() if field.is_required()]
        inherited = [name for base in cls.__mro__ for name in inspect.get_annotations(base)]
        return {
            x: Option(x, fields[x]) for x in (*positional, *required, *inherited) if x in fields
        }

    @classmethod
    def among(cls, options: "Options") -> Self:
        """This part of a verb's options."""
        return cls(**{name: getattr(options, name) for name in cls.model_fields})

    def keywords(self, **changes: Any) -> dict[str, Any]:
        return dict(self) | changes

    def replace(self, **changes: Any) -> Self:
        return type(self)(**self.keywords(**changes))

    def chosen(self) -> list[Option]:
        """The options that differ from their defaults."""
        return [x for x in self.declared().values() if getattr(self, x.name) != x.default]


def _refusal(options: dict[str, Option], errors: list[ErrorDetails]) -> InputError:
    """About the first option that is refused, which may have an error for each of its types."""
    error = errors[0]
    causes = [x.get("ctx", {}).get("error") for x in errors if x["loc"][:1] == error["loc"][:1]]
    cause = causes[0]
    if own := next((x for x in causes if isinstance(x, InputError)), None):
        return own
    name, *within = error["loc"]
    option = options.get(str(name))
    if option is None:
        return InputError(f"There is no option '{name}'. Choose one of {quoted(options, 40)}.")
    if error["type"] == "missing":
        return OptionError(option.mention, option.label, "is needed.")

    given = error["input"]
    is_text = isinstance(given, str) and not error["type"].startswith(_OUT_OF_BOUNDS)
    problem = f"is '{given:.80}'" if is_text else f"is {given!s:.80}"
    if not (is_text or isinstance(given, Number | str)):
        problem = f"is of the type {type(given).__name__}"
    if within and option.hint.kind == "by-label":
        problem += f" for '{within[0]}'"
    if option.choices:
        remedy = f"Choose one of {quoted(option.choices)}"
    elif option.hint.kind == "table":
        remedy = "Give a path, or a data frame that speaks Arrow"
    elif option.value_type in (int, float) and error["type"].startswith(_BAD_NUMBER):
        remedy = f"Give {option.expected}"
    else:
        remedy = str(cause or error["msg"]).replace("Input should be", "Give")
    return OptionError(option.mention, option.label, f"{problem}. {remedy}.")
