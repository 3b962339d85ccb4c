"""The other ways to load a Parquet file into a new table, each set up for speed as its expert users would.

As a script, runs the one named by the argument on the task given as JSON on standard input, and prints what it used.
"""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from bench.peers import Prepared, print_usage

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


def _duckdb(task: LoadTask) -> Prepared:
    """It loads on one connection, whatever its threads."""
    import duckdb

    from bench import duck

    connection = duck.connect(f"{task.source}_scanner")
    connection.execute(f"SET threads = {task.connections}; SET preserve_insertion_order = false")

    def run() -> None:
        connection.execute(f"ATTACH '{task.url.removeprefix('sqlite:')}' AS target (TYPE {task.source})")
        connection.execute(f"CREATE TABLE target.{TABLE} AS FROM read_parquet('{task.parquet}')")

    return Prepared(duckdb.__version__, run)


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
    """Not a tool but a limit: parallel COPY from files that are already in its binary format."""
    import psycopg

    from bench import duck

    files = [Path(task.scratch, str(part)) for part in range(task.connections)]
    with duck.connect("postgres_scanner") as maker:
        for part, path in enumerate(files):
            rows = f"FROM read_parquet('{task.parquet}', file_row_number = true) SELECT * EXCLUDE file_row_number"
            share = f"WHERE file_row_number // 2048 % {len(files)} = {part}"
            maker.execute(f"COPY ({rows} {share}) TO '{path}' (FORMAT postgres_binary)")
        maker.execute(f"ATTACH '{task.url}' AS target (TYPE postgres)")
        maker.execute(f"CREATE TABLE target.{TABLE} AS FROM read_parquet('{task.parquet}') LIMIT 0")

    def send(part: int) -> None:
        statement = f"COPY {TABLE} FROM STDIN (FORMAT binary)"
        with (
            psycopg.connect(task.url) as connection,
            files[part].open("rb") as file,
            connection.cursor().copy(statement) as copy,
        ):
            while piece := file.read(1 << 17):
                copy.write(piece)

    return Prepared(f"binary COPY over {task.connections} connections", lambda: _in_parallel(task, send))


if __name__ == "__main__":
    prepare = {"duckdb": _duckdb, "adbc": _adbc, "floor": _floor}[sys.argv[1]]
    print_usage(prepare(LoadTask(**json.load(sys.stdin))))
