"""What a login to a database is, whatever the server."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from tools.services.process import HOST


@dataclass(frozen=True)
class Login[ServerType](ABC):
    """One login to one database."""

    server: ServerType = field(repr=False)
    port: int
    name: str
    user: str
    password: str = field(repr=False)
    host: str = HOST

    @abstractmethod
    def query(self, statement: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]: ...

    def value(self, statement: str, parameters: Sequence[object] | None = None) -> Any:
        """The result of a query that gives one row of one column."""
        [(value,)] = self.query(statement, parameters)
        return value

    def _url(self, scheme: str, address: str = "") -> str:
        login = quote(self.user, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        return f"{scheme}://{login}@{address or f'{self.host}:{self.port}'}/{quote(self.name, safe='')}"
