"""A table's columns, as things that the offers may have followed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from shadowprice.data.checks.features import why_useless
from shadowprice.data.coarsening import round_number
from shadowprice.data.parsing import NO_VALUE, parse_seconds
from shadowprice.data.sampling import generator
from shadowprice.data.table import Kind, Table
from shadowprice.errors import InputError

_LEAST_MEAN_GROUP = 20
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Variable:
    """`codes` number its distinct values, which are its `levels`.

    Numbers and dates are numbered in order, and have `values`, with NaN for a blank. Text is
    numbered from the commonest.
    """

    name: str
    kind: Kind
    codes: np.ndarray
    levels: np.ndarray
    values: np.ndarray
    is_blank: np.ndarray

    @classmethod
    def read(cls, table: Table, column: str) -> "Variable":
        name, kind = table.find(column), table.kind(column)
        if kind != "text":
            # A column that cannot be read is refused only if it becomes a feature.
            with suppress(InputError):
                if kind == "date":
                    values = table.days(name) + parse_seconds(table.raw(name)) / _SECONDS_A_DAY
                else:
                    values = table.numbers(name, is_feature=True)
                return cls.of_numbers(name, values, kind)
        labels = table.labels(name)
        is_blank = np.isin(labels.keys, NO_VALUE)[labels.codes]
        return cls(
            name, "text", labels.codes, np.array(labels.names, object), labels.codes, is_blank
        )

    @classmethod
    def of_numbers(cls, name: str, values: np.ndarray, kind: Kind = "number") -> "Variable":
        levels, codes = np.unique(values, return_inverse=True)
        return cls(name, kind, codes, levels, values.astype(float), np.isnan(values))

    @classmethod
    def order_of(cls, ids: "Variable") -> "Variable":
        """Ids are often given in turn, so `C9` comes before `C10`."""
        if ids.is_ordered:
            return ids
        text = ids.levels.astype(str)
        places = np.lexsort((text, np.char.str_len(text))).argsort()
        return cls.of_numbers(ids.name, np.where(ids.is_blank, np.nan, places[ids.codes]))

    def __getitem__(self, rows: np.ndarray) -> "Variable":
        return replace(
            self, codes=self.codes[rows], values=self.values[rows], is_blank=self.is_blank[rows]
        )

    @property
    def is_ordered(self) -> bool:
        return self.kind != "text"

    @property
    def has_large_groups(self) -> bool:
        """Whether its values can be strata as they are."""
        return len(self.levels) * _LEAST_MEAN_GROUP <= len(self.codes)

    @cached_property
    def upper_half(self) -> np.ndarray:
        """Above the median, or not the commonest text."""
        middle = np.median(self.codes) if self.is_ordered else 0
        return self.codes > middle if (self.codes > middle).any() else self.codes >= middle

    def ranks(self) -> np.ndarray:
        """Each level's middle rank, from 0 to 1. Blanks are in the middle."""
        counts = np.bincount(self.codes, ~self.is_blank)
        return np.where(counts, (counts.cumsum() - counts / 2) / max(counts.sum(), 1), 0.5)

    def normal_scores(self) -> np.ndarray:
        return ndtri(self.ranks().clip(1e-3, 1 - 1e-3))[self.codes]

    @cached_property
    def describes_people(self) -> bool:
        """Unlike an id, a row number, a constant or free text."""
        return why_useless(self.name, self.kind, self.values, is_chosen=False) is None

    @property
    def groups(self) -> np.ndarray:
        """Its codes, with each blank as a group of its own."""
        return np.where(self.is_blank, len(self.levels) + np.arange(len(self.codes)), self.codes)

    def label(self, code: int, is_round: bool = False) -> str:
        level = self.levels[code]
        if not self.is_ordered:
            return str(level) or "blank"
        if np.isnan(level):
            return "blank"
        if self.kind == "number":
            return round_number(level) if is_round else f"{level:.15g}"
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(level * _SECONDS_A_DAY))
        return moment.isoformat(" ", "minutes").removesuffix(" 00:00")


def combined(columns: Iterable[np.ndarray]) -> np.ndarray:
    """One number for each combination of the columns' values, in the order first seen."""
    codes = np.zeros(1, np.int64)
    for column in columns:
        own, levels = pd.factorize(column, use_na_sentinel=False)
        codes, _ = pd.factorize(codes * len(levels) + own)
    return codes


def first_rows(groups: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(groups, return_index=True)[1])


def pairs_within(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row of a group with the next, in a random order: files are often sorted by offer."""
    shuffled = generator("pairs").permutation(len(groups))
    order = shuffled[groups[shuffled].argsort(kind="stable")]
    is_pair = np.diff(groups[order]) == 0
    return order[:-1][is_pair], order[1:][is_pair]
