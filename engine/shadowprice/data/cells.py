"""One value of a request, read as a table's cell would be.

Usual spellings are read directly, since a table takes longer than a whole decision may.
"""

import datetime
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pyarrow as pa

from shadowprice.data.ids import WHOLE_FLOAT
from shadowprice.data.parsing import NO_VALUE
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.names import label_key

Features = Mapping[str, Any]

MAX_TEXT = 1_000
_LARGEST = 1e30
_EPOCH = datetime.date(1970, 1, 1)


def plain(value: Any) -> str | float | None:
    """As JSON holds it, with None for any kind of blank."""
    if value is None or type(value) in (int, bool):
        return value
    if isinstance(value, float):
        return None if value != value else float(min(max(value, -_LARGEST), _LARGEST))
    if isinstance(value, str) and len(value) <= MAX_TEXT and "\0" not in value:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if getattr(value, "shape", None) == ():  # One of NumPy's.
        return plain(value.item())
    if hasattr(value, "__float__") and not hasattr(value, "__len__"):
        return plain(float(value))
    raise InputError(f"is not a number, a date or a text of up to {MAX_TEXT:,} characters.")


def number_of(value: str | float | None) -> float:
    """NaN for a blank."""
    if isinstance(value, str):
        return _parsed(value, is_date=False)
    return math.nan if value is None else float(min(max(value, -_LARGEST), _LARGEST))


def day_of(value: str | float | None) -> float:
    """Since 1970 in UTC, or NaN."""
    return math.nan if value is None else _parsed(text_of(value), is_date=True)


def text_of(value: str | float | None) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = "" if value is None else str(value).strip()
    return re.sub(WHOLE_FLOAT, r"\1", text) if text.endswith("0") and "." in text else text


@lru_cache(maxsize=2**14, typed=True)
def label_of(value: str | float | None) -> str:
    return label_key(text_of(value))


@lru_cache(maxsize=2**14)
def _parsed(text: str, is_date: bool) -> float:
    if text.strip().lower() in NO_VALUE:
        return math.nan
    try:
        if not is_date:
            return number_of(float(text))
        if text.isdigit():  # Python would read Unix time as a year, a month and a day.
            raise ValueError
        moment = datetime.datetime.fromisoformat(text)
        return ((moment.astimezone(datetime.UTC) if moment.tzinfo else moment).date() - _EPOCH).days
    except (ValueError, OverflowError):
        table = Table("", pa.table({"value": [text]}), "")
    try:
        return float((table.days("value") if is_date else table.numbers("value", True))[0])
    except InputError:
        remedy = "a date, such as 2024-12-31" if is_date else "a number"
        raise InputError(f"is '{text[:40]}'. Give {remedy}.") from None
