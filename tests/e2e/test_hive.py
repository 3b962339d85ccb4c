"""Real Hive and Spark query the tables that penstock registered, and penstock reads and adds to theirs."""

from contextlib import ExitStack
from datetime import date, datetime
from decimal import Decimal

import pytest
from catalogs import MetastoreCatalog
from conftest import start_service
from readers import arrow_rows, assert_same_rows

from tools.services.metastore import metastore_4
from tools.services.process import HOST
from tools.services.spark import local_spark

pytestmark = pytest.mark.cluster

FORMATS = {"parquet": "PARQUET", "hive": "TEXTFILE", "avro": "AVRO", "sequence": "SEQUENCEFILE", "orc": "ORC"}
SOURCE = r"""
    CREATE TABLE t("Id" int, small int2, flag bool, ratio float8, price numeric(9,2), "Größe" text, raw bytea, day date,
                   at timestamp, instant timestamptz, tags text[], p text, since timestamptz);
    INSERT INTO t VALUES
      (1, -7, true, 1e-5, -1.5, E'é\n\\N\x01,', '\x00ff', '2020-02-29', '2020-02-29 01:02:03.5',
       '2020-01-01 00:00+01', '{a,NULL}', 'in/out 9%', '2020-01-01 12:00+00'),
      (2, NULL, NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, 'NULL', NULL)"""
ROWS = [
    (
        *(1, -7, True, 1e-5, Decimal("-1.50"), "é\n\\N\x01,", b"\0\xff", date(2020, 2, 29)),
        *(datetime(2020, 2, 29, 1, 2, 3, 500000), datetime(2019, 12, 31, 23), ["a", None]),
        *("in/out 9%", datetime(2020, 1, 1, 12)),
    ),
    (2, *[None] * 4, "", *[None] * 5, "NULL", None),
]
AS_TEXT = "id, small, flag, ratio, price, hex(`größe`), hex(raw), day, `at`, instant, tags, p, since"
TEXT_ROWS = [
    "1|-7|true|1.0E-5|-1.50|C3A90A5C4E012C|00FF|2020-02-29|2020-02-29 01:02:03.5|2019-12-31 23:00:00"
    '|["a",null]|in/out 9%|2020-01-01 12:00:00',
    "2|NULL|NULL|NULL|NULL||NULL|NULL|NULL|NULL|NULL|NULL|NULL",
]


@pytest.fixture(scope="module")
def spark(hive2_metastore):
    with ExitStack() as running:
        yield start_service(running, local_spark("hive", hive2_metastore.port))


@pytest.fixture
def catalog(hive2_metastore):
    return MetastoreCatalog(hive2_metastore)


def hive_rows(hive, statement):
    return sorted(row.replace("\t", "|") for row in hive.query(statement))


@pytest.mark.parametrize("name", FORMATS)
def test_hive_and_spark_get_the_values_of_the_source(penstock, pg, catalog, hive, spark, name):
    pg.execute(SOURCE)
    table, select, renames = f"{catalog.database}.t", AS_TEXT, ()
    if name == "avro":
        select, renames = AS_TEXT.replace("größe", "size"), ("--rename", "Größe=size")
    penstock.ok("copy", pg.url, catalog.place, "--table", "t", "--partition-by", "p,since", "--format", name, *renames)
    assert hive_rows(hive, f"SELECT {select} FROM {table}") == TEXT_ROWS
    # Through a serde, Spark takes the name of the NULL partition for its value.
    spark.query(f"SET spark.sql.ansi.enabled = {name in ('parquet', 'orc')}")
    assert_same_rows(spark.query(f"SELECT * FROM {table}"), ROWS)

    penstock.ok("copy", f"{catalog.place}/t", pg.url, "--to-table", "back")
    assert pg.query("SELECT * FROM back ORDER BY 1") == pg.query("SELECT * FROM t ORDER BY 1")
    hive.query(f"DROP TABLE {table}")
    assert len(list(catalog.home.rglob("part-*"))) == 2


def test_a_table_whose_partitions_hive_wrote_in_every_format(penstock, copy, catalog, hive, tmp_path):
    table = f"{catalog.database}.t"
    hive.query(f"CREATE DATABASE {catalog.database}")
    hive.query(
        f"""CREATE TABLE {table}(id int, name varchar(5), `at` timestamp, price decimal(5,2),
            pair struct<a:int,b:array<string>>, counts map<string,int>) PARTITIONED BY (p string)
            ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
            COLLECTION ITEMS TERMINATED BY ';' MAP KEYS TERMINATED BY '='"""
    )
    values = "'é', timestamp '2020-01-02 03:04:05.678', 1.5, named_struct('a', 1, 'b', array('x', 'y')), map('k', 2)"
    for number, (name, stored) in enumerate(FORMATS.items()):
        hive.query(f"ALTER TABLE {table} SET FILEFORMAT {stored}")
        hive.query(f"INSERT INTO {table} PARTITION (p = '{name}') SELECT {number}, {values}")
    penstock.ok("copy", f"{catalog.place}/t", "t.parquet")
    same = ("é", datetime(2020, 1, 2, 3, 4, 5, 678000), Decimal("1.50"), {"a": 1, "b": ["x", "y"]}, [("k", 2)])
    assert sorted(arrow_rows(tmp_path / "t.parquet")) == [(number, *same, name) for number, name in enumerate(FORMATS)]

    hive.query(f"ALTER TABLE {table} SET FILEFORMAT TEXTFILE")
    before = hive_rows(hive, f"SELECT * FROM {table} WHERE p = 'hive'")
    penstock.ok("copy", "t.parquet", f"{catalog.place}/t", "--mode", "replace")
    after = hive_rows(hive, f"SELECT * FROM {table}")
    assert after == [f"{number}{before[0][1:-4]}{name}" for number, name in enumerate(FORMATS)]


def test_days_of_the_julian_calendar(penstock, copy, catalog, hive):
    table = f"{catalog.database}.t"
    hive.query(f"CREATE DATABASE {catalog.database}")
    hive.query(
        f"CREATE TABLE {table} STORED AS PARQUET AS SELECT date '1500-03-01' d, timestamp '0001-01-01 01:02:03' t"
    )
    assert penstock.ok("copy", f"{catalog.place}/t", "-").stdout == "d,t\n1500-03-01,0001-01-01 01:02:03\n"
    for name in ("parquet", "avro"):
        assert (
            "as another day"
            in penstock.fails("copy", f"{catalog.place}/t", f"{catalog.place}/u", "--format", name).stderr
        )
    assert (
        "as another day"
        in penstock.fails("copy", f"{catalog.place}/t", f"{catalog.place}/t", "--mode", "append").stderr
    )
    penstock.ok("copy", f"{catalog.place}/t", f"{catalog.place}/u", "--format", "orc")
    assert hive_rows(hive, f"SELECT * FROM {catalog.database}.u") == ["1500-03-01|0001-01-01 01:02:03"]


def test_an_avro_table_takes_its_own_timestamps(penstock, catalog, hive):
    table = f"{catalog.database}.t"
    hive.query(f"CREATE DATABASE {catalog.database}")
    hive.query(f"CREATE TABLE {table} STORED AS AVRO AS SELECT timestamp '2024-01-02 03:04:05' t")
    penstock.ok("copy", f"{catalog.place}/t", f"{catalog.place}/t", "--mode", "append")
    assert hive_rows(hive, f"SELECT * FROM {table}") == ["2024-01-02 03:04:05"] * 2


def test_hive_counts_the_rows_that_were_added(copy, catalog, hive):
    table = f"{catalog.database}.t"
    hive.query(f"CREATE DATABASE {catalog.database}")
    hive.query(f"CREATE TABLE {table}(id int) STORED AS PARQUET")
    hive.query(f"INSERT INTO {table} SELECT 1")
    assert "true" in catalog.table("t").parameters["COLUMN_STATS_ACCURATE"]
    copy.ok("id INTEGER", [(2,), (3,)], "--mode", "append", to=catalog.place)
    assert catalog.table("t").statistics == catalog.table("t").true_statistics(3)
    assert hive.query(f"SELECT count(*) FROM {table}") == ["3"]


def test_a_table_of_spark_s_own(penstock, copy, catalog, spark, tmp_path):
    table = f"{catalog.database}.t"
    spark.query(f"CREATE DATABASE {catalog.database} LOCATION '{catalog.home}'")
    spark.query(f"CREATE TABLE {table} USING parquet PARTITIONED BY (p) AS SELECT 1 AS Id, 'a b' AS p")
    copy.ok("id INTEGER, p TEXT", [(2, "a b"), (3, None)], "--mode", "append", to=catalog.place)
    spark.query(f"REFRESH TABLE {table}")
    rows = [(1, "a b"), (2, "a b"), (3, None)]
    assert_same_rows(spark.query(f"SELECT * FROM {table}"), rows)
    penstock.ok("copy", f"{catalog.place}/t", "t.parquet")
    assert_same_rows(arrow_rows(tmp_path / "t.parquet"), rows)
    spark.query(f"CREATE TABLE {table}2 USING csv AS SELECT 1 AS id")
    assert "Spark's own csv table" in penstock.fails("copy", f"{catalog.place}/t2", "out").stderr


def test_tls_and_kerberos(penstock, copy, tmp_path):
    with ExitStack() as running:
        server = start_service(running, metastore_4(secure=True))
        top, env = f"hive://{HOST}:{server.port}", server.client_environment
        rows = [(i, f"p{i}") for i in range(120)]
        copy.ok("id INTEGER, p TEXT", rows, "--partition-by", "p", to=f"{top}/dw{server.options}", env=env)
        penstock.ok("copy", f"{top}/dw/t{server.options}", "t.parquet", env=env)
        assert_same_rows(arrow_rows(tmp_path / "t.parquet"), rows)

        tls, principal = server.options.split("&principal")[0], server.options.split("&")[-1]
        penstock.ok("ls", f"{top}?ssl=true&ssl-verify=false&{principal}", env=env)
        for url, hint in (
            (f"{top}?ssl=true&{principal}", "ssl-ca=CA.pem"),
            (f"{top.replace(HOST, 'localhost')}{server.options}", "check the URL's principal"),
            (f"{top}{tls}", "principal=hive/_HOST@REALM"),
            (f"{top}?{principal}", "ssl=true"),
        ):
            assert hint in penstock.fails("ls", url, env=env).stderr
        no_ticket = {**env, "KRB5CCNAME": tmp_path / "none"}
        assert "kinit" in penstock.fails("ls", top + server.options, env=no_ticket).stderr
