"""DuckDB with its extension for the database. It splits the table by itself, except on MySQL."""

from concurrent.futures import ThreadPoolExecutor

import duckdb

from bench import duck
from bench.peers import Prepared, Task

_FORMAT = "FORMAT parquet, COMPRESSION snappy"


def prepare(task: Task) -> Prepared:
    connection = duck.connect(f"{task.source}_scanner")
    connection.execute(f"SET threads = {len(task.splits)}; SET preserve_insertion_order = false")

    def copy_split(number: int, query: str) -> None:
        rows = f"FROM mysql_query('source', '{query}')"
        connection.cursor().execute(f"COPY ({rows}) TO '{task.output}/part-{number}.parquet' ({_FORMAT})")

    def run() -> None:
        duck.attach(connection, task.url, "source", "READ_ONLY")
        if task.source == "mysql":
            with ThreadPoolExecutor(len(task.splits)) as pool:
                list(pool.map(copy_split, range(len(task.splits)), task.queries))
            return
        if task.source == "postgres":
            # With the default of 1,000 pages, a table that is mostly TOAST would be a single task.
            size = f"SELECT relpages FROM pg_class WHERE relname = ''{task.table}''"
            [(pages,)] = connection.execute(f"FROM postgres_query('source', '{size}')").fetchall()
            connection.execute(f"SET pg_pages_per_task = {min(1000, 1 + pages // (4 * len(task.splits)))}")
        connection.execute(f"COPY (FROM source.{task.table}) TO '{task.output}' ({_FORMAT}, PER_THREAD_OUTPUT)")

    return Prepared(duckdb.__version__, run)
