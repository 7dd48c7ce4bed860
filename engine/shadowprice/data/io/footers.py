"""Totals and small print below a table are not people."""

import re
from statistics import median

_TOTAL = r"(grand |sub-? ?)?totals?:?|sum:?|summe|gesamt(summe|ergebnis)?|average|mean|all|overall"
_MOST_ROWS = 30
_NUMBER = re.compile(r"-?\d+(\.\d+)?")

# A row's filled cells, by their places.
Cells = dict[int, str]


def count_footer(last_rows: list[list[str]]) -> int:
    """How many of a table's last rows are a total, a remark or empty."""
    rows = [{at: cell.strip() for at, cell in enumerate(row) if cell.strip()} for row in last_rows]
    usual = median([len(row) for row in rows if row] or [0])
    if usual < 2:
        return 0
    for count, row in enumerate(rows[: -_MOST_ROWS - 1 : -1]):
        above = [x for x in rows[: -count - 1] if len(x) > usual / 2]
        if row and not (above and _is_footer(row, above, is_sparse=len(row) <= usual / 2)):
            return count
    return 0


def _is_footer(row: Cells, above: list[Cells], is_sparse: bool) -> bool:
    place, first = min(row.items())
    column = [x[place] for x in above if place in x and not re.fullmatch(_TOTAL, x[place].lower())]
    if re.fullmatch(_TOTAL, first.lower()):
        return len(column) >= len(above) - 2  # Among many, it is a label like any other.
    n_words = len(first.split())
    is_unlike = _shape(first) not in map(_shape, column) or all(
        n_words > len(cell.split()) for cell in column
    )
    if is_unlike and re.search(r"\btotals?\b", first.lower()):
        return is_sparse or _has_sum(row, above)
    if place <= min(map(min, above)) or n_words > 3 or not column:
        return is_sparse and is_unlike
    return len(above) >= 10 and all(map(_NUMBER.fullmatch, row.values())) and _has_sum(row, above)


def _shape(cell: str) -> list[bool]:
    return [bool(re.search(kind, cell)) for kind in (r"\d", r"[^\W\d]", "@", " ")]


def _has_sum(row: Cells, above: list[Cells]) -> bool:
    """Whether one of its numbers is at least all those above it."""

    def total(place: int) -> float:
        return sum(float(x[place]) for x in above if _NUMBER.fullmatch(x.get(place, "")))

    numbers = {place: float(cell) for place, cell in row.items() if _NUMBER.fullmatch(cell)}
    return any(0 < 0.999 * total(place) <= number > 1 for place, number in numbers.items())
