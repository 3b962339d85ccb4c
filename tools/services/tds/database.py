"""A database on the test server or on a real one."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

from tools.services.tds.client import Connection
from tools.services.tds.errors import SqlError

URL_VARIABLE = "PENSTOCK_TEST_SQLSERVER_URL"


@dataclass(frozen=True)
class Database:
    """One login to one database."""

    host: str
    port: int
    name: str
    user: str
    password: str = field(repr=False)
    parameters: str = ""  # What follows the ? of the URL.

    @classmethod
    def at(cls, url: str) -> Self:
        parts = urlsplit(url)
        name, user, password = (unquote(part or "") for part in (parts.path[1:], parts.username, parts.password))
        return cls(parts.hostname or "", parts.port or 1433, name or "master", user, password, parts.query)

    @property
    def url(self) -> str:
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}"
        query = f"?{self.parameters}" if self.parameters else ""
        return f"sqlserver://{login}@{self.host}:{self.port}/{quote(self.name, safe='')}{query}"

    def connect(self) -> Connection:
        return Connection(self.host, self.port, self.user, self.password, self.name)

    def query(self, batch: str) -> list[tuple[Any, ...]]:
        """Runs a batch on a connection of its own, and returns the rows of its last result."""
        with self.connect() as connection:
            return connection.query(batch)

    def execute(self, *batches: str) -> None:
        """Runs batches on one connection. CREATE VIEW, SCHEMA and TRIGGER each need a batch to themselves."""
        with self.connect() as connection:
            for batch in batches:
                connection.execute(batch)

    def value(self, batch: str) -> Any:
        """The result of a query that gives one row of one column."""
        [(value,)] = self.query(batch)
        return value

    @contextmanager
    def temporary_database(self, collation: str = "") -> Iterator[Self]:
        """An empty database beside this one. The login must be allowed to create it."""
        name = f"penstock_test_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name}" + (f" COLLATE {collation}" if collation else ""))
        try:
            yield replace(self, name=name)
        finally:
            with suppress(SqlError):  # Azure and Babelfish have no such setting.
                self.execute(f"ALTER DATABASE {name} SET SINGLE_USER WITH ROLLBACK IMMEDIATE")
            self.execute(f"DROP DATABASE {name}")
