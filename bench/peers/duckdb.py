"""DuckDB with its extension for the database. It splits the table by itself."""

import duckdb

from bench import duck
from bench.peers import Prepared, Task


def prepare(task: Task) -> Prepared:
    connection = duck.connect(f"{task.source}_scanner")
    connection.execute(f"SET threads = {len(task.splits)}; SET preserve_insertion_order = false")
    address = task.sqlite_path if task.source == "sqlite" else task.url

    def run() -> None:
        connection.execute(f"ATTACH '{address}' AS source (TYPE {task.source}, READ_ONLY)")
        if task.source == "postgres":
            # With the default of 1,000 pages, a table that is mostly TOAST would be a single task.
            size = f"SELECT relpages FROM pg_class WHERE relname = ''{task.table}''"
            [(pages,)] = connection.execute(f"FROM postgres_query('source', '{size}')").fetchall()
            connection.execute(f"SET pg_pages_per_task = {min(1000, 1 + pages // (4 * len(task.splits)))}")
        options = "FORMAT parquet, COMPRESSION snappy, PER_THREAD_OUTPUT"
        connection.execute(f"COPY (FROM source.{task.table}) TO '{task.output}' ({options})")

    return Prepared(duckdb.__version__, run)
