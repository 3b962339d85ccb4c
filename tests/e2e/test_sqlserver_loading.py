"""What loading SQL Server promises, beyond what test_load.py checks on every database."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def load(penstock, mssql, tmp_path):
    """Loads columns, each a list or an Arrow array, into t."""

    def command(options, columns):
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        return ("copy", "t.parquet", mssql.url, *options, *(() if "--mode" in options else ("--mode", "append")))

    class Load:
        def ok(self, *options, **columns):
            return penstock.json(*command(options, columns))

        def fails(self, *options, **columns):
            return penstock.fails(*command(options, columns)).stderr

    return Load()


def rows(mssql, columns="*"):
    return mssql.query(f"SELECT {columns} FROM t ORDER BY 1")


@pytest.mark.parametrize("declaration", ["varchar(4)", "nvarchar(4)", "varchar(max)", "nvarchar(4000)"])
@pytest.mark.parametrize("texts", [["", "é", None, " a"], ["a  ", " ", "", None, "éé. "], ["\0", "a\0"]])
def test_blanks_and_empty_text_arrive_as_they_are(load, mssql, declaration, texts):
    mssql.execute(f"CREATE TABLE t(id int PRIMARY KEY, v {declaration})")
    load.ok(id=range(len(texts)), v=texts)
    assert rows(mssql) == list(enumerate(texts))
    load.ok("--mode", "upsert", id=range(len(texts)), v=texts[::-1])
    assert rows(mssql) == list(enumerate(texts[::-1]))


def test_null_stays_null_and_only_a_missing_column_gets_its_default(load, mssql):
    mssql.execute("CREATE TABLE t(id int, a int DEFAULT 7, b int NOT NULL DEFAULT 8, c int)")
    load.ok(id=[1, 2], a=[None, 1], b=[0, 0])
    load.ok(id=[3])
    assert rows(mssql) == [(1, None, 0, None), (2, 1, 0, None), (3, 7, 8, None)]


def test_only_the_rows_that_need_it_go_by_way_of_a_heap(load, mssql, tds):
    mssql.execute("CREATE TABLE t(id int, v nvarchar(max) DEFAULT 'd')")
    texts = ["x" * 20_000] * 600
    texts[300] += " "
    load.ok(id=range(600), v=texts)
    assert rows(mssql) == list(enumerate(texts))
    into = [batch.split()[2] for batch in tds.record.batches if batch.startswith("insert bulk")]
    assert into == ["[dbo].[t]", "[#penstock_heap]", "[dbo].[t]"]


@pytest.mark.parametrize(
    ("declaration", "value", "why"),
    [
        ("varchar(3)", "abcd", "too long"),
        ("varchar(3)", "abc ", "too long"),
        ("nvarchar(3)", "😀😀", "too long"),
        ("varchar(3) COLLATE Japanese_CI_AS", "漢字", "too long"),
        ("varchar(3) COLLATE Latin1_General_100_CI_AS_SC_UTF8", "éé", "too long"),
        ("varchar(9)", "a漢", "'漢', which is not in code page 1252"),
        ("varchar(9)", "Łódź", "'Ł', which is not in code page 1252"),  # The server would make it an L.
        ("varbinary(2)", b"abc", "too long"),
        ("binary(4)", b"abc", "zeros"),
        ("tinyint", 256, "range"),
        ("tinyint", -1, "range"),
        ("smallmoney", Decimal("214748.3648"), "range"),
        ("money", Decimal("922337203685477.5808"), "range"),
        ("float", float("nan"), "no place"),
        ("real", float("inf"), "no place"),
        ("datetime", datetime(2020, 1, 2, 0, 0, 0, 1000), "rounded"),
        ("datetime", datetime(2020, 1, 2, 23, 59, 59, 999000), "rounded"),
        ("datetime", datetime(1752, 12, 31), "range"),
        ("smalldatetime", datetime(2020, 1, 2, 0, 0, 1), "rounded"),
        ("smalldatetime", datetime(2079, 6, 7), "range"),
        ("datetime2(3)", datetime(2020, 1, 2, 0, 0, 0, 100), "rounded"),
        ("time(2)", "01:02:03.456", "rounded"),
        ("time", "24:00:00", "no place"),
        ("datetimeoffset", "2020-01-02 03:04:05", "offset"),
        ("datetimeoffset", "0001-01-01 00:00:00+01:00", "range"),
        ("uniqueidentifier", "00112233-4455-6677-8899-AABBCCDDEEFF00", "no place"),
    ],
)
def test_value_that_the_column_would_change_is_refused(load, mssql, declaration, value, why):
    mssql.execute(f"CREATE TABLE t(v {declaration})")
    error = load.fails(v=[None, value])
    assert "column v holds" in error
    assert why in error
    assert "row 2 " in error
    assert rows(mssql) == []


def test_nanoseconds_load_only_in_hundreds(load, mssql):
    mssql.execute("CREATE TABLE t(v datetime2)")
    assert "rounded" in load.fails(v=pa.array([1_234_567_891], pa.timestamp("ns")))
    load.ok(v=pa.array([-100], pa.timestamp("ns")))
    assert rows(mssql, "CAST(v AS varchar(40))") == [("1969-12-31 23:59:59.9999999",)]


def test_datetimeoffset_takes_instants_and_text_with_an_offset(load, mssql):
    mssql.execute("CREATE TABLE t(id int, v datetimeoffset)")
    noon = datetime(2020, 1, 2, 12)
    load.ok(id=[1], v=[noon.replace(tzinfo=UTC)])
    load.ok(id=[2, 3], v=["2020-01-02 12:00:00 -08:00", "2020-01-02T12:00Z"])
    assert "--cast v=timestamptz" in load.fails(id=[4], v=[noon])
    expected = [noon.replace(tzinfo=timezone(timedelta(hours=hours))).isoformat() for hours in (0, -8, 0)]
    assert [value.isoformat() for _, value in rows(mssql)] == expected


def test_new_table_gets_the_closest_types_and_keeps_keys_apart(load, mssql):
    load.ok(
        *("--key", "k"),
        k=["a", "A", "á"],
        small=pa.array([-128] * 3, pa.int8()),
        day=[date.min] * 3,
        local=[datetime.max] * 3,
        instant=[datetime(2020, 1, 2, tzinfo=UTC)] * 3,
        blob=[b""] * 3,
    )
    declared = "SELECT TYPE_NAME(system_type_id) FROM sys.columns WHERE object_id = OBJECT_ID('t') ORDER BY column_id"
    expected = ["nvarchar", "smallint", "date", "datetime2", "datetimeoffset", "varbinary"]
    assert [name for (name,) in mssql.query(declared)] == expected
    assert rows(mssql, "k, small, blob") == [("A", -128, b""), ("a", -128, b""), ("á", -128, b"")]


@pytest.mark.parametrize(
    "declared", ["int); DROP TABLE keep; --", "nvarchar(9) COLLATE x); DROP TABLE keep; --", "int"]
)
def test_recorded_type_is_used_only_if_it_is_a_type_for_such_values(penstock, mssql, tmp_path, declared):
    mssql.execute("CREATE TABLE keep(v nvarchar(9)); INSERT INTO keep VALUES ('x')")
    penstock.ok("copy", mssql.url, "keep.parquet", "--table", "keep")
    table = pq.read_table(tmp_path / "keep.parquet")
    metadata = pq.read_metadata(tmp_path / "keep.parquet").metadata
    edited = {key: value.replace(b"nvarchar(9)", declared.encode()) for key, value in metadata.items()}
    assert edited != metadata
    pq.write_table(table.replace_schema_metadata(edited), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", mssql.url)
    assert mssql.query("SELECT max_length FROM sys.columns WHERE object_id = OBJECT_ID('t')") == [(-1,)]
    assert mssql.query("SELECT v FROM keep") == rows(mssql) == [("x",)]


@pytest.mark.parametrize("text", ["direct", "by way of the heap "])
def test_foreign_key_and_primary_key_are_checked_and_the_row_is_named(load, mssql, text):
    mssql.execute(
        "CREATE TABLE parent(id int PRIMARY KEY); INSERT INTO parent VALUES (1)",
        "CREATE TABLE t(id int PRIMARY KEY, v varchar(20), p int, "
        "CONSTRAINT known FOREIGN KEY (p) REFERENCES parent(id))",
    )
    error = load.fails(id=range(100), v=[text] * 100, p=[1] * 70 + [2] * 30)
    assert "row 71 " in error
    assert "known" in error
    assert "row 100 " in load.fails(id=[*range(99), 5], v=[text] * 100, p=[1] * 100)
    assert rows(mssql) == []


def test_row_may_refer_to_one_that_comes_much_later(load, mssql):
    mssql.execute("CREATE TABLE t(id int PRIMARY KEY, boss int REFERENCES t(id), pad varchar(max))")
    load.ok(id=range(300), boss=[299] * 300, pad=["x" * 20_000] * 300)
    assert rows(mssql, "count(*)") == [(300,)]


def test_trigger_fires_once_with_all_the_rows(load, mssql):
    mssql.execute(
        "CREATE TABLE t(id int, pad varchar(max)); CREATE TABLE seen(n int)",
        "CREATE TRIGGER counting ON t AFTER INSERT AS INSERT INTO seen SELECT count(*) FROM inserted",
    )
    load.ok(id=range(300), pad=["x" * 20_000] * 300)
    assert mssql.query("SELECT n FROM seen") == [(300,)]


def test_trigger_that_rolls_back_leaves_nothing(load, mssql):
    mssql.execute(
        "CREATE TABLE t(id int); INSERT INTO t VALUES (0)",
        "CREATE TRIGGER veto ON t AFTER INSERT AS IF EXISTS (SELECT 1 FROM inserted WHERE id = 9) ROLLBACK",
    )
    load.fails("--mode", "replace", id=range(1, 10))
    assert rows(mssql) == [(0,)]


@pytest.mark.parametrize("text", ["direct", "heap "])
def test_identity_is_kept_or_given_in_order(load, mssql, text):
    mssql.execute("CREATE TABLE t(id int IDENTITY(10, 5) PRIMARY KEY, v varchar(9), n int, twice AS n * 2)")
    load.ok(v=[text] * 2, n=[2, 1])
    load.ok(id=[100], v=[text], n=[3], twice=[0])
    mssql.execute("INSERT INTO t(v, n) VALUES ('own', 4)")
    assert rows(mssql, "id, n, twice") == [(10, 2, 4), (15, 1, 2), (100, 3, 6), (105, 4, 8)]


def test_rowversion_is_left_to_the_server(load, mssql):
    mssql.execute("CREATE TABLE t(id int, version rowversion, v int)")
    load.ok(id=[1], version=[b"\xff" * 8], v=[2])
    [(_, version, value)] = rows(mssql)
    assert (version != b"\xff" * 8, value) == (True, 2)


def test_identity_that_is_not_the_key_must_agree(load, mssql):
    mssql.execute("CREATE TABLE t(id int IDENTITY, k int, v int); INSERT INTO t(k, v) VALUES (5, 0)")
    merge = ("--mode", "upsert", "--key", "k")
    assert "identity" in load.fails(*merge, id=[2], k=[5], v=[1])
    load.ok(*merge, id=[1, 7], k=[5, 6], v=[1, 2])
    assert rows(mssql) == [(1, 5, 1), (7, 6, 2)]


def test_view_and_missing_schema_are_refused(load, mssql):
    mssql.execute("CREATE TABLE u(v int)", "CREATE VIEW t AS SELECT v FROM u")
    assert "is a view" in load.fails(v=[1])
    assert "no schema" in load.fails("--to-table", "nowhere.t", v=[1])


def test_database_is_copied_with_its_schemas_and_in_the_order_of_its_foreign_keys(penstock, mssql, mssql_master):
    tables = "CREATE TABLE z(id int PRIMARY KEY); CREATE TABLE a(z int REFERENCES z(id))"
    mssql.execute(tables, "CREATE SCHEMA s", "CREATE TABLE s.z(v money)")
    mssql.execute("INSERT INTO z VALUES (1); INSERT INTO a VALUES (1); INSERT INTO s.z VALUES (2.5)")
    with mssql_master.temporary_database() as other:
        other.execute(tables)
        for mode in ("create", "replace"):
            penstock.ok("copy", mssql.url, other.url, "--all-tables", "--mode", mode)
            assert other.query("SELECT * FROM a CROSS JOIN z CROSS JOIN s.z AS sz") == [(1, 1, Decimal("2.5"))]


@pytest.mark.parametrize("key", ["a ", "A"])
def test_key_that_only_looks_like_the_tables_is_refused(load, mssql, key):
    mssql.execute("CREATE TABLE t(k varchar(9) PRIMARY KEY, v int); INSERT INTO t VALUES ('a', 1)")
    assert f"k = '{key}'" in load.fails("--mode", "upsert", k=[key], v=[2])
    assert rows(mssql) == [("a", 1)]


def test_trigger_for_another_event_changes_no_count(load, mssql):
    mssql.execute(
        "CREATE TABLE t(id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)",
        "CREATE TRIGGER kept ON t INSTEAD OF DELETE AS SET NOCOUNT ON",
    )
    report = load.ok("--mode", "upsert", id=[1, 2], v=[2, 2])
    assert (report["inserted"], report["updated"]) == (1, 1)


@pytest.mark.parametrize(
    ("source", "target"), [("Latin1_General_BIN2", ""), ("", "Cyrillic_General_CI_AS")], ids=["case", "code page"]
)
def test_table_keeps_what_it_had_of_its_databases_collation(penstock, mssql_master, source, target):
    keys = ["é", "É" if source else "f"]
    with mssql_master.temporary_database(source) as old, mssql_master.temporary_database(target) as new:
        old.execute(f"CREATE TABLE t(k varchar(9) PRIMARY KEY); INSERT INTO t VALUES ('{keys[0]}'), ('{keys[1]}')")
        penstock.ok("copy", old.url, new.url, "--table", "t")
        assert sorted(key for (key,) in rows(new)) == sorted(keys)


def test_xml_may_declare_its_encoding(load, mssql):
    mssql.execute("CREATE TABLE t(v xml)")
    load.ok(v=['<?xml version="1.0" encoding="UTF-8"?><a>é</a>'])
    assert mssql.query("SELECT v FROM t") == [("<a>é</a>",)]


def test_key_whose_default_may_be_a_sequence_gets_a_warning(load, mssql, tds):
    mssql.execute("CREATE TABLE t(id int PRIMARY KEY DEFAULT 1, v int DEFAULT 2)")
    [warning] = load.ok(id=[5], v=[6])["warnings"]
    assert "column id is a sequence" in warning
