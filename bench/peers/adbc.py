"""ADBC's drivers, streaming into pyarrow's Parquet writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import adbc_driver_postgresql.dbapi
import adbc_driver_sqlite.dbapi
import pyarrow as pa

from bench.peers import Prepared, Task
from bench.peers.streams import write_splits


def prepare(task: Task) -> Prepared:
    connect, address, options = {
        "postgres": (adbc_driver_postgresql.dbapi.connect, task.url, {}),
        "sqlite": (
            adbc_driver_sqlite.dbapi.connect,
            f"file:{task.sqlite_path}?mode=ro",
            {"adbc.sqlite.query.batch_rows": str(task.batch_rows)},
        ),
    }[task.source]

    @contextmanager
    def open_stream(query: str) -> Iterator[pa.RecordBatchReader]:
        with connect(address) as connection, connection.cursor() as cursor:
            cursor.adbc_statement.set_options(**options)
            cursor.execute(query)
            yield cursor.fetch_record_batch()

    versions = f"{version('adbc-driver-manager')}, pyarrow {pa.__version__}"
    return Prepared(versions, lambda: write_splits(task, open_stream))
