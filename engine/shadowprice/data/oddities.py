"""Blanks and unknown values that were met while encoding. Those of several pieces add up."""

from collections import Counter
from dataclasses import dataclass, field

from shadowprice.data.notices import Notice
from shadowprice.errors import quoted

MOST_EXAMPLES = 5


@dataclass
class Oddities:
    """Rows by feature, and a few `examples` of each feature's unknown values."""

    blanks: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)

    def add(self, other: "Oddities") -> None:
        self.blanks += other.blanks
        self.unknown += other.unknown
        for name, values in other.examples.items():
            distinct = dict.fromkeys(self.examples.get(name, []) + values)
            self.examples[name] = list(distinct)[:MOST_EXAMPLES]

    def notices(self, file: str) -> list[Notice]:
        texts = [
            f"{file}: {n_rows:,} rows of '{name}' hold values that were new or rare in training "
            f"(such as {quoted(self.examples[name])}). They are scored as unknown."
            for name, n_rows in self.unknown.items()
        ]
        if blanks := ", ".join(f"{n:,} in '{name}'" for name, n in self.blanks.items()):
            texts.append(f"{file} has blanks: {blanks}. Those rows are still used.")
        return [Notice("info", text) for text in texts]
