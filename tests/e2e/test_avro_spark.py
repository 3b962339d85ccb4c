"""Avro files against the Java library: through Spark's own source, and through Hive's AvroSerDe."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import arrow_rows

# pyspark has the class, but not the jar that gives it the short name.
SOURCE = "org.apache.spark.sql.avro.AvroFileFormat"
AT = datetime(2020, 1, 2, 3, 4, 5, 678000)

# For each column: its type, its value as Spark spells it, and as pyarrow has it.
COLUMNS = {
    "b": ("BOOLEAN", "true", pa.scalar(True)),
    "i": ("INT", "-7", pa.scalar(-7, pa.int32())),
    "l": ("BIGINT", "9223372036854775807", pa.scalar(2**63 - 1)),
    "f": ("DOUBLE", "0.1D", pa.scalar(0.1)),
    "n": ("DECIMAL(30,2)", "-1.50BD", pa.scalar(Decimal("-1.50"), pa.decimal128(30, 2))),
    "s": ("STRING", "'雪'", pa.scalar("雪")),
    "y": ("BINARY", "X'00ff'", pa.scalar(b"\0\xff")),
    "d": ("DATE", "DATE '1900-03-01'", pa.scalar(date(1900, 3, 1))),
    "t": ("TIMESTAMP", f"TIMESTAMP '{AT}'", pa.scalar(AT.replace(tzinfo=UTC))),
    "a": ("ARRAY<BIGINT>", "array(1L, NULL)", pa.scalar([1, None])),
    "m": ("MAP<STRING,BIGINT>", "map('k', 1L)", pa.scalar([("k", 1)], pa.map_(pa.string(), pa.int64()))),
    "r": ("STRUCT<x:STRING>", "named_struct('x', 'y')", pa.scalar({"x": "y"})),
}
DECLARED = ", ".join(f"{name} {kind}" for name, (kind, _, _) in COLUMNS.items())
SELECT = "SELECT " + ", ".join(f"{sql} AS {name}" for name, (_, sql, _) in COLUMNS.items())
ROW = tuple(value.as_py() for _, _, value in COLUMNS.values())


def write_parquet(path, **more):
    columns = {name: value for name, (_, _, value) in COLUMNS.items()} | more
    pq.write_table(
        pa.table({name: pa.array([value.as_py(), None], value.type) for name, value in columns.items()}), path
    )


@pytest.mark.parametrize("compression", ["none", "snappy", "deflate", "zstd", "bzip2"])
def test_spark_reads_ours(penstock, hive_spark, tmp_path, out, compression):
    pairs = pa.scalar([(1, "a")], pa.map_(pa.int8(), pa.string()))
    write_parquet(tmp_path / "in.parquet", local=pa.scalar(AT), pairs=pairs, **{"é x": pa.scalar(date(1, 1, 1))})
    penstock.ok("copy", "in.parquet", out, "--format", "avro", "--compression", compression)
    hive_spark.query(f"CREATE OR REPLACE TEMPORARY VIEW ours USING {SOURCE} OPTIONS (path '{out}')")
    expected = (*hive_spark.query(SELECT)[0], AT, [{"key": 1, "value": "a"}], date(1, 1, 1))
    assert hive_spark.query("SELECT * FROM ours") == [expected, (None,) * len(expected)]


@pytest.mark.parametrize(
    ("compression", "calendar"),
    [("snappy", "CORRECTED"), ("deflate", "LEGACY"), ("zstandard", "CORRECTED"), ("bzip2", "LEGACY")],
)
def test_we_read_sparks(penstock, hive_spark, tmp_path, out, compression, calendar):
    hive_spark.query(f"SET spark.sql.avro.datetimeRebaseModeInWrite = {calendar}")
    hive_spark.query(
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}/in' USING {SOURCE} OPTIONS (compression '{compression}') {SELECT}, "
        "DATE '0001-01-01' AS d1, TIMESTAMP '1000-01-02 03:04:05' AS t1, TIMESTAMP_NTZ '1000-01-02 03:04:05' AS t2"
    )
    penstock.ok("copy", "in", out)
    old = datetime(1000, 1, 2, 3, 4, 5)
    assert arrow_rows(out) == [(*ROW, date(1, 1, 1), old.replace(tzinfo=UTC), old)]


def test_hive_reads_ours(penstock, hive_spark, tmp_path, out):
    write_parquet(tmp_path / "in.parquet", local=pa.scalar(AT), tiny=pa.scalar(-8, pa.int8()))
    penstock.ok("copy", "in.parquet", out, "--format", "avro", "--compat", "hive")
    hive_spark.query(f"CREATE TABLE for_hive ({DECLARED}, local TIMESTAMP, tiny INT) STORED AS AVRO LOCATION '{out}'")
    expected = (*hive_spark.query(SELECT)[0], AT, -8)
    assert hive_spark.query("SELECT * FROM for_hive") == [expected, (None,) * len(expected)]


def test_we_read_hives(penstock, hive_spark, tmp_path, out):
    hive_spark.query(f"CREATE TABLE by_hive ({DECLARED}, v VARCHAR(5)) STORED AS AVRO LOCATION '{tmp_path}/in'")
    hive_spark.query(f"INSERT INTO by_hive {SELECT}, 'abc'")
    penstock.ok("copy", "in", out)
    assert arrow_rows(out) == [(*ROW, "abc")]
