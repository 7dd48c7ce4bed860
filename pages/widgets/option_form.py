"""Inputs for declared options. Each has its option's label, help, default and bounds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from pages.state.address import recall, remember, stored_input
from pages.widgets.messages import plain
from pages.widgets.pickers import choose, chosen
from shadowprice.data.roles import guess_column
from shadowprice.names import label_key
from shadowprice.options.model import Options
from shadowprice.options.offline_eval import RequestRoles
from shadowprice.options.option import Option
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.types import NO_COLUMN

_GUESSED_AGAIN = {ColumnRoles: ("id", "time"), RequestRoles: ("user", "time", "propensity")}


def set_input(scope: str, option: Option, value: Any) -> None:
    """An input of several columns gains the value."""
    key = _key(scope, option)
    remember(key, [*recall(key, []), value] if option.hint.kind == "columns" else value)


def _key(scope: str, option: Option, label: str = "") -> str:
    return f"{scope} {option.name} {label}"


@dataclass
class OptionForm:
    """A page places the options that it cares about, and `ask_the_rest` shows all the others.

    With a `scope`, the inputs are saved with the plan. `usual` replaces the defaults, and
    the guesses at `columns`. An amount by label gets an input for each of `labels`.
    A form that is not drawn answers with what its inputs saved.
    """

    model: type[Options]
    scope: str | None = None
    usual: Mapping[str, Any] = field(default_factory=dict)
    columns: Sequence[str] = ()
    labels: Sequence[str] = ()
    is_drawn: bool = True
    values: dict[str, Any] = field(default_factory=dict)

    def ask(self, name: str, is_needed: bool = False) -> Any:
        """A column that `is_needed` cannot be left out."""
        option = self.model.declared()[name]
        usual = self.usual.get(name, option.default)
        value: Any
        if option.hint.kind == "column":
            value = self._column(option, is_needed or option.is_required or bool(option.default))
        elif option.hint.kind == "columns":
            hint = option.hint.placeholder
            draw = partial(st.multiselect, option.label, self.columns, placeholder=hint)
            value = self._input(draw, option, []) or option.default
        elif option.hint.kind == "by-label":
            value = self._amounts(option, usual)
        elif option.hint.is_repeated:
            draw = partial(self._typed_list, option, usual or [])
            value = self._input(draw, option, usual or [])
        elif option.choices:
            value = self._one(option, option.choices, usual)
        elif option.value_type is bool:
            value = self._input(partial(st.checkbox, option.label, usual), option, usual)
        elif option.value_type is str:
            value = self._input(partial(st.text_input, option.label, usual), option, usual)
            value = value or option.default
        else:
            value = self._number(option, usual)
        self.values[name] = value
        return value

    def ask_among(self, name: str, choices: Sequence[str], usual: str | None) -> Any:
        """For an option whose choices depend on the data, or on another option."""
        self.values[name] = self._one(self.model.declared()[name], choices, usual)
        return self.values[name]

    def ask_the_rest(self, without: Collection[str] = ()) -> None:
        for name in self.model.declared():
            if name not in self.values and name not in without:
                self.ask(name)

    @property
    def given(self) -> dict[str, Any]:
        """An input that was left empty takes its option's default."""
        return {name: value for name, value in self.values.items() if value is not None}

    def choose(
        self,
        label: str,
        choices: Sequence[str],
        usual: str | None,
        key: str,
        help: str | None = None,
    ) -> str | None:
        if not self.is_drawn:
            return chosen(choices, usual, key)
        return choose(label, choices, usual, key, help)

    def _input(self, draw: Callable[..., Any], option: Option, usual: Any, label: str = "") -> Any:
        if self.scope is None:
            return draw(help=option.help)
        key = _key(self.scope, option, label)
        shown = recall(key, usual)
        if option.hint.kind == "columns":
            shown = [column for column in shown if column in self.columns]
        return draw(help=option.help, **stored_input(key, shown)) if self.is_drawn else shown

    def _typed_list(self, option: Option, usual: Sequence[str], **input: Any) -> list[str]:
        typed = recall(_key(self.scope or "", option), [])
        choices, hint = [*dict.fromkeys([*usual, *typed])], "Type one, and press Enter"
        return st.multiselect(
            option.label, choices, accept_new_options=True, placeholder=hint, **input
        )

    def _column(self, option: Option, is_needed: bool) -> str | None:
        guess = self.usual.get(option.name, guess_column(self.columns, option.hint.guess))
        name = self._one(
            option, self.columns if is_needed else [NO_COLUMN, *self.columns], guess or NO_COLUMN
        )
        # The engine would guess these again, unless it is told that there is none.
        is_refused = guess and option.name in _GUESSED_AGAIN.get(self.model, ())
        return None if name == NO_COLUMN and not is_refused else name

    def _one(self, option: Option, choices: Sequence[str], usual: str | None) -> str | None:
        if self.scope is not None:
            return self.choose(option.label, choices, usual, _key(self.scope, option), option.help)
        place = choices.index(usual) if usual in choices else None
        return st.selectbox(option.label, choices, place, help=option.help)

    def _amounts(self, option: Option, usual: Mapping[str, float]) -> dict[str, float]:
        known = {label_key(str(label)): amount for label, amount in usual.items()}
        amounts = {x: self._number(option, known.get(label_key(x)), x) for x in self.labels}
        return {label: amount for label, amount in amounts.items() if amount is not None}

    def _number(self, option: Option, usual: float | None, label: str = "") -> float | None:
        unit = 100 if option.hint.is_percent else 1

        def shown(value: float | None) -> Any:
            return None if value is None else option.value_type(unit * value)

        least = option.bound("gt") if option.bound("ge") is None else option.bound("ge")
        is_whole = option.value_type is int
        # An input can be emptied only if it starts empty, so its number comes from the session.
        is_optional = bool(label) or option.default is None
        key = None
        if is_optional and self.scope is None:
            key = _key(f"{self.model.__name__} {usual}", option, label)
            st.session_state.setdefault(key, shown(usual))
        draw = partial(
            st.number_input,
            plain(f"{option.label} {label}") if label else option.label,
            shown(least),
            shown(option.bound("le")),
            None if is_optional else shown(usual),
            step=1 if is_whole else 1.0 if option.hint.is_percent else 0.05,
            format="%d" if is_whole else "%g",
            placeholder=option.hint.placeholder,
            key=key,
        )
        value = self._input(draw, option, shown(usual), label)
        return value / unit if value is not None and option.hint.is_percent else value
