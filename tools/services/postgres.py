"""PostgreSQL: a primary, its hot standbys, and the databases on them."""

import re
import secrets
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg import sql

from tools.services.database import Login
from tools.services.process import (
    HOST,
    Command,
    ServiceError,
    find_program,
    run_setup,
    scratch_directory,
    serve,
    write_config,
)
from tools.services.tls import make_certificates

SUPERUSER = "postgres"

# The socket's directory is private, so trusting the superuser there lets no other account in.
_ACCESS_RULES = f"""\
local all,replication {SUPERUSER} trust
local all all scram-sha-256
host all all {HOST}/32 scram-sha-256
"""
_THROWAWAY_SETTINGS = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off", "scram_iterations": "1"}
_CATCH_UP_SECONDS = 60
_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Database(Login["Server"]):
    @property
    def url(self) -> str:
        return self._url("postgres")

    @property
    def socket_url(self) -> str:
        return self._url("postgres", f"{quote(str(self.server.socket_directory), safe='')}:{self.server.port}")

    @property
    def admin(self) -> "Database":
        """The same database as the superuser, with no pooler in between."""
        return replace(self.server.admin, name=self.name)

    def connect(self, *, autocommit: bool = True) -> psycopg.Connection[tuple[Any, ...]]:
        # Prepared statements would not survive a transaction pooler.
        return psycopg.connect(self.url, autocommit=autocommit, prepare_threshold=None, client_encoding="UTF8")

    def execute(self, statements: str | sql.Composed, parameters: Sequence[object] | None = None) -> None:
        """Runs and commits one statement, or several if there are no parameters, on a connection of its own."""
        with self.connect() as connection:
            connection.execute(statements, parameters)

    def query(self, statement: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        with self.connect() as connection:
            return connection.execute(statement, parameters).fetchall()

    def wait_for(self, statement: str, expected: object = True) -> None:
        """Repeats a query of one value until it gives `expected`."""
        deadline = time.monotonic() + _WAIT_SECONDS
        with self.connect() as connection:
            while (rows := connection.execute(statement).fetchall()) != [(expected,)]:
                if time.monotonic() > deadline:
                    raise ServiceError(f"{statement} still gives {rows}, not {expected}")
                time.sleep(0.005)

    def wait_for_blocked(self, count: int) -> None:
        """Waits until exactly `count` connections to this database are waiting for a lock."""
        waiting = "SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted"
        self.wait_for(f"{waiting} AND datname = current_database()", count)


class Gate:
    """Holds every statement that has `CONDITION` in it, until `open()`. The condition is true for all rows."""

    CONDITION = "(SELECT pg_advisory_xact_lock_shared(1)::text) = ''"

    def __init__(self, database: Database) -> None:
        self._connection = database.connect()
        self._connection.execute("SELECT pg_advisory_lock(1)")

    def open(self) -> None:
        self._connection.close()


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    socket_directory: Path
    log: Path
    superuser_password: str = field(repr=False)
    ca_file: Path | None = None
    primary: "Server | None" = None

    @property
    def admin(self) -> Database:
        return Database(self, self.port, "postgres", SUPERUSER, self.superuser_password)

    def ensure_login(self, user: str, database: str) -> Database:
        """Gives `user` a new password, first creating it as an ordinary login if there is none of that name."""
        password = secrets.token_hex(12)
        exists = self.admin.query("SELECT FROM pg_roles WHERE rolname = %s", [user])
        statement = sql.SQL("ALTER ROLE {} PASSWORD {}" if exists else "CREATE ROLE {} LOGIN PASSWORD {}")
        self.admin.execute(statement.format(sql.Identifier(user), password))
        return Database(self, self.port, database, user, password)

    def ensure_database(self, name: str, encoding: str = "UTF8") -> Database:
        """The database `name`, owned by an ordinary login of the same name. Both are created if absent."""
        database = self.ensure_login(name, name)
        if not self.admin.query("SELECT FROM pg_database WHERE datname = %s", [name]):
            create = sql.SQL("CREATE DATABASE {0} OWNER {0} TEMPLATE template0 ENCODING {1} STRATEGY FILE_COPY")
            self.admin.execute(create.format(sql.Identifier(name), encoding))
        return database

    @contextmanager
    def temporary_database(self, encoding: str = "UTF8") -> Iterator[Database]:
        database = self.ensure_database(f"test_{secrets.token_hex(4)}", encoding)
        try:
            yield database
        finally:
            self.admin.execute(sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(database.name)))

    def view_of(self, database: Database) -> Database:
        """The primary's `database` as this standby serves it."""
        return replace(database, server=self, port=self.port)

    def wait_for_log(self, pattern: str, *, start: int) -> None:
        """Waits until the log matches `pattern` somewhere after its first `start` bytes."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while not re.search(pattern.encode(), self.log.read_bytes()[start:]):
            if time.monotonic() > deadline:
                raise ServiceError(f"the server did not log {pattern}")
            time.sleep(0.02)

    def catch_up(self) -> None:
        """Waits until this standby has replayed all that its primary has committed."""
        if self.primary is None:
            raise ServiceError("only a standby can catch up")
        # The flushed message carries every earlier asynchronous commit to the standby with it.
        position = self.primary.admin.value("SELECT pg_logical_emit_message(false, 'catch up', '', true)")
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while not self.admin.value("SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", [position]):
            if time.monotonic() > deadline:
                raise ServiceError(f"the standby did not reach {position}:\n{self.log.read_text()}")
            time.sleep(0.02)


@contextmanager
def postgres(
    *, tls: bool = False, settings: Mapping[str, str] | None = None, data_directory: Path | None = None
) -> Iterator[Server]:
    """Runs a primary. Its data is thrown away afterwards, unless it is in `data_directory`."""
    with scratch_directory("postgres") as scratch:
        data = data_directory or scratch / "data"
        options = {**({} if data_directory else _THROWAWAY_SETTINGS), **(settings or {})}
        if not (data / "PG_VERSION").exists():
            encoding = ("--encoding=UTF8", "--locale=C")
            run_setup([_program("initdb"), f"--pgdata={data}", f"--username={SUPERUSER}", "--no-sync", *encoding])

        ca_file = None
        if tls:
            certificates = make_certificates(scratch)
            ca_file = certificates.authority
            options |= {
                "ssl": "on",
                "ssl_cert_file": str(certificates.certificate),
                "ssl_key_file": str(certificates.key),
            }

        with _run(scratch, data, options, secrets.token_hex(12)) as server:
            with psycopg.connect(host=str(scratch), port=server.port, user=SUPERUSER) as connection:
                connection.execute(sql.SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(server.superuser_password))
            yield replace(server, ca_file=ca_file)


@contextmanager
def hot_standby(primary: Server, *, settings: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Runs a read-only copy of `primary` that follows it by streaming replication."""
    with scratch_directory("standby") as scratch:
        data = scratch / "data"
        source = (f"--host={primary.socket_directory}", f"--port={primary.port}", f"--username={SUPERUSER}")
        backup = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        run_setup([_program("pg_basebackup"), f"--pgdata={data}", *source, *backup])
        with _run(scratch, data, {**_THROWAWAY_SETTINGS, **(settings or {})}, primary.superuser_password) as server:
            yield replace(server, primary=primary)


@contextmanager
def _run(scratch: Path, data: Path, settings: Mapping[str, str], superuser_password: str) -> Iterator[Server]:
    program = _program("postgres")
    log = scratch / "log"
    options = {
        "listen_addresses": HOST,
        "unix_socket_directories": str(scratch),
        "hba_file": str(write_config(scratch / "pg_hba.conf", _ACCESS_RULES)),
        **settings,
    }

    def command(port: int) -> Command:
        return [program, "-D", data, f"--port={port}", *(f"--{name}={value}" for name, value in options.items())]

    # SIGINT asks for a fast shutdown, which does not wait for clients.
    ready = "database system is ready to accept"
    with serve(command, log=log, ready=ready, stop_signal=signal.SIGINT) as listener:
        yield Server(listener.pid, listener.port, scratch, log, superuser_password)


def _program(name: str) -> Path:
    return find_program(name, "run this through ./dev")
