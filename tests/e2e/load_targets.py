"""The databases that rows can be loaded into, behind the one interface that the conformance suite uses."""

import sqlite3
from contextlib import ExitStack, closing

import pytest
from sqlite_files import make_database, select
from waiting import wait_until


class Target:
    """Has `url`, `execute`, `query`, `tables`, `skip_rows_on` and `wait_for_load`, and these."""

    counter = "integer PRIMARY KEY"  # The type of a key that numbers its rows itself.
    index_owner = ""  # What DROP INDEX needs after the name of an index on t.
    decimal_digits = 38  # The most that come back as a decimal.
    generated = "integer GENERATED ALWAYS AS ({}) STORED"  # What follows the name of a generated column.
    begin = "BEGIN"
    snapshots = True  # Several tables are read from one moment, once `allow_snapshots` has been called.

    def allow_snapshots(self):
        pass

    @staticmethod
    def quote(name):
        return '"' + name.replace('"', '""') + '"'


class PostgresTarget(Target):
    counter = "integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY"

    def __init__(self, request):
        database = request.getfixturevalue("pg")
        self.url = database.url
        self.execute = database.execute
        self.query = database.query

    def skip_rows_on(self, event):
        self.execute(
            "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
            f"CREATE TRIGGER skip BEFORE {event} ON t FOR EACH ROW EXECUTE FUNCTION skip()"
        )

    def wait_for_load(self, process):
        copying = "SELECT FROM pg_stat_progress_copy WHERE datname = current_database() AND tuples_processed > 0"
        wait_until(lambda: self.query(copying), process)

    def tables(self):
        return [
            name for (name,) in self.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
        ]


class OdbcTarget(PostgresTarget):
    def __init__(self, request):
        super().__init__(request)
        self.url = request.getfixturevalue("odbc")

    def wait_for_load(self, process):
        inserting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '%INSERT INTO \"%'"
        wait_until(lambda: self.query(f"{inserting} AND pid <> pg_backend_pid()"), process)


class SqliteTarget(Target):
    decimal_digits = 15

    def __init__(self, request):
        self._path = request.getfixturevalue("tmp_path") / "target.db"
        self.url = make_database(self._path, "CREATE TABLE made(a); DROP TABLE made")

    def execute(self, statements):
        with closing(sqlite3.connect(self._path)) as connection:
            connection.executescript(statements)

    def allow_snapshots(self):
        self.execute("PRAGMA journal_mode = WAL")

    def skip_rows_on(self, event):
        self.execute(f"CREATE TRIGGER skip BEFORE {event} ON t BEGIN SELECT raise(IGNORE); END")

    def wait_for_load(self, process):
        wait_until(self._path.with_name("target.db-journal").exists, process)

    def query(self, statement):
        return select(self.url, statement)

    def tables(self):
        return [name for (name,) in self.query("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1")]


class MysqlTarget(Target):
    counter = "integer AUTO_INCREMENT PRIMARY KEY"
    index_owner = " ON t"
    decimal_digits = 30

    def __init__(self, request):
        server = request.getfixturevalue(f"{request.param}_server")
        database = ExitStack()
        request.addfinalizer(database.close)
        self._database = database.enter_context(server.temporary_database())
        self.url = self._database.url
        self.execute = self._database.execute
        self.query = self._database.query

    @staticmethod
    def quote(name):
        return f"`{name}`"

    def skip_rows_on(self, event):
        pytest.skip("a trigger cannot skip a row in MySQL")

    def wait_for_load(self, process):
        wait_until(self.tables, process)  # The staging table.

    def tables(self):
        return [name for name, kind in self.query("SHOW FULL TABLES") if kind == "BASE TABLE"]


class SqlServerTarget(Target):
    counter = "integer IDENTITY PRIMARY KEY"
    index_owner = " ON t"
    generated = "AS ({}) PERSISTED"
    begin = "BEGIN TRANSACTION"

    def __init__(self, request):
        database = request.getfixturevalue("mssql")
        self.url = database.url
        self.execute = database.execute
        self.query = database.query

    def allow_snapshots(self):
        self.execute("ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON")

    def skip_rows_on(self, event):
        self.execute(f"CREATE TRIGGER skip ON t INSTEAD OF {event} AS SET NOCOUNT ON")

    def wait_for_load(self, process):
        wait_until(self.tables, process)  # The staging table.

    def tables(self):
        return [name for (name,) in self.query("SELECT name FROM sys.tables WITH (NOLOCK) ORDER BY 1")]


TARGETS = {
    "postgres": PostgresTarget,
    "sqlite": SqliteTarget,
    "mysql": MysqlTarget,
    "mariadb": MysqlTarget,
    "odbc": OdbcTarget,
    "sqlserver": SqlServerTarget,
}


def every_target():
    return [pytest.param(name, marks=[pytest.mark.cluster] * (name == "mariadb")) for name in TARGETS]
