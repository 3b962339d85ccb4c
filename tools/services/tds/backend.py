"""One session's connection to PostgreSQL, on which it gives SQL Server's transactions."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from tools.services.tds.errors import SqlError, unsupported
from tools.services.tds.pool import Pool
from tools.services.tds.sql_types import Column
from tools.services.tds.storage import escape, postgres_type, unescape

_ERRORS = {
    "21000": (512, "Subquery returned more than 1 value."),
    "22003": (8115, "Arithmetic overflow error converting expression."),
    "22012": (8134, "Divide by zero error encountered."),
    "2BP01": (3726, "Could not drop the object because it is referenced by a FOREIGN KEY constraint."),
    "40001": (3960, "Snapshot isolation transaction aborted due to update conflict."),
    "40P01": (1205, "Transaction was deadlocked on lock resources and has been chosen as the deadlock victim."),
    "42803": (8120, "A column is not contained in either an aggregate function or the GROUP BY clause."),
    "42830": (1776, "There are no primary or candidate keys in the referenced table that match the foreign key."),
    "42P01": (208, "Invalid object name."),
    "55P03": (1222, "Lock request time out period exceeded."),
}


class CancelledError(Exception):
    """The client sent an attention, or went away."""


class Backend:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._connection = pool.lend()
        self.cancelled = threading.Event()
        self.depth = 0  # @@TRANCOUNT
        self.snapshot = False
        self.lock_timeout = -1
        # PostgreSQL's transaction begins with the first access to data, which is when SQL Server takes its snapshot.
        self._begun = False
        self._statements = 0
        self._savepoints: list[str] = []
        self._running = False
        self._running_lock = threading.Lock()

    def close(self) -> None:
        self._pool.take_back(self._connection)

    def cancel(self) -> None:
        """From any thread. It may come just too early for a statement, so repeat it."""
        self.cancelled.set()
        with self._running_lock:
            if self._running:
                self._connection.cancel_safe()

    def commit(self) -> None:
        self.depth -= 1
        if self.depth == 0:
            self._end("COMMIT")

    def roll_back(self) -> None:
        self.depth = 0
        self._end("ROLLBACK")

    def save(self, name: str) -> None:
        self._begin()
        self._connection.execute(f"SAVEPOINT saved{len(self._savepoints)}")
        self._savepoints.append(name)

    def roll_back_to(self, name: str) -> None:
        if name not in self._savepoints:
            raise SqlError(6401, f"Cannot roll back {name}. No transaction or savepoint of that name was found.")
        while self._savepoints[-1] != name:
            self._savepoints.pop()
        self._connection.execute(f"ROLLBACK TO saved{len(self._savepoints) - 1}")

    def _begin(self) -> None:
        if not self._begun:
            level = "REPEATABLE READ" if self.snapshot else "READ COMMITTED"
            self._connection.execute(f"BEGIN ISOLATION LEVEL {level}")
            self._begun = True

    def _end(self, how: str) -> None:
        if self._begun:
            self._begun, self._savepoints = False, []
            self._connection.execute(how)

    @contextmanager
    def statement(self, *, touches_data: bool = True, keep: bool = True) -> Iterator[None]:
        """What happens within is undone by an error, which leaves any transaction open."""
        if not self._begun and not touches_data:
            yield
            return
        self._begin()
        timeout = 0 if self.lock_timeout < 0 else max(self.lock_timeout, 1)
        self._connection.execute(f"SAVEPOINT s; SET lock_timeout = {timeout}")
        self._statements += 1
        succeeded = False
        try:
            yield
            succeeded = True
        finally:
            self._statements -= 1
            self._connection.execute("RELEASE s" if succeeded and keep else "ROLLBACK TO s; RELEASE s")
            if self.depth == self._statements == 0:
                self._end("COMMIT")

    @contextmanager
    def _cancellable(self) -> Iterator[None]:
        if self.cancelled.is_set():
            raise CancelledError
        self._running = True
        try:
            yield
        except psycopg.errors.QueryCanceled:
            raise CancelledError from None
        except psycopg.errors.AdminShutdown:
            raise ConnectionError("the database was dropped") from None
        except psycopg.IntegrityError:
            raise
        except psycopg.Error as error:
            raise self._translate(error) from error
        finally:
            with self._running_lock:
                self._running = False

    def _translate(self, error: psycopg.Error) -> Exception:
        message = error.diag.message_primary or str(error)
        if error.sqlstate == "TS000":
            return SqlError(int(error.diag.message_detail or 0), message.removeprefix("plpy.Error: "))
        if error.sqlstate in _ERRORS:
            return SqlError(*_ERRORS[error.sqlstate])
        return ConnectionError(message) if self._connection.closed else unsupported(f"how to run this: {message}")

    def execute(self, sql: str, *parameters: object) -> int:
        """Returns the rows that it changed. A broken constraint raises PostgreSQL's own error."""
        with self._cancellable():
            return self._connection.execute(sql, _escaped(parameters) or None).rowcount

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._cancellable():
            rows = self._connection.execute(sql, _escaped(parameters) or None).fetchall()
        return [tuple(unescape(value) if isinstance(value, str) else value for value in row) for row in rows]

    def stream(self, sql: str, columns: Sequence[Column]) -> Generator[Sequence[Any]]:
        """Close it if it is not read to its end."""
        mends: list[tuple[int, Callable[[Any], Any]]] = [
            (place, unescape if column.type.family == "text" else int)
            for place, column in enumerate(columns)
            if column.type.family == "text" or column.type.name == "datetimeoffset"
        ]
        with self._cancellable(), self._connection.cursor().copy(f"COPY ({sql}) TO STDOUT") as copy:
            copy.set_types([postgres_type(column.type) for column in columns])
            try:
                while row := copy.read_row():
                    if self.cancelled.is_set():
                        raise CancelledError
                    values = list(row)
                    for place, mend in mends:
                        values[place] = values[place] and mend(values[place])
                    yield values
            except (CancelledError, GeneratorExit):
                self._connection.cancel_safe()
                with suppress(psycopg.Error):
                    while copy.read():
                        pass
                raise

    def copy(self, table: str, columns: Sequence[Column], rows: Iterable[list[Any]]) -> int:
        names = ", ".join(column.sql for column in columns)
        texts = [place for place, column in enumerate(columns) if column.type.family == "text"]
        with self._cancellable(), self._connection.cursor() as cursor:
            with cursor.copy(f"COPY {table} ({names}) FROM STDIN") as copy:
                for row in rows:
                    for place in texts:
                        row[place] = row[place] and escape(row[place])
                    copy.write_row(row)
            return cursor.rowcount


def _escaped(values: Sequence[object]) -> list[object]:
    return [escape(value) if isinstance(value, str) else value for value in values]
