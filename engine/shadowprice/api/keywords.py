"""Give a verb the parameters that its options declare."""

import inspect
import re
import textwrap
from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from typing import ParamSpec, TypeVar, cast

from shadowprice.options.model import Options
from shadowprice.options.option import Option

P = ParamSpec("P")
Declared = TypeVar("Declared", bound=Options)
Result = TypeVar("Result")


def verb(
    model: Callable[P, Declared],
) -> Callable[[Callable[[Declared], Result]], Callable[P, Result]]:
    """A function of the model's options becomes a function of its fields.

    Type checkers take the parameters from the model's constructor. `help` and notebooks get them
    from the signature and the docstring that are written here.
    """
    options = cast(type[Options], model).declared().values()

    def decorate(function: Callable[[Declared], Result]) -> Callable[P, Result]:
        signature = inspect.signature(function).replace(parameters=[*map(_parameter, options)])

        @wraps(function)
        def with_keywords(*arguments: P.args, **keywords: P.kwargs) -> Result:
            # A misspelt keyword is named before the required one that it leaves missing.
            signature.bind_partial(*arguments, **keywords)
            given = signature.bind(*arguments, **keywords)
            return function(cast(Callable[..., Declared], model)(**given.arguments))

        with_keywords.__signature__ = signature  # type: ignore[attr-defined]
        with_keywords.__annotations__ = {x.name: x.annotation for x in options}
        with_keywords.__annotations__["return"] = signature.return_annotation
        section = "\n".join(["Parameters", "----------", *map(_entry, options)])
        with_keywords.__doc__ = re.sub(
            r"\n\n(?=\w+\n-+\n)",
            lambda _: f"\n\n{section}\n\n",
            inspect.getdoc(function) or "",
            count=1,
        )
        return with_keywords

    return decorate


def _parameter(option: Option) -> Parameter:
    return Parameter(
        option.name,
        Parameter.POSITIONAL_OR_KEYWORD if option.is_positional else Parameter.KEYWORD_ONLY,
        default=Parameter.empty if option.is_required else option.default,
        annotation=option.annotation,
    )


def _entry(option: Option) -> str:
    """In the layout of NumPy's docstrings."""
    # Python's own spelling of the type, less the modules that its parts come from.
    kind = re.sub(r"\b(\w+\.)+", "", inspect.formatannotation(option.annotation))
    if option.default not in (None, (), {}) and not callable(option.default):
        kind += f", default {option.default!r}"
    text = f"{option.help} {option.limits}".strip()
    return f"{option.name} : {kind}\n" + textwrap.indent(textwrap.fill(text, 88), "    ")
