"""ODBC drivers, through which the tests reach their servers as they would any ODBC database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.services import mysql, postgres
from tools.services.process import UnavailableError


@dataclass(frozen=True)
class Driver:
    library: Path

    def place(self, database: postgres.Database | mysql.Database) -> str:
        """The database as penstock is given it."""
        password = database.password.replace("}", "}}")
        return (
            f"odbc:Driver={self.library};Server={database.host};Port={database.port};Database={database.name};"
            f"UID={database.user};PWD={{{password}}}"
        )


@contextmanager
def psqlodbc() -> Iterator[Driver]:
    if not (environment := os.environ.get("PENSTOCK_ODBC_ENV")):
        raise UnavailableError("psqlODBC is not installed; run this through ./dev test")
    yield Driver(Path(environment, "lib/psqlodbcw.so"))


@contextmanager
def mariadb_odbc() -> Iterator[Driver]:
    if (library := next(Path("/usr/lib").glob("*/odbc/libmaodbc.so"), None)) is None:
        raise UnavailableError("MariaDB's ODBC driver is not installed; install it (Debian: odbc-mariadb)")
    yield Driver(library)
