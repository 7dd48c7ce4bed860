"""Which column names, and which labels, count as the same."""

import re
import unicodedata
from functools import lru_cache


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def label_key(label: str) -> str:
    """What is left of a label without its case, spare spaces and a number's spare zeros."""
    return re.sub(r"^(-?\d+)(?:\.0+|,00?)$|^(-?\d+\.\d*[1-9])0+$", r"\1\2", _folded(label))


@lru_cache(maxsize=4_096)
def column_key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", _folded(name))


def words_of(name: str) -> list[str]:
    """The words in a column's name, however they are joined: `storeID` has 'store' and 'id'."""
    return re.findall(r"[^\W\d_]+", _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
