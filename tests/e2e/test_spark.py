"""Spark reads the same values as were copied."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from encoder_cases import EncoderTable
from readers import assert_same_rows
from sqlite_files import Copier

ROWS = 20_000
COMPAT = pytest.mark.parametrize("compat", [(), ("--compat", "hive")], ids=["default", "hive"])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return EncoderTable(tmp_path_factory.mktemp("encoders") / "s.db", seed=2, count=ROWS)


def assert_faithful(spark, table, path, count):
    rows = spark.query(f"SELECT * FROM parquet.`{path}` ORDER BY id")
    assert len(rows) == count
    table.assert_values(dict(zip(table.columns, zip(*rows, strict=True), strict=True)), "Spark")


@pytest.mark.parametrize(
    "options", [(), ("--memory", "64MiB"), ("--memory", "64MiB", "--compat", "hive")], ids=" ".join
)
def test_every_type_and_encoding(penstock, spark, table, tmp_path, options):
    penstock.ok(*table.command("out", *options))
    assert_faithful(spark, table, tmp_path / "out", ROWS)
    timestamp = "timestamp" if "hive" in options else "timestamp_ntz"
    types = {name: kind.replace("timestamp", timestamp) for name, (kind, _) in table.columns.items()}
    assert spark.schema(tmp_path / "out") == types


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "none"])
def test_each_codec(penstock, spark, table, tmp_path, codec):
    penstock.ok(*table.command("out.parquet", "--compression", codec, "--limit", 1000))
    assert_faithful(spark, table, tmp_path / "out.parquet", 1000)


def test_statistics_skip_no_row_that_matches(penstock, spark, table, tmp_path):
    penstock.ok(*table.command("out", "--memory", "64MiB"))
    for name in ["widths", "near_min", "words", "cut_bounds", "high_blobs", "decimal9", "decimal38"]:
        kind, values = table.columns[name]
        for value in (min(values), max(values)):
            if kind in ("string", "binary"):
                literal = f"CAST(X'{(value.encode() if kind == 'string' else value).hex()}' AS {kind})"
            else:
                literal = f"CAST('{value}' AS {kind})"
            found = spark.query(f"SELECT count(*) FROM parquet.`{tmp_path / 'out'}` WHERE {name} = {literal}")
            assert found == [(values.count(value),)], name


@COMPAT
def test_arrays_wide_decimals_and_old_instants(penstock, spark, pg, tmp_path, compat):
    query = """
        SELECT * FROM (VALUES
          (1, '{1,NULL,3}'::int[], '{{a,NULL},{"",é}}'::text[], '{-1.50}'::numeric(5,2)[],
           -9999999999999999999999999999.9999999999::numeric(38,10), '1500-03-01'::date,
           '1500-03-01 01:02:03.000004+00'::timestamptz, 'NaN'::float8, '12:34:56'::time),
          (2, '{}', NULL, NULL, NULL, '9999-12-31', '2021-11-07 01:30-05', NULL, NULL)
        ) AS t(id, ints, texts, prices, wide, day, instant, odd, clock)"""
    penstock.ok("copy", pg.url, "out", "--query", query, *compat)
    columns = "id, ints, texts, prices, wide, day, instant, odd, clock"
    first = (1, [1, None, 3], [["a", None], ["", "é"]], [Decimal("-1.50")], Decimal(f"-{'9' * 28}.{'9' * 10}"))
    expected = [
        (*first, date(1500, 3, 1), datetime(1500, 3, 1, 1, 2, 3, 4), float("nan"), "12:34:56"),
        (2, [], None, None, None, date.max, datetime(2021, 11, 7, 6, 30), None, None),
    ]
    assert_same_rows(spark.query(f"SELECT {columns} FROM parquet.`{tmp_path / 'out'}`"), expected)


@COMPAT
def test_partitions(penstock, spark, tmp_path, compat):
    values = ["in/out", "a=b", "9%2F", "x y:z", "a+b", "NULL", "é😀", "a\nb", "*", "{a,b}", "[x]", "\\", "..", None]
    rows = [(i, value, "2024-02-29", -i) for i, value in enumerate(values)]
    copy = Copier(penstock)
    copy.ok("id INTEGER, p TEXT, day DATE, n INTEGER", [], "--partition-by", "p,day,n", *compat)
    assert spark.read(tmp_path / "out") == []
    assert list(spark.schema(tmp_path / "out")) == ["id", "p", "day", "n"]
    copy.ok("id INTEGER, p TEXT, day DATE, n INTEGER", rows, "--mode", "append", *compat)
    expected = [(i, value, date(2024, 2, 29), n) for i, value, _, n in rows]
    assert_same_rows(spark.query(f"SELECT * FROM parquet.`{tmp_path / 'out'}`"), expected)


@pytest.mark.parametrize(("mode", "kept"), [("append", [(1, "a b"), (2, "c")]), ("replace-partitions", [(2, "c")])])
def test_a_table_that_spark_wrote(penstock, spark, tmp_path, mode, kept):
    out = tmp_path / "out"
    spark.query(f"""CREATE TABLE written USING parquet PARTITIONED BY (p) LOCATION '{out}'
                    AS SELECT * FROM VALUES (1, 'a b'), (2, 'c') AS t(id, p)""")
    spark.query("DROP TABLE written")
    Copier(penstock).ok("id INTEGER, p TEXT", [(3, "a b")], "--mode", mode)
    assert_same_rows(spark.query(f"SELECT * FROM parquet.`{out}`"), [*kept, (3, "a b")])
