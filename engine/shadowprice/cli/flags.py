"""Make a command from the options that a model declares."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from shadowprice.errors import InputError, quoted
from shadowprice.options.model import Options
from shadowprice.options.option import Option

Declared = TypeVar("Declared", bound=Options)

_METAVARS = {int: "N", float: "X", str: "TEXT"}


def command_of(
    model: type[Declared], required: Collection[str] = (), has_json: bool = True
) -> Callable[[Callable[[Declared, bool], None]], click.Command]:
    """The function gets the checked options, and whether --json was given.

    `required` names the options that the command needs, although Python can do without them.
    """
    options = [x for x in model.declared().values() if not x.hint.is_python_only]

    def decorate(function: Callable[[Declared, bool], None]) -> click.Command:
        def callback(as_json: bool = False, **typed: Any) -> None:
            from shadowprice.drafts import sweep_everywhere  # --help has no need of it.

            sweep_everywhere()
            source_of = click.get_current_context().get_parameter_source
            given = [x for x in options if source_of(x.name) != ParameterSource.DEFAULT]
            function(model(**{x.name: _value(x, typed[x.name]) for x in given}), as_json)

        parameters = [_parameter(x, x.is_required or x.name in required) for x in options]
        if has_json:
            help = "Print one JSON object instead of text."
            parameters.append(click.Option(["--json", "as_json"], is_flag=True, help=help))
        return click.Command(None, params=parameters, callback=callback)

    return decorate


def _parameter(option: Option, is_required: bool) -> click.Parameter:
    """Values stay text here. The model converts and checks them, as it does for Python."""
    hint = option.hint
    if hint.is_argument:
        return click.Argument(
            [option.name],
            required=True,
            nargs=-1 if hint.is_repeated else 1,
            metavar=hint.metavar,
            help=option.help,
        )
    if option.value_type is bool:
        flags = f"{option.flag}/--no-{option.flag[2:]}" if option.default else option.flag
        return click.Option([flags, option.name], is_flag=True, help=option.help)

    sentences = [option.help, option.limits]
    if hint.is_repeated:
        sentences.append("Repeat it.")
    if option.default not in (None, (), {}):
        values = option.default if isinstance(option.default, tuple) else [option.default]
        sentences.append(f" [default: {', '.join(map(str, values))}]")
    return click.Option(
        [option.flag, option.name],
        required=is_required,
        multiple=True,
        metavar=hint.metavar or "|".join(option.choices) or _METAVARS[option.value_type],
        help=" ".join(filter(None, sentences)),
    )


def _value(option: Option, typed: Any) -> Any:
    """Every flag may be repeated, so that a repeat is never dropped without a word."""
    hint = option.hint
    if hint.is_argument or option.value_type is bool:
        return typed
    if hint.kind == "by-label":
        return _by_label(option, typed)
    if hint.is_repeated:
        return typed
    if hint.is_list:
        return ",".join(typed)
    if len(set(typed)) > 1:
        raise InputError(f"{option.flag} is given as {quoted(typed)}. Give it once.")
    return typed[0]


def _by_label(option: Option, pairs: Iterable[str]) -> dict[str, str]:
    """Read repeated LABEL=VALUE options. The label may itself hold '='."""
    values: dict[str, str] = {}
    for pair in pairs:
        label, _, value = pair.rpartition("=")
        if not label:
            example = "'voucher=2.50'" if option.value_type is float else option.hint.metavar
            raise InputError(f"{option.flag} '{pair}' cannot be read. Write it like {example}.")
        if label in values:
            raise InputError(f"{option.flag} gives '{label}' twice. Give each once.")
        values[label] = value
    return values
