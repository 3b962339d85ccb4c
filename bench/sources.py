"""The databases that the tools read."""

import itertools
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from bench import duck, load_data, workspace
from bench.datasets import Dataset
from tools.services import mysql
from tools.services.postgres import Database, postgres
from tools.services.process import hand_over


@dataclass(frozen=True)
class LoadedTable:
    """A dataset in a database, with warm caches."""

    dataset: Dataset
    source: str
    url: str  # As penstock spells it.
    splits: tuple[str, ...]  # Conditions that cut the table into equal parts, one for each core.
    pads_char: bool  # Whether a char(n) value is n characters long.
    server_pid: int | None = None


class Source(Protocol):
    @property
    def version(self) -> str: ...

    def load(self, dataset: Dataset, split_count: int) -> LoadedTable:
        """Loads `dataset` unless an earlier run did, and reads it into memory."""


def _ranges(column: str, end: int, count: int, literal: Callable[[int], str]) -> tuple[str, ...]:
    bounds = [literal(end * part // count) for part in range(count + 1)]
    return tuple(f"{column} >= {low} AND {column} < {high}" for low, high in itertools.pairwise(bounds))


class PostgresSource:
    """Read over TCP by an ordinary login. Tables are frozen, and held in shared buffers."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.admin.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")

    @property
    def version(self) -> str:
        return str(self._database.value("SHOW server_version"))

    def load(self, dataset: Dataset, split_count: int) -> LoadedTable:
        database = self._database
        if database.value("SELECT obj_description(to_regclass(%s), 'pg_class')", [dataset.name]) != "loaded":
            self._fill(dataset)
        database.admin.execute(
            "SELECT pg_prewarm(relation) FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) AS relation"
            " WHERE oid = %s::regclass AND relation <> 0",
            [dataset.name],
        )
        pages = database.value("SELECT relpages FROM pg_class WHERE oid = %s::regclass", [dataset.name])
        splits = _ranges("ctid", pages, split_count, lambda page: f"'({page},0)'")
        return LoadedTable(dataset, "postgres", database.url, splits, pads_char=True, server_pid=database.server.pid)

    def _fill(self, dataset: Dataset) -> None:
        rows = dataset.parquet()
        workspace.progress(f"loading {dataset.name} into PostgreSQL")
        self._database.execute(f"DROP TABLE IF EXISTS {dataset.name}; {dataset.ddl()}")
        with duck.connect("postgres_scanner") as loader:
            duck.attach(loader, self._database.url, "target")
            loader.execute(f"INSERT INTO target.{dataset.name} FROM read_parquet(?)", [str(rows)])
        self._database.execute(f"VACUUM (FREEZE, ANALYZE) {dataset.name}")
        self._database.execute(f"COMMENT ON TABLE {dataset.name} IS 'loaded'")
        self._database.admin.execute("CHECKPOINT")


@contextmanager
def _open_postgres() -> Iterator[Source]:
    home = workspace.directory("postgres")
    settings = {
        "shared_buffers": "2GB",
        "autovacuum": "off",
        "wal_level": "minimal",
        "max_wal_senders": "0",
    }
    with (
        workspace.locked(home.with_suffix(".lock")),
        postgres(settings=settings, data_directory=hand_over(home)) as server,
    ):
        yield PostgresSource(server.ensure_database("bench"))


class MysqlSource:
    """Read over TCP by a login that may lock. Tables are clustered by their keys, and held in the buffer pool."""

    def __init__(self, database: mysql.Database) -> None:
        self._database = database

    @property
    def version(self) -> str:
        return str(self._database.value("SELECT version()"))

    def load(self, dataset: Dataset, split_count: int) -> LoadedTable:
        database = self._database
        comment = "SELECT table_comment FROM information_schema.tables WHERE table_name = %s"
        if database.query(comment, [dataset.name]) != [("loaded",)]:
            self._fill(dataset)
        # Reading the last column of every row brings in the pages of long values too.
        key, last = dataset.table.key[0], list(dataset.table.columns)[-1]
        [(highest, _)] = database.query(f"SELECT max({key}), sum(length({last})) FROM {dataset.name}")
        splits = _ranges(key, highest + 1, split_count, str)
        return LoadedTable(dataset, "mysql", database.url, splits, pads_char=False, server_pid=database.server.pid)

    def _fill(self, dataset: Dataset) -> None:
        rows = dataset.parquet()
        workspace.progress(f"loading {dataset.name} into MySQL")
        ddl = dataset.ddl(dataset.table.key).replace(" timestamp", " datetime(6)")
        self._database.execute(f"DROP TABLE IF EXISTS {dataset.name}; {ddl}")
        with tempfile.NamedTemporaryFile(dir=workspace.directory("output")) as file, duck.connect() as reader:
            load_data.write(reader.read_parquet(str(rows)), file.name)
            load_data.send(self._database.url, file.name, dataset.name)
        self._database.execute(f"ANALYZE TABLE {dataset.name}; ALTER TABLE {dataset.name} COMMENT 'loaded'")


@contextmanager
def _open_mysql() -> Iterator[Source]:
    home = workspace.directory("mysql")
    options = (
        "--innodb-buffer-pool-size=3G",
        "--innodb-redo-log-capacity=2G",
        "--innodb-buffer-pool-load-at-startup=0",
    )
    with workspace.locked(home.with_suffix(".lock")), mysql.run_mysql("mysql", options, hand_over(home)) as server:
        server.admin.execute("CREATE DATABASE IF NOT EXISTS bench CHARACTER SET utf8mb4")
        yield MysqlSource(replace(server.admin, name="bench").login("ALL"))


class SqliteSource:
    """One file for each table, with the declared types of the other databases. Dates and times are ISO 8601 text."""

    @property
    def version(self) -> str:
        return sqlite3.sqlite_version

    def load(self, dataset: Dataset, split_count: int) -> LoadedTable:
        path = workspace.directory("sqlite") / f"{dataset.name}.db"
        workspace.cached(path, lambda partial: self._fill(partial, dataset))
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
        with closing(sqlite3.connect(path)) as connection:
            [(last,)] = connection.execute(f"SELECT max(rowid) FROM {dataset.name}")
        return LoadedTable(dataset, "sqlite", f"sqlite:{path}", _ranges("rowid", last + 1, split_count, str), False)

    @staticmethod
    def _fill(path: Path, dataset: Dataset) -> None:
        stored_as = {"decimal": "double", "date": "varchar", "timestamp": "varchar"}
        values = [
            f"{name}::{stored_as.get(sql_type.split('(')[0], sql_type)}"
            for name, sql_type in dataset.table.columns.items()
        ]
        insert = f"INSERT INTO {dataset.name} VALUES ({', '.join('?' * len(values))})"
        with duck.connect() as reader, closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute(dataset.ddl())
            reader.execute(f"SELECT {', '.join(values)} FROM read_parquet(?)", [str(dataset.parquet())])
            while rows := reader.fetchmany(dataset.table.batch_rows):
                connection.executemany(insert, rows)


SOURCES: dict[str, Callable[[], AbstractContextManager[Source]]] = {
    "postgres": _open_postgres,
    "mysql": _open_mysql,
    "sqlite": lambda: nullcontext(SqliteSource()),
}
