"""Which of an audience's columns says who each person is."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.design import Answer, Question, Unanswered
from shadowprice.data.ids import id_keys
from shadowprice.data.roles import guess_id
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key, words_of

ROW = "row"

_PERSON = (
    "customer|cust|user|person|client|member|account|subscriber|contact|loyalty|shopper|patient|"
    "donor|guest|player|kunden?"
)
_KEY = "id|uuid|guid|uid|number|num|no|nr|nummer|key|code|ref|reference"
# The likeliest first. A name's words are joined before they are compared.
_NAMES = (
    rf"({_PERSON})({_KEY})|id({_PERSON})",
    r"id|uuid|guid|uid",
)
# These may also be a flag or a kind, such as whether someone takes e-mail.
_LOOSE_NAMES = (
    rf"({_PERSON}|hashed)?e?mail(address|hash)?",
    rf"({_PERSON})?(phone|mobile|msisdn|telephone)(number|no)?|{_PERSON}",
)
_SAMPLE_ROWS = 8_192
_ROWS_TO_TELL = 20


def find_key(table: Table, given: str | None, others: Collection[str] = ()) -> str | None:
    """None where rows are numbered. `others` are columns that are known to be something else."""
    if given:
        return None if given == ROW and not table.has(ROW) else table.find(given)
    taken = {*map(column_key, others)}
    free = [x for x in table.columns if column_key(x) not in taken and not table.is_nested(x)]
    sample = table.spread(_SAMPLE_ROWS)
    for pattern in (*_NAMES, *_LOOSE_NAMES):
        least_share = 0 if pattern in _NAMES else max(0.05, min(0.9, 2 / sample.n_rows))
        for column in free:
            is_named = re.fullmatch(pattern, "".join(words_of(column)))
            if is_named and _distinct_share(sample, column) > least_share:
                return column
    if (guessed := guess_id(table)) in free:
        return guessed
    likely = [x for x in free if table.n_rows >= _ROWS_TO_TELL and _looks_like_key(sample, x)]
    if len(likely) == 1 and _distinct_share(sample, likely[0]) == 1:
        return likely[0]
    if likely:
        answers = [Answer(f"'{column}' does", "id", column) for column in likely[:5]]
        text = f"{table.name}: which column says who each person is? It may be {quoted(likely, 5)}."
        raise Unanswered([Question(text, [*answers, Answer("None: number the rows", "id", ROW)])])
    return None


def _distinct_share(sample: Table, column: str) -> float:
    keys = id_keys(sample.raw(column)).drop_null()
    return len(keys.unique()) / sample.n_rows


def _looks_like_key(sample: Table, column: str) -> bool:
    """Text that seldom repeats, or whole numbers that are all different or of one length."""
    kind, share = sample.kind(column), _distinct_share(sample, column)
    if kind != "number" or share <= 0.5:
        return kind == "text" and share > 0.5
    keys: pa.Array = id_keys(sample.raw(column)).drop_null()
    is_whole = pc.all(pc.match_substring_regex(keys, r"^\+?\d+$")).as_py()
    return bool(is_whole and (share > 0.98 or len(pc.utf8_length(keys).unique()) == 1))
