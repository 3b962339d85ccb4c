"""Hive's text on its way through databases, and Spark as the other reader and writer of text."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import arrow_rows, assert_same_rows, data_files

TRAPS = [(1, "a\nb"), (2, "c\x01d,e"), (3, ""), (4, None), (5, "\\N"), (6, "null")]


@pytest.fixture
def hive_text(penstock, pg, out):
    pg.execute("CREATE TABLE t(id int, s text); CREATE TABLE back(LIKE t)")
    pg.execute(r"INSERT INTO t VALUES (1,E'a\nb'),(2,E'c\x01d,e'),(3,''),(4,NULL),(5,'\N'),(6,'null')")
    penstock.ok("copy", pg.url, out, "--table", "t", "--format", "hive")
    assert sum(len(file.read_bytes().splitlines()) for file in data_files(out)) == 6
    return out


def test_delimiters_and_null_come_back_to_postgres(penstock, pg, hive_text):
    penstock.ok("copy", hive_text, pg.url, "--to-table", "back", "--mode", "append")
    assert pg.query("SELECT * FROM back ORDER BY id") == TRAPS


def test_delimiters_and_null_reach_sql_server(penstock, mssql, hive_text):
    mssql.execute("CREATE TABLE back(id int, s nvarchar(max))")
    penstock.ok("copy", hive_text, mssql.url, "--to-table", "back", "--mode", "append")
    assert mssql.query("SELECT * FROM back ORDER BY id") == TRAPS


def test_nested_values_take_other_separators(penstock, tmp_path):
    table = pa.table({"m": pa.array([[("a|", [1, 2]), ("b:", None)]], pa.map_(pa.string(), pa.list_(pa.int32())))})
    pq.write_table(table, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "out", "--format", "hive", "--collection-delimiter", "|", "--map-delimiter", ":")
    assert data_files(tmp_path / "out")[0].read_text() == "a\\|:1\x042|b\\::\\N\n"
    penstock.ok("copy", "out", "back.parquet")
    assert arrow_rows(tmp_path / "back.parquet") == arrow_rows(tmp_path / "t.parquet")


COLUMNS = """id int, s string, price decimal(9,2), x double, yes boolean, day date, moment timestamp, raw binary,
    tags array<string>, counts map<string,array<int>>, place struct<city:string,zips:array<int>>"""
SCHEMA = pa.schema(
    {
        "id": pa.int32(),
        "s": pa.string(),
        "price": pa.decimal128(9, 2),
        "x": pa.float64(),
        "yes": pa.bool_(),
        "day": pa.date32(),
        "moment": pa.timestamp("us"),
        "raw": pa.binary(),
        "tags": pa.list_(pa.string()),
        "counts": pa.map_(pa.string(), pa.list_(pa.int32())),
        "place": pa.struct({"city": pa.string(), "zips": pa.list_(pa.int32())}),
    }
)
SCALARS = (Decimal("-1.50"), 1.5e-7, True, date(2020, 2, 29), datetime(2020, 1, 2, 3, 4, 5, 678), b"\0\xff\n")
NESTED = (["a\x02", None, ""], {"k\x03": [1, None], "z": None}, {"city": "Köln\n", "zips": [5, 6]})
TEXTS = [*(s for _, s in TRAPS), 'q"\r\t\\.', "é😀"]
ROWS = [(i, s, *SCALARS, *NESTED) for i, s in enumerate(TEXTS)] + [(99, *[None] * 10)]
ESCAPED = r"""ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
    WITH SERDEPROPERTIES ('escape.delim'='\\', 'serialization.escape.crlf'='true')"""
# Hadoop's zstd needs its native library, which Spark does not come with.
CODECS = {"none": "", "gzip": "Gzip", "deflate": "Default", "bzip2": "BZip2", "snappy": "Snappy", "lz4": "Lz4"}


def write_rows(path, columns):
    table = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in ROWS], SCHEMA)
    pq.write_table(table.select(columns), path)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("layout", ["hive", "sequence block", "sequence record"])
def test_sparks_hive_tables(penstock, hive_spark, tmp_path, layout, codec):
    name, _, unit = layout.partition(" ")
    write_rows(tmp_path / "t.parquet", SCHEMA.names)
    options = ("--compression", codec, *(("--compression-type", unit) if unit else ()))
    penstock.ok("copy", "t.parquet", "ours", "--format", name, *options)
    for table in ("ours", "theirs"):
        hive_spark.query(f"DROP TABLE IF EXISTS {table}")
        stored = "SEQUENCEFILE" if unit else "TEXTFILE"
        hive_spark.query(f"CREATE TABLE {table}({COLUMNS}) {ESCAPED} STORED AS {stored} LOCATION '{tmp_path / table}'")
    assert hive_spark.query("SELECT * FROM ours ORDER BY id") == ROWS

    prefix = "mapreduce.output.fileoutputformat.compress"
    hive_spark.query(f"SET hive.exec.compress.output={codec != 'none'}")
    hive_spark.query(f"SET {prefix}.codec=org.apache.hadoop.io.compress.{CODECS[codec] or 'Default'}Codec")
    hive_spark.query(f"SET {prefix}.type={unit.upper() or 'BLOCK'}")
    hive_spark.query("INSERT INTO theirs SELECT * FROM ours")
    theirs = min((tmp_path / "theirs").glob("part-*"))
    if unit:
        assert (f"{CODECS[codec]}Codec".encode() in theirs.read_bytes()) == (codec != "none")
    else:
        assert bool(theirs.suffix.removesuffix(".c000")) == (codec != "none")
    (tmp_path / "t.hql").write_text(f"CREATE TABLE t({COLUMNS})")
    reading = ("--from-format", name, "--from-escape", "\\", "--from-schema", "t.hql", "--from-dialect", "hive")
    penstock.ok("copy", "theirs", "back.parquet", *reading)
    assert_same_rows(arrow_rows(tmp_path / "back.parquet"), arrow_rows(tmp_path / "t.parquet"))


@pytest.mark.parametrize("codec", CODECS)
def test_sparks_csv(penstock, hive_spark, tmp_path, codec):
    write_rows(tmp_path / "t.parquet", SCHEMA.names[:7])
    penstock.ok("copy", "t.parquet", "ours", "--format", "csv", "--compression", codec)
    columns = COLUMNS[: COLUMNS.index(", raw")]
    hive_spark.query(f"""CREATE OR REPLACE TEMPORARY VIEW csv({columns}) USING csv
        OPTIONS (path '{tmp_path / "ours"}', header true, multiLine true, escape '"',
                 lineSep '\\n', mode 'FAILFAST')""")
    # Spark's reader takes "" for NULL, whoever wrote it.
    expected = [(i, s or None, *rest) for i, s, *rest in (row[:7] for row in ROWS)]
    assert hive_spark.query("SELECT * FROM csv ORDER BY id") == expected

    hive_spark.query(f"""INSERT OVERWRITE DIRECTORY '{tmp_path / "theirs"}' USING csv
        OPTIONS (header true, compression '{codec}', timestampNTZFormat 'yyyy-MM-dd HH:mm:ss.SSSSSS', escape '"')
        SELECT * FROM parquet.`{tmp_path / "t.parquet"}`""")
    penstock.ok("copy", "t.parquet", "theirs", "--mode", "append")
    penstock.ok("copy", "theirs", "back.parquet")
    assert_same_rows(arrow_rows(tmp_path / "back.parquet"), arrow_rows(tmp_path / "t.parquet") * 2)
