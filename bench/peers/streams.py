"""The writing half of the peers that only read: one thread, one connection and one file for each split."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

import pyarrow as pa
import pyarrow.parquet as pq

from bench.peers import Task


def write_splits(task: Task, open_stream: Callable[[str], AbstractContextManager[pa.RecordBatchReader]]) -> None:
    def write(number: int, query: str) -> None:
        path = f"{task.output}/part-{number}.parquet"
        with (
            open_stream(query) as stream,
            pq.ParquetWriter(path, stream.schema, compression="snappy", store_decimal_as_integer=True) as writer,
        ):
            for batch in stream:
                writer.write_batch(batch)

    with ThreadPoolExecutor(len(task.splits)) as pool:
        list(pool.map(write, range(len(task.splits)), task.queries))
