"""ORC against Java's library, through Spark's own reader and writer and through Hive's."""

import math
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_orc import CODECS, TIMES, random_table, texts

from tools.services.process import ServiceError

ROWS = 35_000


def differences(spark, a, b, where="true"):
    """How many rows one table has and the other lacks, and how many the first has."""
    a, b = (f"SELECT to_json(struct(*)) FROM {table} WHERE {where}" for table in (a, b))
    return spark.query(
        f"SELECT count(*), (SELECT count(*) FROM ({a})) FROM (({a} EXCEPT ALL {b}) UNION ALL ({b} EXCEPT ALL {a}))"
    )[0]


@pytest.fixture
def source(tmp_path):
    """Every type, with a column that rises. Java cannot read fractions of the last second of 1969."""
    table = random_table(1, ROWS).drop(["local", "instant"]).append_column("id", pa.array(range(ROWS)))
    times = [datetime(1969, 12, 31, 23) + timedelta(seconds=i * 7, microseconds=i * 31 % 10**6) for i in range(ROWS)]
    table = table.append_column("instant", pa.array(times, pa.timestamp("us", "UTC")))
    table = table.append_column(
        "odd", pa.array([math.nan if i == 12_345 else -0.0 if i < 10_000 else 1 for i in range(ROWS)])
    )
    table = table.append_column("old", pa.array([date(1000, 1, 1) + timedelta(i // 10_000) for i in range(ROWS)]))
    table = table.append_column("ancient", table["old"].cast(pa.timestamp("us")).cast(pa.timestamp("us", "UTC")))
    pq.write_table(table, tmp_path / "in.parquet")
    return f"parquet.`{tmp_path}/in.parquet`"


@pytest.mark.parametrize("codec", CODECS)
def test_spark_seeks_by_our_index(penstock, hive_spark, tmp_path, source, codec):
    penstock.ok("copy", "in.parquet", "out.orc", "--compression", codec)
    ours = f"orc.`{tmp_path}/out.orc`"
    assert differences(hive_spark, ours, source, "id IN (3, 20000, 29999) OR id > 34000") == (0, 1002)


def test_spark_skips_no_row_that_it_wants(penstock, hive_spark, tmp_path, source):
    penstock.ok("copy", "in.parquet", "out.orc")
    ours = f"orc.`{tmp_path}/out.orc`"
    assert differences(hive_spark, ours, source) == (0, ROWS)
    hive_spark.query(f"CACHE TABLE unfiltered AS SELECT * FROM {source}")
    conditions = [
        "odd > 5",
        "odd = 0",
        "word >= '日本語日'",
        "d9 < -5",
        "nothing IS NULL",
        "flag",
        "old = '1000-01-02'",
    ]
    conditions += [
        "ancient = '1000-01-02'",
        f"instant >= '{hive_spark.query(f'SELECT max(instant) FROM {source}')[0][0]}'",
    ]
    for where in conditions:
        wanted = hive_spark.query(f"SELECT count_if({where}) FROM unfiltered")
        assert hive_spark.query(f"SELECT count(*) FROM {ours} WHERE {where}") == wanted != [(0,)], where
    hive_spark.query("DROP VIEW unfiltered")


def test_spark_reads_timestamps_of_all_years(penstock, hive_spark, tmp_path):
    last_second = [time for time in TIMES if "1969-12-31 23:59:59.001" <= time < "1970"]
    # Spark passes through Java's old calendar, which lacks ten days of October 1582.
    readable = [time for time in TIMES if time not in last_second and not time.startswith("1582")]
    for name, times in ("good", readable), ("bad", last_second):
        pq.write_table(pa.table({"a": times, "b": times}), tmp_path / "in.parquet")
        penstock.ok("copy", "in.parquet", f"{name}.orc", "--cast", "a=timestamp", "--cast", "b=timestamptz")
    assert hive_spark.query(f"SELECT string(a), string(b) FROM orc.`{tmp_path}/good.orc`") == [(t, t) for t in readable]
    with pytest.raises(ServiceError, match="nanos"):
        hive_spark.query(f"SELECT string(a) FROM orc.`{tmp_path}/bad.orc`")


def test_we_read_what_spark_writes(penstock, hive_spark, tmp_path, source):
    hive_spark.query(f"INSERT OVERWRITE DIRECTORY '{tmp_path}/theirs' USING orc SELECT * FROM {source}")
    penstock.ok("copy", "theirs", "back.parquet", "--cast", "type:timestamp=timestamptz")
    assert differences(hive_spark, f"parquet.`{tmp_path}/back.parquet`", source) == (0, ROWS)
    select = "SELECT TIMESTAMP_NTZ '1000-01-02 03:04:05.5' AS v"
    hive_spark.query(f"INSERT OVERWRITE DIRECTORY '{tmp_path}/local' USING orc {select}")
    assert texts(penstock, "local") == ["1000-01-02 03:04:05.5"]


def test_hives_own_reader_and_writer(penstock, hive_spark, tmp_path):
    columns = "d DECIMAL(9,2), s VARCHAR(5), day DATE, t TIMESTAMP, m MAP<INT, ARRAY<STRING>>"
    values = "1.5, 'é', DATE '1500-03-01', TIMESTAMP '1960-01-02 03:04:05.678', map(1, array('a', NULL))"
    hive_spark.query("SET spark.sql.hive.convertMetastoreOrc = false")
    try:
        for name in "theirs", "ours":
            hive_spark.query(f"CREATE EXTERNAL TABLE {name} ({columns}) STORED AS ORC LOCATION '{tmp_path}/{name}'")
        hive_spark.query(f"INSERT INTO theirs SELECT {values}")
        penstock.ok("copy", "theirs", "ours", "--format=orc", "--compat=hive", "--cast", "t=timestamptz")
        expected = (Decimal("1.5"), "é", date(1500, 3, 1), datetime(1960, 1, 2, 3, 4, 5, 678000), {1: ["a", None]})
        assert hive_spark.query("SELECT * FROM ours") == [expected]
    finally:
        hive_spark.query("RESET spark.sql.hive.convertMetastoreOrc")
