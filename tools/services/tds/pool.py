"""A database in PostgreSQL, with its connections. Both are used again, since making them would take most of a test."""

import threading
from contextlib import suppress
from typing import Any

import psycopg

from tools.services import postgres

type Connection = psycopg.Connection[tuple[Any, ...]]

_MOST_IDLE = 6
_EMPTY = """
    DROP SCHEMA public CASCADE; CREATE SCHEMA public;
    DELETE FROM meta.objects; DELETE FROM meta.columns; DELETE FROM meta.indexes; DELETE FROM meta.index_columns;
    DELETE FROM meta.schemas WHERE schema_id >= 1000; DELETE FROM meta.types WHERE user_type_id >= 1000"""


class Pool:
    def __init__(self, database: postgres.Database) -> None:
        self._database = database
        self._idle: list[Connection] = []
        self._lent: dict[Connection, int] = {}  # With the IDs of their processes.
        self._lock = threading.Lock()

    def lend(self) -> Connection:
        with self._lock:
            connection = self._idle.pop() if self._idle else self._database.connect()
            self._lent[connection] = connection.info.backend_pid
        return connection

    def take_back(self, connection: Connection) -> None:
        with suppress(psycopg.Error):
            connection.execute("DISCARD ALL")
            with self._lock:
                if self._lent.pop(connection, None) and len(self._idle) < _MOST_IDLE:
                    self._idle.append(connection)
                    return
        with self._lock:
            self._lent.pop(connection, None)
        connection.close()

    def empty(self) -> None:
        """Ends the sessions that are using it, and drops all that they made."""
        own = self.lend()
        with self._lock:
            for other in [each for each in self._lent if each is not own]:
                own.execute("SELECT pg_terminate_backend(%s)", [self._lent.pop(other)])
        own.execute(_EMPTY)
        self.take_back(own)
