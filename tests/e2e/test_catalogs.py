"""What every catalog does: a directory, a stand-in for Hive 1.2, and the real metastores of Hive 2.3 and 4.0."""

import gzip
import random
import shlex
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from catalogs import CLASSES, catalog_of_kind
from readers import arrow_rows, assert_same_rows, data_files, snapshot
from sqlite_files import make_database

CASES = Path(__file__).parents[3] / "shared/cases"
NULL = "__HIVE_DEFAULT_PARTITION__"
COMMAS = {"field.delim": ","}


@pytest.fixture(
    params=["directory", "mock", *(pytest.param(name, marks=pytest.mark.cluster) for name in ("hive2", "hive4"))]
)
def catalog(request, tmp_path):
    return catalog_of_kind(request.param, request, tmp_path / "catalog")


@pytest.fixture
def read(penstock, catalog, tmp_path):
    """Gives a table's rows as penstock reads them, and leaves its report in `read.report`."""

    def rows(name, *options):
        rows.report = penstock.json("copy", f"{catalog.place}/{name}", "read.parquet", "--mode", "replace", *options)
        return arrow_rows(tmp_path / "read.parquet")

    return rows


def stored_rows(catalog, name):
    """The rows in the partitions that the catalog lists, as pyarrow reads them, with the catalog's values."""
    return [
        (*row.values(), *values)
        for values, partition in catalog.partitions(name).items()
        for file in partition.files
        for row in pq.ParquetFile(file).read().to_pylist()
    ]


def test_a_copy_makes_the_database_and_an_external_table(penstock, copy, catalog, read):
    columns = "Id INTEGER, Ärger TEXT, price DECIMAL(9,2), day DATE, at DATETIME, raw BLOB"
    rows = [(1, "é", "1.50", "2020-02-29", "2020-02-29 01:02:03.5", b"\0"), (2, None, None, None, None, None)]
    assert copy.ok(columns, rows, "--dry-run", to=catalog.place)["dry_run"]
    assert not catalog.exists()
    assert not catalog.home.exists()

    assert copy.ok(columns, rows, to=catalog.place)["table"] == f"{catalog.database}.t"
    table = catalog.table("t")
    assert table.columns == "id bigint; ärger string; price decimal(9,2); day date; at timestamp; raw binary"
    assert (table.struct[12], table.parameters["EXTERNAL"]) == ("EXTERNAL_TABLE", "TRUE")
    assert "external.table.purge" not in table.parameters
    assert (table.storage[7][2], table.storage[3], table.storage[4]) == CLASSES["parquet"]
    assert table.location == catalog.home / "t"
    assert table.statistics == table.true_statistics(2)
    physical = [column.physical_type for column in pq.ParquetFile(table.files[0]).schema]
    assert (physical[2], physical[4]) == ("FIXED_LEN_BYTE_ARRAY", "INT96")
    first = (1, "é", Decimal("1.50"), date(2020, 2, 29), datetime(2020, 2, 29, 1, 2, 3, 500000), b"\0")
    assert_same_rows(read("t"), [first, rows[1]])
    assert "already holds" in copy.fails(columns, rows, to=catalog.place)

    assert {"name": catalog.database, "kind": "database", "rows": None, "bytes": None} in penstock.json(
        "ls", catalog.top
    )["entries"]
    [entry] = penstock.json("ls", catalog.place)["entries"]
    assert (entry["name"], entry["kind"], entry["rows"]) == ("t", "table", 2)
    assert penstock.json("ls", f"{catalog.place}/T")["entries"][0]["name"] == table.files[0].name
    assert "did you mean t?" in penstock.fails("copy", f"{catalog.place}/tt", "out").stderr
    assert "no database" in penstock.fails("ls", catalog.place.replace(catalog.database, "absent")).stderr


def test_partition_values_are_registered_as_they_are(penstock, copy, catalog, read):
    values = ["in/out", "a=b", "9%2F", "x y:z", "a+b", "NULL", "é😀", "*", "{a,b}", "\\", "..", "A", "a", None]
    rows = [(i, value, i % 2) for i, value in enumerate(values)]
    copy.ok("id INTEGER, P TEXT, n INTEGER", rows, "--partition-by", "P,n", to=f"{catalog.place}/Odd")
    assert catalog.table("odd").keys == "p string; n bigint"
    assert_same_rows(stored_rows(catalog, "odd"), [(i, value or NULL, str(n)) for i, value, n in rows])
    assert all(each.statistics == each.true_statistics(1) for each in catalog.partitions("odd").values())
    assert_same_rows(read("odd"), rows)
    listed = {entry["name"]: entry["rows"] for entry in penstock.json("ls", f"{catalog.place}/odd")["entries"]}
    assert (len(listed), listed["p=in%2Fout/n=0"]) == (len(values), 1)
    assert penstock.json("schema", catalog.place, "--table", "odd")["partition_by"] == ["p", "n"]

    copy.ok("id INTEGER, p TEXT, n INTEGER", rows, "--mode", "append", to=f"{catalog.place}/odd")
    assert_same_rows(read("odd"), rows * 2)


def test_any_run_of_modes_leaves_rows_partitions_and_statistics_true(copy, catalog, read):
    chance, held = random.Random(5), []
    modes = ["create", "append", "replace-partitions", "append", "replace", "replace-partitions", "replace", "append"]
    for step, mode in enumerate(modes):
        rows = [(step * 100 + i, chance.choice("abcde")) for i in range(0 if step in (0, 6) else chance.randint(2, 7))]
        copy.ok("id INTEGER, p TEXT", rows, "--partition-by", "p", "--mode", mode, to=catalog.place)
        gone = {"replace": "abcde", "replace-partitions": [p for _, p in rows]}.get(mode, "")
        held = [row for row in held if row[1] not in gone] + rows
        assert_same_rows(stored_rows(catalog, "t"), held)
        assert_same_rows(read("t"), held)
        statistics = {p: each.statistics for (p,), each in catalog.partitions("t").items()}
        counts = {p: sum(row[1] == p for row in held) for _, p in held}
        assert statistics == {p: catalog.partitions("t")[p,].true_statistics(n) for p, n in counts.items()}


def test_statistics_of_others_are_added_to_only_if_they_were_true(copy, catalog):
    exact = {"COLUMN_STATS_ACCURATE": '{"BASIC_STATS":"true"}', "numFiles": "1", "totalSize": "4", "numRows": "2"}
    for name, claims, rows in (("good", exact, "3"), ("stale", exact | {"totalSize": "2", "numRows": "1"}, None)):
        (catalog.home / name).mkdir(parents=True)
        (catalog.home / name / "000000_0").write_text("1\n2\n")
        others = {"spark.sql.statistics.numRows": "2", "rawDataSize": "2", "DO_NOT_UPDATE_STATS": "true", "mine": "x"}
        catalog.define(name, "id int", parameters=claims | others)
        copy.ok("id INTEGER", [(3,)], "--mode", "append", "--to-table", name, to=catalog.place)
        table = catalog.table(name)
        assert table.statistics == (rows, "2", "6")
        assert not {"COLUMN_STATS_ACCURATE", "spark.sql.statistics.numRows", "rawDataSize"} & table.parameters.keys()
        assert (table.parameters["mine"], table.struct[3], table.storage[10]) == ("x", "someone", {"kept": "yes"})


def test_several_tables_and_a_location(penstock, catalog, tmp_path):
    source = make_database(tmp_path / "s.db", "CREATE TABLE t(a INTEGER); CREATE TABLE Other(b TEXT)", [(1,)])
    command = ("copy", source, catalog.place, "--all-tables", "--location", "lake", "--run-id", "r", "--mode", "append")
    penstock.ok(*command)
    assert penstock.json(*command)["skipped"]
    assert [catalog.table(name).location for name in ("t", "other")] == [tmp_path / "lake/t", tmp_path / "lake/other"]
    catalog.define("v", "a int", kind="VIRTUAL_VIEW")
    report = penstock.json("copy", catalog.place, "back", "--all-tables")
    assert [(table["source"].split(".")[1], table["rows"]) for table in report["tables"]] == [("other", 0), ("t", 1)]
    assert "lies at" in penstock.fails(*command[:5], "elsewhere", "--mode", "append", code=2).stderr


def test_names_that_hive_rejects_come_with_their_cure(penstock, catalog, read, tmp_path):
    names = ["id", "ID", "a.b", "unit price", "it's, so", "Ä", "ä"]
    pq.write_table(pa.table({name: [i] for i, name in enumerate(names)}), tmp_path / "t.parquet")
    error = penstock.fails("copy", "t.parquet", catalog.place).stderr
    assert "'ID' is the same as 'id' in lower case" in error
    assert "with --to-table my_table" in penstock.fails("copy", "t.parquet", f"{catalog.place}/my-table").stderr
    source = make_database(tmp_path / "s.db", 'CREATE TABLE "a b"(x); CREATE TABLE "c-d"(x); CREATE TABLE fine(x)')
    assert all(name in penstock.fails("copy", source, catalog.place, "--all-tables").stderr for name in ("a b", "c-d"))
    assert not catalog.exists()
    assert not catalog.home.exists()

    penstock.ok("copy", "t.parquet", catalog.place, *shlex.split(error.split("hint: add ")[1]))
    assert [field[1] for field in catalog.table("t").storage[1]] == [
        "id",
        "id_2",
        "a_b",
        "unit_price",
        "it_s_so",
        "ä",
        "c",
    ]
    assert read("t") == [tuple(range(len(names)))]


def test_comments_are_kept(penstock, pg, catalog):
    pg.execute("CREATE TABLE t(id int, note text, p text); INSERT INTO t VALUES (1, 'x', 'a')")
    for what, text in (
        ("TABLE t", "all é"),
        ("COLUMN t.id", "the key"),
        ("COLUMN t.note", "é" * 300),
        ("COLUMN t.p", "by"),
    ):
        pg.execute(f"COMMENT ON {what} IS '{text}'")
    report = penstock.json("copy", pg.url, catalog.place, "--table", "t", "--partition-by", "p", "--rename", "id=k")
    assert report["warnings"] == ["the comment on column note was cut to the 256 characters that Hive keeps"]
    penstock.ok("copy", f"{catalog.place}/t", f"{catalog.place}/again", "--partition-by", "p")
    for table in (catalog.table("t"), catalog.table("again")):
        assert (table.columns, table.keys) == (f"k int the key; note string {'é' * 256}", "p string by")
        assert table.parameters["comment"] == "all é"


def test_a_table_that_exists_is_written_in_its_own_way(copy, catalog):
    serde = {"field.delim": "9", "serialization.null.format": "nil"}
    directory = catalog.define("t", "name varchar(3); id smallint; at timestamp", keys="p int", serde=serde)
    columns, moment = "ID INTEGER, P TEXT, Name TEXT, at DATETIME", "2020-01-02 03:04:05.123456789"
    copy.ok(columns, [(1, "7", "ééé", moment), (2, "7", None, None)], to=catalog.place)
    [file] = catalog.partitions("t")["7",].files
    assert file.read_text() == f"ééé\t1\t{moment}\nnil\t2\tnil\n"

    before = snapshot(directory)
    for row, message in (
        ((3, "7", "four", None), "too long for varchar(3)"),
        ((40_000, "7", "", None), "smallint"),
        ((3, "7", "a\tb", None), "name"),
        ((3, "7", "nil", None), "name"),
    ):
        assert message in copy.fails(columns, [row], "--mode", "append", to=catalog.place)
    assert "--format hive" in copy.fails(columns, [], "--format", "parquet", to=catalog.place, code=2)
    assert "--delimiter" in copy.fails(columns, [], "--delimiter", ",", to=catalog.place, code=2)
    assert "the source lacks name" in copy.fails("id INTEGER", [], "--mode", "replace", to=catalog.place)
    assert snapshot(directory) == before

    copy.ok(columns, [(5, "8", "x", None)], "--mode", "replace", to=catalog.place)
    assert [(values, each.files[0].read_text()) for values, each in catalog.partitions("t").items()] == [
        (("8",), "x\t5\tnil\n")
    ]
    assert catalog.table("t").columns == "name varchar(3); id smallint; at timestamp"


def test_each_partition_is_read_in_its_own_way(penstock, catalog, read, tmp_path):
    columns = "id bigint; name string; added date"
    top = catalog.define("t", columns, keys="p int", serde=COMMAS)
    usual = catalog.add_partition("t", ["1"], top / "p=1", columns, serde=COMMAS)
    (usual / "any.name").write_text("1,a,2020-01-01\n")
    (usual / "more.gz").write_bytes(gzip.compress(b"2,b,\\N\n"))
    (usual / "_hidden").write_text("0,no,\\N\n")
    (usual / "empty").touch()
    older = catalog.add_partition(
        "t", ["02"], tmp_path / "else%20where", "id int; was string", serde={"field.delim": "|"}
    )
    (older / "000000_0").write_text("3|c\n")
    catalog.add_partition("t", [NULL], older, "id int", serde={"field.delim": "|"})
    parquet = catalog.add_partition("t", ["4"], top / "p=4", "id int; name string", stored="parquet")
    pq.write_table(pa.table({"NAME": ["d"], "other": [0], "p": [0], "Id": pa.array([4], pa.int32())}), parquet / "x")
    catalog.add_partition("t", ["5"], top / "p=5", columns, stored="rcfile").rmdir()
    (top / "p=6").mkdir()
    (top / "p=6/000000_0").write_text("6,not registered,\\N\n")
    rows = [
        (1, "a", date(2020, 1, 1), 1),
        (2, "b", None, 1),
        (3, "c", None, 2),
        (3, None, None, None),
        (4, "d", None, 4),
    ]
    assert_same_rows(read("t"), rows)
    long_row, missing = read.report["warnings"]
    assert long_row.startswith("1 row had missing or extra fields")
    assert "1 location where there is nothing" in missing
    assert_same_rows(read("t", "--columns", "p,id"), [(row[3], row[0]) for row in rows])
    assert len(read("t", "--limit", 4)) == 4

    (top / "p=5").mkdir()
    (top / "p=5/000000_0").write_text("RCF")
    assert "partition p=5" in penstock.fails("copy", f"{catalog.place}/t", "out").stderr
    assert_same_rows(read("t", "--where", "p <= 2 AND name <> 'a'"), rows[1:3])
    assert read("t", "--where", "p > 9") == []


def test_text_reads_as_hive_reads_it(catalog, read):
    serde = COMMAS | {"colelction.delim": ";", "mapkey.delim": "="}
    columns = "id int; tags array<varchar(5)>; counts map<string,int>; on boolean"
    directory = catalog.define("t", columns, serde=serde, parameters={"skip.header.line.count": "1"})
    (directory / "demo.dat").write_text("any header\n1,a;b,x=1,TRUE\n2\n3,,,false,extra\nabc,c,y=2,1\n")
    rows = [
        (1, ["a", "b"], [("x", 1)], True),
        (2, None, None, None),
        (3, [], [], False),
        (None, ["c"], [("y", 2)], None),
    ]
    assert_same_rows(read("t"), rows)
    [warning] = read.report["warnings"]
    assert "3 rows" in warning

    directory = catalog.define("u", "n int; day date; price decimal(3,1); at timestamp", serde=COMMAS)
    (directory / "0").write_text("1.9,2016-3-1,1.25,2016-03-01 01:02:03\n\n 1,yesterday,100,2016-03-01T01:02:03Z\r+07")
    first = (1, date(2016, 3, 1), Decimal("1.3"), datetime(2016, 3, 1, 1, 2, 3))
    assert_same_rows(read("u"), [first, (None,) * 4, (None,) * 4, (7, None, None, None)])


def test_partitions_that_differ_are_replaced_but_not_added_to(copy, catalog, read, tmp_path):
    top = catalog.define("t", "id int", keys="p int")
    for value, where, serde in (("1", tmp_path / "apart", {}), ("2", top / "p=2", COMMAS), ("03", top / "p=03", {})):
        (catalog.add_partition("t", [value], where, "id int", serde=serde) / "000000_0").write_text("0\n")
    (top / "p=4").mkdir()
    (top / "p=4/000000_0").write_text("9\n")
    before = data_files(top)
    for p, mode, message in (
        (1, "append", "lies apart"),
        (2, "append", "a format or columns of its own"),
        (4, "append", "is in no partition"),
        (4, "replace-partitions", "is in no partition"),
        (5, "replace", "is in no partition"),
    ):
        assert message in copy.fails("id INTEGER, p INTEGER", [(1, p)], "--mode", mode, to=catalog.place)
    assert data_files(top) == before

    rows = [(1, 1), (2, 2), (3, 3)]
    report = copy.ok("id INTEGER, p INTEGER", rows, "--mode", "replace-partitions", to=catalog.place)
    assert "1 replaced partition lay elsewhere" in report["warnings"][0]
    assert {p: each.location for (p,), each in catalog.partitions("t").items()} == {p: top / f"p={p}" for p in "123"}
    assert_same_rows(read("t"), rows)
    assert (tmp_path / "apart/000000_0").exists()


def test_what_is_not_plain_files_is_refused_by_name(penstock, copy, catalog, read):
    acid = {"transactional": "true"}
    if catalog.managed_home != catalog.home:  # Hive 4 needs its query engine's classes for the other kind.
        acid["transactional_properties"] = "insert_only"
    kinds = {
        "storage handler": {"parameters": {"storage_handler": "org.example.Handler"}},
        "Spark's own delta": {"parameters": {"spark.sql.sources.provider": "delta"}},
        "a view": {"kind": "VIRTUAL_VIEW"},
        "ColumnarSerDe": {"stored": "rcfile"},
        "skip.footer.line.count": {"parameters": {"skip.footer.line.count": "1"}},
        "transactional": {"parameters": acid, "kind": "MANAGED_TABLE", "stored": "orc", "buckets": 2},
    }
    for number, (words, definition) in enumerate(kinds.items()):
        directory = catalog.define(f"a_table_with_a_long_name_{number}", "id int", **definition)
        (directory / "000000_0").write_text("1\n")
        place = f"{catalog.place}/a_table_with_a_long_name_{number}"
        assert words in penstock.fails("copy", place, "out").stderr
        assert words in copy.fails("id INTEGER", [(2,)], "--mode", "replace", to=place)
        assert snapshot(directory) == {"000000_0": b"1\n"}

    (catalog.define("t", "id int", buckets=2) / "000001_0").write_text("1\n")
    assert "bucketed" in copy.fails("id INTEGER", [(2,)], "--mode", "append", to=catalog.place)
    assert read("t") == [(1,)]
    (catalog.home / "t/inner").mkdir()
    (catalog.home / "t/inner/000000_0").write_text("2\n")
    assert "the directory 'inner'" in penstock.fails("copy", f"{catalog.place}/t", "out").stderr

    (catalog.define("u", "id int; either uniontype<int,string>") / "0").write_text("1\0010\0021\n")
    assert "--columns" in penstock.fails("copy", f"{catalog.place}/u", "out").stderr
    assert read("u", "--columns", "id") == [(1,)]


def test_a_bcp_file_and_its_script_become_a_table(penstock, catalog, read, tmp_path):
    script = CASES / "bcp/FactProductInventory.sql"
    if not script.exists():
        pytest.skip("needs the shared cases")
    (tmp_path / "inv.dat").write_bytes(b"230\t20080220\t2008-02-20\t20.3900\t0\t0\t4\r\n")
    penstock.ok("copy", "inv.dat", catalog.place, "--from-format", "bcp", "--from-schema", script)
    assert "movementdate date; unitcost decimal(19,4)" in catalog.table("factproductinventory").columns
    assert_same_rows(read("FactProductInventory"), [(230, 20080220, date(2008, 2, 20), Decimal("20.3900"), 0, 0, 4)])


def test_instants_among_a_table_s_timestamps_are_their_times_in_utc(catalog, read):
    columns, time = "at timestamp; all array<timestamp>", datetime(2020, 1, 2, 3, 4, 5, 6)
    home = catalog.define("t", columns, keys="p int", stored="parquet")
    for number, zone in enumerate(("UTC", None)):
        kind = pa.timestamp("us", zone)
        directory = catalog.add_partition("t", [str(number)], home / f"p={number}", columns, stored="parquet")
        pq.write_table(
            pa.table({"at": pa.array([time], kind), "all": pa.array([[time]], pa.list_(kind))}), directory / "0"
        )
    assert sorted(read("t", "--timezone", "Asia/Tokyo")) == [(time, [time], 0), (time, [time], 1)]


@pytest.mark.parametrize("mode", ["create", "append", "replace"])
def test_a_new_table_spares_the_files_in_its_usual_directory(penstock, copy, catalog, read, mode):
    if not hasattr(catalog, "server"):
        pytest.skip("in a directory catalog those files are the table")
    (catalog.define("renamed", "id int", location=catalog.home / "t") / "000000_0").write_text("1\n")
    assert "perhaps of one that was renamed" in copy.fails("id INTEGER", [(2,)], "--mode", mode, to=catalog.place)
    assert read("renamed") == [(1,)]


def test_a_location_in_another_store_is_not_the_table_s(copy, catalog):
    copy.ok("id INTEGER", [(1,)], to=catalog.place)
    options = ("--mode", "replace", "--location", f"s3://bucket{catalog.home}/t")
    assert "lies at" in copy.fails("id INTEGER", [(2,)], *options, to=catalog.place, code=2)


def test_json_takes_no_infinity(copy, catalog):
    assert "cannot read from JSON" in copy.fails("r REAL", [(float("inf"),)], "--format", "jsonl", to=catalog.place)
