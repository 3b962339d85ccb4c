"""Hive-style directories: their names, and what they cost."""

import os
import resource
from collections import Counter
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from peak_memory import PRINT_PEAK_KIB
from readers import arrow_rows, arrow_table, assert_rows, assert_same_rows, data_files, duckdb_rows, snapshot
from sqlite_files import make_database, numbers

COLUMNS = "id INTEGER, p TEXT"
NULL_DIRECTORY = "p=__HIVE_DEFAULT_PARTITION__"


def directories(table):
    return {str(file.parent.relative_to(table)) for file in data_files(table)}


def test_values_are_escaped_as_hive_does(copy, out):
    rows = [(1, "in/out"), (2, "a=b"), (3, "9%2F"), (4, "x y:z"), (5, None)]
    assert copy.ok(COLUMNS, rows, "--partition-by", "p")["partitions"] == 5
    assert directories(out) == {"p=in%2Fout", "p=a%3Db", "p=9%252F", "p=x y%3Az", NULL_DIRECTORY}
    assert [pq.read_schema(file).names for file in data_files(out)] == [["id"]] * 5
    assert_rows(out, rows)


def test_odd_values_read_back_and_can_be_replaced(copy, out, tmp_path):
    values = [
        "NULL",
        "null",
        "Null",
        ".",
        "..",
        "../../x",
        " a ",
        "a",
        "A",
        "é",
        "e\u0301",
        "漢😀",
        "x" * 253,
        "%41",
        None,
    ]
    values += [f"a{chr(code)}b" for code in range(128) if not chr(code).isalnum()]
    rows = list(enumerate(values))
    copy.ok(COLUMNS, rows, "--partition-by", "p")
    assert_rows(out, rows)
    rows = list(enumerate(values, 1000))
    copy.ok(COLUMNS, rows, "--mode", "replace-partitions")
    assert_rows(out, rows)
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(
    "value", ["", "__HIVE_DEFAULT_PARTITION__", "x" * 254, "é" * 127, "/" * 85], ids=lambda value: ascii(value[:8])
)
def test_a_value_that_cannot_name_a_directory(copy, out, tmp_path, value):
    rows = [(1, "a"), (2, value), (3, value), (4, None)]
    message = copy.fails(COLUMNS, rows, "--partition-by", "p")
    assert "column p" in message
    assert "--unfit null" in message
    assert snapshot(tmp_path) == {}
    report = copy.ok(COLUMNS, rows, "--partition-by", "p", "--unfit", "null")
    assert (report["nulled"], len(report["warnings"])) == (2, 1)
    assert_rows(out, [(1, "a"), (2, None), (3, None), (4, None)])


def test_several_columns_nest_in_the_order_given(copy, out):
    rows = [("ab", "c", 1), ("a", "bc", 2), (None, "a", 3), ("a", None, 4), ("ab", "c", 5)]
    copy.ok("p TEXT, q TEXT, id INTEGER", rows, "--partition-by", "Q", "--partition-by", "p")
    assert {"q=c/p=ab", "q=bc/p=a"} < directories(out)
    assert_same_rows([(p, q, n) for n, q, p in arrow_rows(out)], rows)
    assert_same_rows(duckdb_rows(out, "p, q, id"), rows)


def test_an_expression_adds_a_column_and_keeps_its_inputs(copy, out):
    rows = [(1, "2023-12-31"), (2, "2024-01-01")]
    copy.ok("id INTEGER, day DATE", rows, "--partition-by", "odd=iif(id % 2 = 1, 'y,=)', 'n'),year=substr(day, 1, 4)")
    assert_rows(out, [(1, date(2023, 12, 31), "y,=)", 2023), (2, date(2024, 1, 1), "n", 2024)])


def test_a_renamed_partition_column(copy, out):
    copy.ok(COLUMNS, [(1, "a")], "--partition-by", "p", "--rename", "p=région")
    assert directories(out) == {"région=a"}


@pytest.mark.parametrize(
    ("declared", "arrow_type", "duckdb_type", "stored", "expected"),
    [
        ("INTEGER", pa.int64(), "BIGINT", [-(2**63), 0, 2**63 - 1], None),
        ("REAL", pa.float64(), "DOUBLE", [0.1 + 0.2, 0.3, 1e100, -1.0], None),
        ("TEXT", pa.string(), "VARCHAR", ["007", "7", "x"], None),
        ("BOOLEAN", pa.bool_(), "BOOLEAN", [0, 1], [False, True]),
        ("DECIMAL(5,2)", pa.string(), "VARCHAR", [-0.5, 3], ["-0.50", "3.00"]),
        ("DATE", pa.date32(), "DATE", ["0001-01-01", "2024-02-29"], [date.min, date(2024, 2, 29)]),
        (
            "DATETIME",
            pa.timestamp("us"),
            "TIMESTAMP",
            ["2024-01-02 03:04:05.6"],
            [datetime(2024, 1, 2, 3, 4, 5, 600000)],
        ),
        (
            "TIMESTAMPTZ",
            pa.timestamp("us", "UTC"),
            "TIMESTAMPTZ",
            ["2024-01-02 03:00+02:00"],
            [datetime(2024, 1, 2, 1, tzinfo=UTC)],
        ),
    ],
)
def test_typed_values(copy, out, declared, arrow_type, duckdb_type, stored, expected):
    copy.ok(f"id INTEGER, p {declared}", enumerate([*stored, None]), "--partition-by", "p")
    rows = list(enumerate([*(expected or stored), None]))
    assert_same_rows(arrow_rows(out, pa.schema({"p": arrow_type})), rows)
    assert_same_rows(duckdb_rows(out, f"id, p::{duckdb_type}"), rows)


@pytest.mark.parametrize(
    ("by", "reason"),
    [
        ("p,P", "twice"),
        ("id,p,b,_u", "skip"),
        ("b", "binary"),
        ("upper(p)", "NAME=upper(p)"),
        ("p=upper(p)", "name"),
        ("p,", "empty"),
    ],
)
def test_partitioning_that_cannot_work(copy, tmp_path, by, reason):
    assert reason in copy.fails("id INT, p TEXT, b BLOB, _u INT", [(1, "a", b"", 1)], "--partition-by", by, code=2)
    assert snapshot(tmp_path) == {}


def test_the_files_need_a_column(copy):
    assert "no column is left" in copy.fails(COLUMNS, [(1, "a")], "--partition-by", "id,p", code=2)


@pytest.mark.parametrize(
    ("partition", "partitions"), [("i % 2000", 2000), ("iif(i % 2, 1, i % 600)", 301)], ids=["even", "skewed"]
)
def test_many_interleaved_partitions_stay_within_the_limits(penstock, tmp_path, out, partition, partitions):
    count = 600_000  # About twice the memory that is allowed.
    query = f"SELECT i AS id, printf('%0200d', i) AS s, {partition} AS p FROM {numbers(count)}"
    source = make_database(tmp_path / "s.db", f"CREATE TABLE t AS {query}")
    done = penstock.ok(
        *("copy", source, out, "--table", "t", "--partition-by", "p", "--memory", "64MiB", "-j", 4),
        wrapper=PRINT_PEAK_KIB,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    files = Counter(file.parent for file in data_files(out))
    assert len(files) == partitions
    assert max(files.values()) <= 2
    right = f"WHERE p = {partition.replace('iif', 'if').replace('i %', 'id %')} AND s = printf('%0200d', id)"
    assert duckdb_rows(out, "count(*), count(DISTINCT id)", right) == [(count, count)]
    assert arrow_table(out).num_rows == count
    assert sum(file.stat().st_size for file in (out / "_penstock").rglob("*")) < 100_000
    # A sanitizer's own memory is far above the budget.
    if "ASAN_OPTIONS" not in os.environ:
        assert int(done.stdout) <= 64 << 10
