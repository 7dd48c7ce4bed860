"""Which of a table's columns hold a user's own scores, and for which offers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from shadowprice.data.notices import Notice
from shadowprice.data.roles import MAX_OFFERS
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key, label_key

_NO_OFFER = re.compile(
    r"last|past|prev(ious)?|prior|before|ytd|lifetime|total|hist(ory|oric(al)?)?|\d+(d|m|y|days?)|"
    r"year|month|(de|percen|quan|quar)[ct]ile|rank|bin|bucket|lower|upper|lb|ub|ci|se|sd|std(err)?|"
    r"var(iance)?|error|true|actual"
)
_LAYOUT = (
    "Give revenue_<label> for every offer and the control, or uplift_<label> for every offer but "
    "the control."
)


@dataclass(frozen=True)
class ScoreColumns:
    """For each of the `labels`, its columns, if it has any. Uplifts have none for the control."""

    labels: list[str]
    revenue: list[str | None]
    cost: list[str | None]

    @classmethod
    def of(cls, table: Table, labels: list[str], prefix: str = "") -> "ScoreColumns":
        levels, uplifts, costs = (
            _of_labels(scores_named(table, prefix, x), labels)
            for x in ("revenue", "uplift", "cost")
        )
        has_levels = all(levels) or (any(levels[1:]) and not any(uplifts))
        word, revenue = ("revenue", levels) if has_levels else ("uplift", [None, *uplifts[1:]])
        for name, columns, first in ((word, revenue, int(not has_levels)), ("cost", costs, 1)):
            pairs = [*zip(labels, columns, strict=True)][first:]
            missing = [f"{prefix}{name}_{label}" for label, column in pairs if not column]
            if missing and name != "cost":
                table.refuse(
                    f"there is no column {quoted(missing)}. {_LAYOUT} The offers are "
                    f"{quoted(labels)}, and its columns {quoted(table.columns)}."
                )
            if missing and any(costs):
                table.refuse(f"there is no column {quoted(missing)}. Give a cost for every offer.")
        return cls(labels, revenue, costs)

    @property
    def has_levels(self) -> bool:
        return self.revenue[0] is not None

    @property
    def names(self) -> list[str]:
        return [column for column in (*self.revenue, *self.cost) if column]

    def unused(self, table: Table, prefix: str, others: Sequence[str]) -> list[Notice]:
        """About columns that are named like scores, but for `others`, which have a role."""
        words = ("revenue", "uplift", "cost") if self.has_levels else ("uplift", "cost")
        named = (x for word in words for x in scores_named(table, prefix, word).values())
        if not (spare := [x for x in named if x not in (*self.names, *others)]):
            return []
        text = f"{quoted(spare)} is not used. The scores are those in {quoted(self.names)}."
        return [Notice("warning", text)]


def scores_named(table: Table, prefix: str, word: str) -> dict[str, str]:
    """By label, the columns that are named `word` and then a label."""
    pattern = re.compile(rf"\s*{re.escape(prefix)}{word}[\s_]+(.*\S)\s*", re.IGNORECASE)
    return {found[1]: x for x in table.columns if (found := pattern.fullmatch(x))}


def scored_labels(table: Table, control: str, offers: Sequence[str], prefix: str) -> list[str]:
    """With no experiment, the columns name the offers. The control comes first."""
    levels, uplifts = (scores_named(table, prefix, x) for x in ("revenue", "uplift"))
    [own_level], [own_uplift] = (_of_labels(x, [control]) for x in (levels, uplifts))
    if own_uplift and not own_level and table.numbers(own_uplift).any():
        table.refuse(
            f"'{own_uplift}' is an uplift, so '{control}' is not the control. Give the label "
            "that the uplifts are measured against (--control)."
        )
    if levels and not (own_level or uplifts):
        table.refuse(
            f"there is no column '{prefix}revenue_{control}' for the control. Choose one of "
            f"{quoted(levels)} (--control)."
        )
    named = offers or [*(levels if own_level and len(levels) > 1 else uplifts)]
    others = {_key(x): x for x in named if _key(x) != _key(control)}
    if not 0 < len(others) < MAX_OFFERS:
        table.refuse(
            f"it has scores for {len(others)} offers, and 1 to {MAX_OFFERS - 1} are needed. "
            f"{_LAYOUT} Its columns are {quoted(table.columns)}."
        )
    is_sure = offers or (_key(control), *others) == ("false", "true")
    if doubtful := [] if is_sure else [x for x in others.values() if _is_no_offer(x, others)]:
        table.refuse(
            f"its columns would make an offer of {quoted(doubtful)}. Name the offers (--offer), or "
            "remove the columns that are not scores."
        )
    return [control, *sorted(others.values(), key=label_key)]


def _is_no_offer(label: str, keys: Collection[str]) -> bool:
    """As in `revenue_last_year`, `uplift_decile`, or `uplift_mail_upper` beside `uplift_mail`."""
    is_longer = any(_key(label).startswith(f"{key}_") for key in keys)
    return is_longer or any(_NO_OFFER.fullmatch(word) for word in _key(label).split("_"))


def _of_labels(named: dict[str, str], labels: Sequence[str]) -> list[str | None]:
    keyed = {_key(label): column for label, column in named.items()}
    return [keyed.get(_key(label)) for label in labels]


def _key(label: str) -> str:
    """A column's name may have `_` where the label has a space."""
    return column_key(label_key(label))
