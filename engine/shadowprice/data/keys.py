"""Which of an audience's columns says who each person is."""

import re
from collections.abc import Collection, Sequence
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.design import Answer, Question, Unanswered
from shadowprice.data.encoding import Encoder
from shadowprice.data.ids import count_repeats, id_hashes, id_keys
from shadowprice.data.roles import guess_id
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key, words_of
from shadowprice.options.model import Options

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
    rf"({_PERSON})?(phone|mobile|msisdn|telephone)(number|no)?|({_PERSON})(name)?",
)
_SAMPLE_ROWS = 8_192
_ROWS_TO_TELL, _LEAST_SERIAL = 20, 10_000


def key_of(table: Table, given: str | None, roles: Options, encoder: Encoder) -> str | None:
    """The run's own id column if the audience has it. No feature or other role is guessed."""
    usual = getattr(roles, "id", None)
    others = [feature.name for feature in encoder.features if feature.kind != "id"]
    for option in roles.declared().values():
        named = getattr(roles, option.name) or ()
        if option.hint.kind in ("column", "columns") and option.name != "features":
            others += [named] if isinstance(named, str) else named
    return find_key(table, given or (usual if table.has(usual) else None), others)


def find_key(table: Table, given: str | None, others: Collection[str] = ()) -> str | None:
    """None where rows are numbered. `others` are columns that are known to be something else."""
    if given:
        return None if given == ROW and not table.has(ROW) else table.find(given)
    taken = {*map(column_key, others)}
    free = [x for x in table.columns if column_key(x) not in taken and not table.is_nested(x)]
    sample = table.spread(_SAMPLE_ROWS)
    named, loose = _named(sample, free, _NAMES, 0), person_columns(sample, free)
    if named and re.fullmatch(_NAMES[0], _joined(named[0])):
        return named[0]
    plain = named[0] if named else guess_id(table)
    if plain and plain in free:
        # A plain id may only count the rows, among which an address shows a person twice.
        repeats = {x: count_repeats(id_hashes(table, x)) for x in loose and [plain, *loose]}
        if coarser := [x for x in loose if repeats[x] > repeats[plain]]:
            _ask(table, [plain, *coarser])
        return plain
    if loose:
        return loose[0]
    likely = [x for x in free if table.n_rows >= _ROWS_TO_TELL and _looks_like_key(sample, x)]
    if len(likely) > 1 or (likely and _distinct_share(sample, likely[0]) < 1):
        _ask(table, likely)
    return next(iter(likely), None)


def person_columns(table: Table, among: Sequence[str]) -> list[str]:
    """Those that tell people apart by an address, a telephone or a name."""
    sample = table.spread(_SAMPLE_ROWS)
    return _named(sample, among, _LOOSE_NAMES, max(0.05, min(0.9, 2 / sample.n_rows)))


def names_people(table: Table, column: str) -> bool:
    """By its name and its many values, or by holding e-mail addresses."""
    is_named = any(re.fullmatch(x, _joined(column)) for x in (_NAMES[0], *_LOOSE_NAMES))
    kind = table.kind(column)
    if not is_named and kind != "text":
        return False
    sample = table.spread(_SAMPLE_ROWS)
    if kind == "number" and is_named and not re.fullmatch(_NAMES[0], _joined(column)):
        # 'phone' or 'email' may also be what was spent there.
        is_named = not (sample.numbers(column, is_feature=True) < _LEAST_SERIAL).any()
    values = sample.labels(column).keys
    is_address = 2 * sum(bool(re.fullmatch(r"\S+@\S+", x)) for x in values) > len(values)
    return is_address or (is_named and len(values) > _ROWS_TO_TELL)


def _named(sample: Table, among: Sequence[str], patterns: Sequence[str], least: float) -> list[str]:
    """With over this share of distinct values, the likeliest first."""
    named = (x for pattern in patterns for x in among if re.fullmatch(pattern, _joined(x)))
    return [x for x in named if not sample.is_nested(x) and _distinct_share(sample, x) > least]


def _joined(column: str) -> str:
    return "".join(words_of(column))


def _ask(table: Table, columns: list[str]) -> NoReturn:
    answers = [Answer(f"'{column}' does", "id", column) for column in columns[:5]]
    text = f"{table.name}: which column says who each person is? It may be {quoted(columns, 5)}."
    raise Unanswered([Question(text, [*answers, Answer("None: number the rows", "id", ROW)])])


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
