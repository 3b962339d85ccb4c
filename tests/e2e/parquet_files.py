"""Makes Parquet files with other tools, for penstock to read."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq


def write_arrow(path, columns, **options):
    """Takes a pyarrow table or a dict of columns, and the options of `write_table`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def write_duckdb(path, query, options=""):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        connection.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet {options and ',' + options})")
    return path


def types_of(report):
    """The columns' types in a JSON report, by name."""
    return {column["name"]: column["type"] for column in report["columns"]}
