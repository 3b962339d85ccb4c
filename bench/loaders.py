"""The other ways to load a Parquet file into a new table, each set up for speed as its expert users would.

As a script, runs the one named by the argument on the task given as JSON on standard input, and prints what it used.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING

from bench.peers import Prepared, print_usage

if TYPE_CHECKING:
    import duckdb

TABLE = "loaded"


@dataclass(frozen=True)
class LoadTask:
    source: str
    url: str
    parquet: str
    connections: int
    scratch: str


def _in_parallel(task: LoadTask, work: Callable[[int], object]) -> None:
    with ThreadPoolExecutor(task.connections) as pool:
        list(pool.map(work, range(task.connections)))


def _open_duckdb(task: LoadTask) -> "duckdb.DuckDBPyConnection":
    from bench import duck

    connection = duck.connect(f"{task.source}_scanner")
    connection.execute(f"SET threads = {task.connections}; SET preserve_insertion_order = false")
    return connection


def _create_table(connection: "duckdb.DuckDBPyConnection", task: LoadTask, clause: str = "") -> None:
    from bench import duck

    duck.attach(connection, task.url, "target")
    connection.execute(f"CREATE TABLE target.{TABLE} AS FROM read_parquet('{task.parquet}') {clause}")


def _share(task: LoadTask, part: int) -> str:
    """DuckDB's query for an equal part of the rows. It reads only the row groups that hold them."""
    import pyarrow.parquet as pq

    rows = pq.read_metadata(task.parquet).num_rows
    first, end = (rows * bound // task.connections for bound in (part, part + 1))
    return (
        f"FROM read_parquet('{task.parquet}', file_row_number = true) SELECT * EXCLUDE file_row_number"
        f" WHERE file_row_number >= {first} AND file_row_number < {end}"
    )


def _duckdb(task: LoadTask) -> Prepared:
    """One statement, which loads on one connection, whatever its threads."""
    connection = _open_duckdb(task)
    return Prepared(version("duckdb"), lambda: _create_table(connection, task))


def _duckdb_parallel(task: LoadTask) -> Prepared:
    """A statement for each share of the rows, each on a connection of its own."""
    connection = _open_duckdb(task)
    inserts = [f"INSERT INTO target.{TABLE} {_share(task, part)}" for part in range(task.connections)]

    def run() -> None:
        _create_table(connection, task, "LIMIT 0")
        _in_parallel(task, lambda part: connection.cursor().execute(inserts[part]))

    return Prepared(version("duckdb"), run)


def _adbc(task: LoadTask) -> Prepared:
    """The row groups are shared out among the connections."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    from adbc_driver_postgresql.dbapi import connect

    def ingest(part: int) -> None:
        file = pq.ParquetFile(task.parquet)
        groups = list(range(part, file.num_row_groups, task.connections))
        batches = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(8192, row_groups=groups))
        with connect(task.url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(TABLE, batches, mode="append")

    def run() -> None:
        with connect(task.url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(TABLE, pq.read_schema(task.parquet).empty_table())
        _in_parallel(task, ingest)

    return Prepared(f"{version('adbc-driver-manager')}, pyarrow {pa.__version__}", run)


def _floor(task: LoadTask) -> Prepared:
    """Not a tool but a limit: the server's own bulk load, in parallel, of files that are already in its format."""
    from bench import load_data

    files = [f"{task.scratch}/{part}" for part in range(task.connections)]
    with _open_duckdb(task) as maker:
        for part, path in enumerate(files):
            if task.source == "mysql":
                load_data.write(maker.sql(_share(task, part)), path)
            else:
                maker.execute(f"COPY ({_share(task, part)}) TO '{path}' (FORMAT postgres_binary)")
        _create_table(maker, task, "LIMIT 0")
        if task.source == "mysql":
            # DuckDB's own choice of type would drop the fractions of seconds.
            for name, sql_type, *_ in maker.sql(f"DESCRIBE '{task.parquet}'").fetchall():
                if sql_type == "TIMESTAMP":
                    maker.execute(f"CALL mysql_execute('target', 'ALTER TABLE {TABLE} MODIFY {name} datetime(6)')")
    os.sync()  # Or the server's own fsync would wait for these files.

    def send(part: int) -> None:
        if task.source == "mysql":
            load_data.send(task.url, files[part], TABLE)
        else:
            copy = rf"\copy {TABLE} FROM '{files[part]}' (FORMAT binary)"
            subprocess.run(["psql", "--no-psqlrc", "--quiet", "--command", copy, task.url], check=True)

    way = "LOAD DATA LOCAL" if task.source == "mysql" else "psql's binary COPY"
    return Prepared(f"{way} over {task.connections} connections", lambda: _in_parallel(task, send))


if __name__ == "__main__":
    prepare = {"duckdb": _duckdb, "duckdb-parallel": _duckdb_parallel, "adbc": _adbc, "floor": _floor}[sys.argv[1]]
    print_usage(prepare(LoadTask(**json.load(sys.stdin))))
