"""The record of live decisions, in SQLite or PostgreSQL.

It has a table of decisions, one of the campaign's history, and one row for its state. Every change
locks that row first, which is what lets several servers keep one budget.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from shadowprice.data.database import quoted_name
from shadowprice.errors import InputError
from shadowprice.options.addresses import Address
from shadowprice.options.types import FilePath

TABLE = "shadowprice_ledger"
_APPLICATION = b"SHPL"
_WAIT_SECONDS = 3
_MOST_PARAMETERS = 30_000
_TYPES = {str: "TEXT", float: "DOUBLE PRECISION", int: "BIGINT"}


class LedgerDown(InputError):
    """It cannot be reached, or written."""


@dataclass(frozen=True)
class Layout:
    """The names that the run's own tables have. A gain is `origin` + `sign` × the outcome."""

    id: str
    treatment: str
    control: str
    revenue: str
    cost: str | None
    redeemed: str | None
    time: str | None
    counts_people: bool
    origin: float
    sign: float


class Entry(NamedTuple):
    """One decision. `features` is JSON, and `revenue` and `cost` are null until they come."""

    id: str
    number: int
    time: str
    treatment: str
    propensity: float
    randomised: int
    eligible_offers: int
    expected_revenue: float
    expected_cost: float
    uplift: float
    is_fixed: int
    shadow_price: float
    reason: str
    run: str
    features: str
    revenue: float = None  # type: ignore[assignment]
    cost: float = None  # type: ignore[assignment]


class Moment(NamedTuple):
    """`time` is in seconds since 1970."""

    time: float
    decisions: int
    spent: float
    planned: float
    shadow_price: float


class Ledger:
    """It connects when it is used, and again after any fault."""

    def __init__(self, place: FilePath, may_create: bool = False) -> None:
        address = Address.of(place)
        if address and address.url.scheme not in ("postgresql", "sqlite"):
            raise InputError("A ledger is a file, or in PostgreSQL.")
        self._server = address.connection if address and not address.path else None
        self.path = None if self._server else address.path if address else Path(place).expanduser()
        self.name = self.path.name if self.path else "The ledger"
        *schema, table = (address.names if address else ()) or (TABLE,)
        self._decisions, self._history, self._state = (
            ".".join(map(quoted_name, (*schema, table + x))) for x in ("", "_history", "_state")
        )
        self._db: Any = None
        self._may_create = may_create

    @staticmethod
    def is_file(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return file.read(72)[68:] == _APPLICATION
        return False

    def create(self) -> None:
        def columns(kind: Any) -> str:
            return ", ".join(f"{x} {_TYPES[y]}" for x, y in kind.__annotations__.items())

        if (path := self.path) and path.exists() and path.stat().st_size and not self.is_file(path):
            raise InputError(f"{path} is not a ledger. Give a new file's name.")
        with self.transaction():
            if self._server:  # Servers that start together would each create the tables.
                self._run("SELECT pg_advisory_xact_lock(hashtext(?))", self._state)
            state = "one BIGINT PRIMARY KEY, account TEXT, policy TEXT, layout TEXT, content BYTEA"
            for table, definition in (
                (self._decisions, f"{columns(Entry)}, PRIMARY KEY (id)"),
                (self._history, columns(Moment)),
                # The policy has a row of its own, or every decision would write it again.
                (self._state, state),
            ):
                self._run(f"CREATE TABLE IF NOT EXISTS {table} ({definition})")
            self._run(f"INSERT INTO {self._state} (one) VALUES (1), (2) ON CONFLICT DO NOTHING")
        self._may_create = False  # A ledger that has gone must not begin again from nothing.

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self._run("BEGIN" if self._server else "BEGIN IMMEDIATE")
            yield
            if self.path and not self._is_same_file():
                raise LedgerDown(f"{self.name} has been moved or deleted.")
            self._run("COMMIT")
        except BaseException:
            self.close()
            raise

    def state(self, locks: bool = False) -> tuple[str | None, str | None]:
        """The account, and the key of the policy."""
        lock = " FOR UPDATE" * bool(locks and self._server)
        return self._run(f"SELECT account, policy FROM {self._state} WHERE one = 1{lock}")[0]

    def keep(self, account: str) -> None:
        self._run(f"UPDATE {self._state} SET account = ? WHERE one = 1", account)

    def policy(self) -> bytes:
        return bytes(self._run(f"SELECT content FROM {self._state} WHERE one = 2")[0][0])

    def layout(self) -> Layout | None:
        [(stored,)] = self._run(f"SELECT layout FROM {self._state} WHERE one = 2")
        return Layout(**json.loads(stored)) if stored else None

    def publish(self, key: str, content: bytes, layout: Layout) -> None:
        self._run(f"UPDATE {self._state} SET policy = ? WHERE one = 1", key)
        query = f"UPDATE {self._state} SET content = ?, layout = ? WHERE one = 2"
        self._run(query, content, json.dumps(vars(layout)))

    def find(self, ids: Sequence[str]) -> dict[str, Entry]:
        rows = self._run(f"SELECT * FROM {self._decisions} WHERE id IN {_marks(len(ids))}", *ids)
        return {row[0]: Entry(*row) for row in rows}

    def add(self, rows: Sequence[Entry] | Sequence[Moment]) -> None:
        size = _MOST_PARAMETERS // len(Entry._fields)
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            table = self._decisions if isinstance(part[0], Entry) else self._history
            marks = ", ".join([_marks(len(part[0]))] * len(part))
            self._run(f"INSERT INTO {table} VALUES {marks}", *(x for row in part for x in row))

    def settle(self, entry: Entry) -> None:
        query = f"UPDATE {self._decisions} SET revenue = ?, cost = ? WHERE id = ?"
        self._run(query, entry.revenue, entry.cost, entry.id)

    def entries(self, after: int = 0) -> list[Entry]:
        query = f"SELECT * FROM {self._decisions} WHERE number > ? ORDER BY number"
        return [Entry(*row) for row in self._run(query, after)]

    def history(self) -> list[Moment]:
        return [Moment(*x) for x in self._run(f"SELECT * FROM {self._history} ORDER BY decisions")]

    def close(self) -> None:
        """What was not committed is undone."""
        db, self._db = self._db, None
        if db:
            db.close()

    def _run(self, query: str, *parameters: object) -> list[Any]:
        driver = _psycopg() if self._server else sqlite3
        try:
            self._db = self._db or self._connect()
            if self._server and parameters:
                query = query.replace("%", "%%").replace("?", "%s")
            cursor = self._db.execute(query, parameters or (None if self._server else ()))
            return cursor.fetchall() if cursor.description else []
        except (driver.Error, OSError) as error:
            self.close()
            cause = " ".join(str(error).split())[:300]
            raise LedgerDown(f"{self.name} cannot be used: {cause}") from None

    def _connect(self) -> Any:
        if self._server:
            wait = 1_000 * _WAIT_SECONDS
            db = _psycopg().connect(
                self._server, autocommit=True, connect_timeout=_WAIT_SECONDS, tcp_user_timeout=wait
            )
            # A server that freezes with the lock must not stop the others for long.
            db.execute(f"SET lock_timeout = {wait}")
            db.execute(f"SET idle_in_transaction_session_timeout = {3 * wait}")
            return db
        assert self.path
        is_new = self._may_create and not self.is_file(self.path)
        if is_new:
            self.path.touch(0o600)
        address = f"{self.path.resolve().as_uri()}?mode=rw"
        db = sqlite3.connect(
            address, _WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        if is_new:
            db.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}")
            db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        self._file = self.path.stat().st_ino
        return db

    def _is_same_file(self) -> bool:
        """SQLite would go on writing to a file that nobody can open again."""
        with suppress(OSError):
            return bool(self.path and self.path.stat().st_ino == self._file)
        return False


def _marks(n_values: int) -> str:
    return f"({', '.join('?' * n_values)})"


def _psycopg() -> Any:
    try:
        import psycopg
    except ImportError as error:
        raise InputError(
            "The driver for postgresql is not installed. In Shadowprice's folder, run: "
            "pip install '.[postgresql]'"
        ) from error
    return psycopg
