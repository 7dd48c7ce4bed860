"""The ways that people and spreadsheets spell names, numbers and dates."""

import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data import database

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n")
NO_VALUE = (*BLANKS, "none", "unknown", "missing", "nat", "-", "–", "—", "?", ".")
YES = ("true", "yes", "y", "t")
NO = ("false", "no", "n", "f")
# `#N/A` is none of these: it is how a lookup says that someone is not on a list.
SHEET_ERROR = r"^\s*#(REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)\s*$"
# What a spreadsheet would run. Our CSV files put one more ' before it.
FORMULA = r"^'*([\s\v\x1c-\x1f\x85\p{Z}]*[=+\-@]|[\t\r])"

_ORNAMENTS = r"[\p{Sc}\p{Zs}'’%]|^(usd|eur|gbp|chf)|(usd|eur|gbp|chf|\+)$"
_SECONDS_A_DAY = 86_400
_GROUPING_MARK = {".": ",", ",": "."}
_DATE_ORDERS = (
    ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"),
    ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"),
)
_PLAIN_DATES = (
    *("%d.%m.%y", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
# Five digits are a spreadsheet's serial number, eight are year, month and day, and ten Unix time.
_DAYS_QUERY = r"""
    SELECT (CASE
        WHEN regexp_full_match(date, '\d{5}(\.\d+)?') THEN DATE '1899-12-30' + date[:5]::INTEGER
        WHEN regexp_full_match(date, '\d{8}') THEN try_strptime(date, '%Y%m%d')::DATE
        WHEN regexp_full_match(date, '\d{10}(\d{3})*(\.\d+)?')
            THEN DATE '1970-01-01' + (date[:10]::BIGINT // 86400)::INTEGER
        ELSE coalesce(try_strptime(date, $1)::DATE, try_cast(date AS DATE))
    END - DATE '1970-01-01')::DOUBLE AS days FROM dates
"""


def as_text(values: pa.Array) -> pa.Array:
    """A number is spelt the same whichever type stores it."""
    text = values.cast(pa.string())
    if pa.types.is_decimal(values.type):
        spare_zeros = r"^(-?\d+)\.0+$|^(-?\d+\.\d*[1-9])0+$|^(0)E-\d+$"
        return pc.replace_substring_regex(text, spare_zeros, r"\1\2\3")
    if pa.types.is_floating(values.type):
        whole = values.cast(pa.int64(), safe=False)
        is_whole = pc.equal(whole.cast(values.type, safe=False), values)
        return pc.if_else(is_whole, whole.cast(pa.string()), text)
    return text


def unescaped(text: pa.Array) -> pa.Array:
    """Without the ' that our CSV files put before a formula."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({FORMULA[1:]})", r"\1")


def today() -> datetime.date:
    """In UTC, so that it is the same on every machine."""
    return datetime.datetime.now(datetime.UTC).date()


def tidy(column: pa.Array) -> pa.Array:
    """Lower-case text without outer spaces, and null where the cell says that it has no value."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column)))
    return pc.if_else(pc.is_in(text, pa.array(NO_VALUE)), None, text)


def parse_numbers(text: pa.Array, decimal_mark: str) -> np.ndarray:
    """Read tidy text such as '$1,200.50', '(3)', '12%' or 'yes'; NaN where it is no number."""
    point, group = re.escape(decimal_mark), re.escape(_GROUPING_MARK[decimal_mark])
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    pattern = rf"^[+-]?({whole}({point}\d*)?|{point}\d+)(e[+-]?\d+)?$"

    bare = pc.replace_substring_regex(text, _ORNAMENTS, "")
    bare = pc.replace_substring_regex(bare, r"^\((.*)\)$|^−(.*)$", r"-\1\2")
    bare = pc.if_else(pc.is_in(bare, pa.array(YES)), "1", bare)
    # Accountants write zero as '$ -'.
    bare = pc.if_else(pc.is_in(bare, pa.array([*NO, "-"])), "0", bare)
    bare = pc.if_else(pc.match_substring_regex(bare, pattern), bare, None)
    bare = pc.replace_substring(bare, _GROUPING_MARK[decimal_mark], "")
    values = pc.replace_substring(bare, decimal_mark, ".").cast(pa.float64())
    values = pc.if_else(pc.ends_with(text, "%"), pc.divide(values, 100), values)
    return np.asarray(values)


def parse_days(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970 when 01/02 is read day first, and month first; NaN where it is no date."""
    dates = pc.replace_substring_regex(text, r"[ t,]+\d{1,2}:\d\d.*$", "").dictionary_encode()
    with database.connect() as db:
        db.register("dates", pa.table({"date": dates.dictionary}))
        day_first, month_first = (
            db.sql(_DAYS_QUERY, params=[[*order, *_PLAIN_DATES]]).to_arrow_table()["days"]
            for order in _DATE_ORDERS
        )
    # A time with an offset falls on its day in UTC, as it does when Parquet stores it.
    is_zoned = pc.any(pc.match_substring_regex(text, r":\d\d(\.\d+)?\s*[+-]\d\d")).as_py()
    carried = _utc_seconds(text) // _SECONDS_A_DAY if is_zoned else 0
    return (
        day_first.take(dates.indices).to_numpy() + carried,
        month_first.take(dates.indices).to_numpy() + carried,
    )


def parse_seconds(column: pa.Array) -> np.ndarray:
    """The clock time after a date, in seconds since midnight in UTC; 0 where there is none."""
    return _utc_seconds(column) % _SECONDS_A_DAY


def _utc_seconds(column: pa.Array) -> np.ndarray:
    clock = r"(?P<h>\d{1,2}):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))?\s*(?P<half>[ap]m)?"
    zone = r"\s*(?:(?P<zone_h>[+-]\d\d):?(?P<zone_m>\d\d)?)?"
    parts = pc.extract_regex(tidy(column), clock + zone)

    def number(name: str) -> np.ndarray:
        text = pc.struct_field(parts, name).fill_null("")
        return np.asarray(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))

    half = np.asarray(pc.struct_field(parts, "half").fill_null(""))
    hours = np.where(half == "", number("h"), number("h") % 12 + 12 * (half == "pm"))
    minutes = number("m") - np.copysign(number("zone_m"), number("zone_h"))
    return 3_600 * (hours - number("zone_h")) + 60 * minutes + number("s")
