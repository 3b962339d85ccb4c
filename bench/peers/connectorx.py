"""ConnectorX, streaming into pyarrow's Parquet writer."""

import connectorx
import pyarrow as pa

from bench.peers import Prepared, Task
from bench.peers.streams import write_splits


def prepare(task: Task) -> Prepared:
    url = f"sqlite://{task.sqlite_path}" if task.source == "sqlite" else task.url

    def open_stream(query: str) -> pa.RecordBatchReader:
        return connectorx.read_sql(url, query, return_type="arrow_stream", batch_size=task.batch_rows)

    return Prepared(f"{connectorx.__version__}, pyarrow {pa.__version__}", lambda: write_splits(task, open_stream))
