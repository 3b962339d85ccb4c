"""The peers that convert one file to another. As a program: converters.py PEER read|write FORMAT SOURCE OUTPUT TYPES

To read is to go from FORMAT to snappy Parquet, and to write is the reverse. TYPES is a Parquet file with the columns'
types, which a peer is given wherever the format has none. Each function imports only its own peer.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.peers import Prepared, print_usage

DELIMITERS = {"csv": ",", "tsv": "\t"}


@dataclass(frozen=True)
class Conversion:
    direction: str
    format: str
    source: str
    output: str
    types: str


def with_duckdb(task: Conversion) -> Prepared:
    import duckdb

    from bench import duck

    connection = duck.connect()
    connection.execute("SET preserve_insertion_order = false")
    columns = {name: kind for name, kind, *_ in connection.execute(f"DESCRIBE FROM '{task.types}'").fetchall()}
    text = task.format in DELIMITERS
    if task.direction == "write":
        options = f"FORMAT csv, DELIMITER '{DELIMITERS[task.format]}'" if text else "FORMAT json"
        statement = f"COPY (FROM '{task.source}') TO '{task.output}' ({options})"
    else:
        scan = f"read_json('{task.source}', format = 'newline_delimited', columns = {columns})"
        if text:
            dialect = f"""delim = '{DELIMITERS[task.format]}', quote = '"', escape = '"', allow_quoted_nulls = false"""
            scan = f"read_csv('{task.source}', auto_detect = false, header = true, {dialect}, columns = {columns})"
        statement = f"COPY (FROM {scan}) TO '{task.output}' (FORMAT parquet, COMPRESSION snappy)"

    def run() -> None:
        connection.execute(statement)

    return Prepared(duckdb.__version__, run)


def with_polars(task: Conversion) -> Prepared:
    import polars as pl

    schema = pl.read_parquet_schema(task.types)

    def read() -> None:
        if task.format == "avro":
            rows = pl.read_avro(task.source).lazy()
        elif task.format == "jsonl":
            # It reads no JSON number as a decimal.
            kinds = {name: pl.Float64 if kind.is_decimal() else kind for name, kind in schema.items()}
            rows = pl.scan_ndjson(task.source, schema=kinds)
        else:
            rows = pl.scan_csv(task.source, separator=DELIMITERS[task.format], schema=schema)
        rows.sink_parquet(task.output, compression="snappy", maintain_order=False)

    def write() -> None:
        rows = pl.scan_parquet(task.source)
        if task.format == "avro":
            rows = rows.cast({pl.Int16: pl.Int32})  # It has no mapping for those.
            rows.collect().write_avro(task.output, compression="snappy", name="row")
        elif task.format == "jsonl":
            rows.sink_ndjson(task.output, maintain_order=False)
        else:
            rows.sink_csv(task.output, separator=DELIMITERS[task.format], maintain_order=False)

    return Prepared(pl.__version__, read if task.direction == "read" else write)


def with_pyarrow(task: Conversion) -> Prepared:
    import pyarrow as pa
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq
    from pyarrow import orc

    # Its ORC writer takes no string views.
    fields = pq.read_schema(task.types)
    schema = pa.schema([field.with_type(pa.string()) if field.type == pa.string_view() else field for field in fields])

    def read() -> None:
        rows = ds.dataset(task.source, format="orc")
        with pq.ParquetWriter(task.output, rows.schema) as writer:
            for batch in rows.to_batches():
                writer.write_batch(batch)

    def write() -> None:
        with orc.ORCWriter(task.output, compression="snappy") as writer:
            for batch in ds.dataset(task.source, schema=schema).to_batches():
                writer.write(pa.table(batch))

    return Prepared(pa.__version__, read if task.direction == "read" else write)


def with_no_rows(task: Conversion) -> Prepared:
    """The floor: as many bytes as `source` says, written and synced a part at a time."""
    part = os.urandom(1 << 20)

    def write() -> None:
        with Path(task.output).open("wb", buffering=0) as file, ThreadPoolExecutor(1) as syncer:
            for parts in range(1, int(task.source) // len(part) + 1):
                file.write(part)
                if parts % 16 == 0:
                    syncer.submit(give_back, file.fileno())
            syncer.submit(os.fsync, file.fileno()).result()

    def give_back(file: int) -> None:
        os.fdatasync(file)
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)

    return Prepared("", write)


CONVERTERS = {"floor": with_no_rows, "duckdb": with_duckdb, "polars": with_polars, "pyarrow": with_pyarrow}

if __name__ == "__main__":
    conversion = Conversion(*sys.argv[2:])
    print_usage(CONVERTERS[sys.argv[1]](conversion))
