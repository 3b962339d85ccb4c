"""Reads what penstock wrote with two independent readers, pyarrow and DuckDB.

A `path` is a table directory or one Parquet file. Rows are tuples, with the partition columns last.
"""

from collections import Counter
from pathlib import Path

import duckdb
import pyarrow.dataset as ds


def data_files(path):
    """The files that a Hive reader takes for data: those with no part of their path starting with `_` or `.`."""
    path = Path(path)
    if path.is_file():
        return [path]
    files = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in files if not any(part[0] in "_." for part in file.relative_to(path).parts))


def arrow_table(path, partition_schema=None):
    """The table as pyarrow sees it. The partition columns' types are guessed, unless a schema gives them."""
    partitioning = "hive" if partition_schema is None else ds.partitioning(partition_schema, flavor="hive")
    return ds.dataset(path, format="parquet", partitioning=partitioning).to_table()


def arrow_rows(path, partition_schema=None):
    table = arrow_table(path, partition_schema)
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def duckdb_rows(path, select="*", rest=""):
    """The result of `SELECT {select} FROM path {rest}`, in UTC. A directory is read through the usual glob."""
    source = "read_parquet($1, hive_partitioning = false)"
    if Path(path).is_dir():
        source, path = "read_parquet($1)", Path(path, "**", "*.parquet")
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        return connection.execute(f"SELECT {select} FROM {source} {rest}", [str(path)]).fetchall()


def exact(value):
    """A stand-in for `value` that tells 1 from 1.0 and True, and 0.0 from -0.0, and under which NaN equals itself."""
    if isinstance(value, list | tuple):
        return tuple(exact(item) for item in value)
    return (type(value), repr(value) if isinstance(value, float) else value)


def assert_same_rows(got, expected, *, ordered=False, reader="the reader"):
    """Compares rows by `exact`, and reports only the first few differences."""
    got_keys, expected_keys = [exact(row) for row in got], [exact(row) for row in expected]
    if got_keys == expected_keys:
        return
    rows = dict(zip(got_keys + expected_keys, [*got, *expected], strict=True))
    extra = [rows[key] for key in Counter(got_keys) - Counter(expected_keys)]
    missing = [rows[key] for key in Counter(expected_keys) - Counter(got_keys)]
    if extra or missing:
        raise AssertionError(
            f"{reader} gave {len(got)} rows, of {len(expected)} expected\n"
            f"unexpected: {str(extra[:5])[:2000]}\nmissing: {str(missing[:5])[:2000]}"
        )
    assert not ordered, f"{reader} gave the right rows in another order"


def assert_rows(path, expected, *, ordered=False):
    """Asserts that both readers find exactly the rows `expected`."""
    expected = list(expected)
    assert_same_rows(arrow_rows(path), expected, ordered=ordered, reader="pyarrow")
    assert_same_rows(duckdb_rows(path), expected, ordered=ordered, reader="DuckDB")


def snapshot(root):
    """Everything under `root`, hidden or not, by relative name: a file's bytes, a link's target, or None."""
    root = Path(root)
    tree: dict[str, bytes | str | None] = {}
    for path in root.rglob("*"):
        name = str(path.relative_to(root))
        if path.is_symlink():
            tree[name] = str(path.readlink())
        else:
            tree[name] = path.read_bytes() if path.is_file() else None
    return tree
