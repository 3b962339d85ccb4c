"""MySQL and MariaDB, and the databases on them."""

import os
import secrets
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import pymysql
from pymysql.constants import CLIENT

from tools.services.database import Login
from tools.services.process import (
    HOST,
    Command,
    ServiceError,
    UnavailableError,
    find_program,
    run_setup,
    scratch_directory,
    serve,
    write_config,
)
from tools.services.tls import make_certificates

type Flavour = Literal["mysql", "mariadb"]

_THROWAWAY_OPTIONS = (
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-doublewrite=0",
    "--innodb-use-native-aio=0",
    "--performance-schema=0",
)
_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Database(Login["Server"]):
    @property
    def url(self) -> str:
        return self._url(self.server.flavour)

    @property
    def admin(self) -> "Database":
        """The same database, with every privilege."""
        return replace(self.server.admin, name=self.name)

    def connect(self) -> Any:
        """A session in UTC and with no sql_mode, whatever the server's defaults."""
        return pymysql.connect(
            unix_socket=str(self.server.socket),
            user=self.user,
            password=self.password,
            database=self.name or None,
            autocommit=True,
            ssl_disabled=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
            init_command="SET sql_mode = '', time_zone = '+00:00', sql_select_limit = 18446744073709551615",
        )

    def query(self, statement: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        """Runs and commits statements on a connection of their own, and returns the rows of the last."""
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(statement, parameters)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    def execute(self, statements: str, parameters: Sequence[object] | None = None) -> None:
        self.query(statements, parameters)

    def sessions(self, condition: str = "TRUE") -> list[int]:
        """The IDs of this login's sessions whose row in the process list meets the condition."""
        listed = f"SELECT id FROM information_schema.processlist WHERE user = '{self.user}' AND {condition}"
        return [number for (number,) in self.server.admin.query(listed)]

    def wait_for_sessions(self, count: int, condition: str = "TRUE") -> list[int]:
        deadline = time.monotonic() + _WAIT_SECONDS
        while len(found := self.sessions(condition)) != count:
            if time.monotonic() > deadline:
                raise ServiceError(f"{len(found)} sessions have {condition}, not {count}")
            time.sleep(0.01)
        return found

    def login(self, privileges: str, *, password: str | None = None, options: str = "") -> "Database":
        """A new login with these privileges on this database."""
        made = replace(self, user=f"user_{secrets.token_hex(4)}", password=password or secrets.token_hex(12))
        self.admin.execute(f"CREATE USER {made.user} IDENTIFIED BY %s {options}", [made.password])
        self.admin.execute(f"GRANT {privileges} ON `{self.name}`.{'t' if '(' in privileges else '*'} TO {made.user}")
        return made


@dataclass(frozen=True)
class Server:
    flavour: Flavour
    pid: int
    port: int
    socket: Path
    log: Path
    ca_file: Path
    admin_password: str = field(repr=False)

    @property
    def admin(self) -> Database:
        return Database(self, self.port, "", "admin", self.admin_password)

    def create_database(self, name: str) -> Database:
        """A new database, and a login that has every privilege on it and none elsewhere."""
        self.admin.execute(f"CREATE DATABASE `{name}` CHARACTER SET utf8mb4")
        return replace(self.admin, name=name).login("ALL")

    @contextmanager
    def temporary_database(self) -> Iterator[Database]:
        database = self.create_database(f"test{secrets.token_hex(4)}")
        try:
            yield database
        finally:
            for (session,) in self.admin.query(
                "SELECT id FROM information_schema.processlist WHERE db = %s", [database.name]
            ):
                with suppress(pymysql.OperationalError):  # It has ended by itself.
                    self.admin.execute(f"KILL {session}")
            self.admin.execute(f"DROP DATABASE `{database.name}`")

    @contextmanager
    def setting(self, name: str, value: object) -> Iterator[None]:
        """Changes a global variable for a while."""
        old = self.admin.value(f"SELECT @@GLOBAL.{name}")
        self.admin.execute(f"SET GLOBAL {name} = %s", [value])
        try:
            yield
        finally:
            self.admin.execute(f"SET GLOBAL {name} = %s", [old])


@contextmanager
def run_mysql(flavour: Flavour, options: Sequence[str] = (), data_directory: Path | None = None) -> Iterator[Server]:
    """Runs a server that offers TLS, with a certificate signed by its `ca_file`.

    Its data is thrown away afterwards, unless it is in `data_directory`.
    """
    with scratch_directory(flavour) as scratch:
        data = data_directory or scratch / "data"
        durability = () if data_directory else _THROWAWAY_OPTIONS
        common = ("--no-defaults", f"--datadir={data}", f"--tmpdir={scratch}", *durability)
        if flavour == "mysql":
            # Not from PATH, where that name may be MariaDB's.
            if not (environment := os.environ.get("PENSTOCK_MYSQL_ENV")):
                raise UnavailableError("MySQL is not installed; run this through ./dev test")
            program = Path(environment, "bin/mysqld")
            own = ("--mysqlx=0", "--skip-log-bin")
            setup: Command = [program, *common, "--initialize-insecure"]
        else:
            how = "install your system's MariaDB server (Debian: mariadb-server-core and mariadb-client-core)"
            program = find_program("mariadbd", how)
            own = ("--innodb-log-file-size=32M", "--max-allowed-packet=64M")
            setup = [find_program("mariadb-install-db", how), *common, *own, "--skip-test-db", "--force"]
        if not (data / "mysql").exists():
            run_setup(setup)

        password = secrets.token_hex(12)
        # The first account has no password, so it goes before the server lets anyone in.
        first_statements = (
            "CREATE USER IF NOT EXISTS admin;\n"
            f"ALTER USER admin IDENTIFIED BY '{password}';\n"
            "GRANT ALL ON *.* TO admin WITH GRANT OPTION;\n"
            "DROP USER IF EXISTS root@localhost;\n"
        )
        certificates = make_certificates(scratch)
        socket = scratch / "socket"
        serving = (
            f"--init-file={write_config(scratch / 'first.sql', first_statements)}",
            f"--bind-address={HOST}",
            f"--socket={socket}",
            f"--ssl-ca={certificates.authority}",
            f"--ssl-cert={certificates.certificate}",
            f"--ssl-key={certificates.key}",
            "--skip-name-resolve",
            "--local-infile=1",
        )

        def command(port: int) -> Command:
            return [program, *common, *own, *serving, f"--port={port}", *options]

        log = scratch / "log"
        stop_signal = signal.SIGTERM if data_directory else signal.SIGKILL
        with serve(command, log=log, ready="ready for connections", stop_signal=stop_signal) as listener:
            yield Server(flavour, listener.pid, listener.port, socket, log, certificates.authority, password)
