"""A table in a database is named by a URL, whose fragment is its schema and its name."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from shadowprice.errors import InputError, quoted

T = TypeVar("T")

SYSTEMS = ("postgresql", "sqlite", "snowflake", "bigquery")
_SECRETS = re.compile(r"passw|secret|token|key|pwd", re.IGNORECASE)
_STATED_PASSWORD = re.compile(r"\b(password|pwd)\s*=", re.IGNORECASE)
_NO_PASSWORD = (
    "A database address must hold no password. Put that in the environment, as PGPASSWORD or "
    "SNOWFLAKE_PASSWORD."
)


@dataclass(frozen=True)
class Address:
    """`names` are the table's, after any schema's. A connection alone has none."""

    url: SplitResult
    names: tuple[str, ...]

    @classmethod
    def of(cls, source: object) -> "Address | None":
        """None for anything but a URL. No refusal repeats it, since it may hold a secret."""
        if not isinstance(source, str):
            return None
        if _STATED_PASSWORD.search(source):
            raise InputError(_NO_PASSWORD)
        if not re.match(r"\s*[a-zA-Z][\w+:]+://", source):
            return None
        try:
            url = urlsplit(re.sub(r"^postgres:", "postgresql:", source.strip()))
        except ValueError:
            raise InputError("That database address cannot be read. Check its host.") from None
        # A password may itself hold a / or a #, which would hide it from the parser.
        has_password = url.scheme != "sqlite" and re.match(r"[^/]*://[^/@]*:.*@", source)
        if has_password or any(_SECRETS.search(key) for key, _ in parse_qsl(url.query)):
            raise InputError(_NO_PASSWORD)
        if url.scheme not in SYSTEMS:
            raise InputError(f"An address must begin with one of {quoted(SYSTEMS)}, and ://.")
        names = tuple(map(unquote, url.fragment.split(".", 1))) if url.fragment else ()
        return cls(url._replace(fragment=""), names)

    def may_name(self, names: tuple[str, ...]) -> bool:
        """A table may be named with or without its schema, and in SQLite in any letter case."""
        fold = str.lower if self.url.scheme == "sqlite" else str
        return all(fold(x) == fold(y) for x, y in zip(names[::-1], self.names[::-1], strict=False))

    def at(self, *names: str) -> str:
        """The address of another table on this connection."""
        return f"{self.connection}#" + ".".join(quote(x, " ").replace(".", "%2E") for x in names)

    @property
    def connection(self) -> str:
        url = self.url
        return f"{url.scheme}://{url.netloc}{url.path}" + f"?{url.query}" * bool(url.query)

    @property
    def path(self) -> Path | None:
        """SQLite's. As in SQLAlchemy, three slashes begin a relative one, and four an absolute."""
        path = Path(unquote(self.url.path.removeprefix("/")))
        return path.expanduser() if self.url.scheme == "sqlite" else None

    @property
    def name(self) -> str:
        return ".".join(self.names) or "The database"


def without_secrets(source: T) -> T:
    """It is checked before anything can print or store it."""
    sources: Any = source if isinstance(source, list | tuple) else [source]
    for each in sources:
        Address.of(each)
    return source
