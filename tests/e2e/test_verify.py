"""`verify` finds no difference after any copy, and finds every kind of difference that is then made."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from load_targets import TARGETS, every_target
from nested_data import random_table
from peak_memory import PRINT_PEAK_KIB
from sqlite_files import make_database, numbers

MIXED = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "flag": [True, False, None],
        "ratio": [0.1, -1e300, None],
        "price": pa.array([Decimal("1.50"), Decimal("-0.01"), None], pa.decimal128(9, 2)),
        "Name": ["007", "", None],
        "day": [date(2020, 2, 29), date(1900, 1, 1), None],
        "at": [datetime(2020, 1, 2, 3, 4, 5, 678000), datetime(1969, 12, 31), None],
        "instant": [datetime(2020, 1, 2, 3, tzinfo=UTC), None, None],
        "raw": [b"\0\xff", b"a", None],
        "tags": [["a", None], [], None],
    }
)
ROWS = [(1, "a", 10), (2, "b", 20), (3, None, 30)]


@pytest.fixture
def differs(penstock):
    """Gives the report on the first table."""
    return lambda *args: json.loads(penstock.fails("verify", *args, "--json", code=3).stdout)["tables"][0]


@pytest.fixture
def pair(tmp_path):
    """A SQLite table of ROWS, and a Parquet file of the given rows."""

    def make(rows, key="PRIMARY KEY"):
        source = make_database(tmp_path / "a.db", f"CREATE TABLE t(id INTEGER {key}, s TEXT, n INTEGER)", ROWS)
        pq.write_table(
            pa.table(dict(zip(("ID", "s", "n"), zip(*rows, strict=True), strict=True))), tmp_path / "b.parquet"
        )
        return source, "b.parquet", "--table", "t"

    return make


@pytest.mark.parametrize("name", ["parquet", "orc", "avro", "jsonl", "csv", "tsv", "hive", "sequence"])
def test_every_format_holds_what_was_copied(penstock, tmp_path, name):
    pq.write_table(MIXED, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", "out", "--format", name, "--partition-by", "flag")
    assert penstock.json("verify", "t.parquet", "out")["rows"] == 3
    penstock.ok("verify", "out", "t.parquet")


@pytest.mark.parametrize("place", ["t.csv", "t.jsonl", "catalog:warehouse/db.db/t"])
def test_places_that_know_less_of_the_types(penstock, tmp_path, place):
    pq.write_table(MIXED, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", place)
    penstock.ok("verify", "t.parquet", place)
    penstock.ok("verify", place, "t.parquet")


@pytest.fixture(params=every_target())
def database(request):
    return TARGETS[request.param](request)


def test_every_database_holds_what_was_copied(penstock, differs, database, tmp_path):
    pq.write_table(MIXED, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", database.url, "--key", "id")
    penstock.ok("verify", "t.parquet", database.url)
    penstock.ok("verify", database.url, "t.parquet", "--table", "t")
    database.execute("UPDATE t SET price = 1.51 WHERE id = 1")
    found = differs("t.parquet", database.url)
    assert (found["columns"], found["samples"]) == (["price"], ["id = 1: price is 1.50 in A and 1.51 in B"])


def test_the_order_of_rows_and_columns_does_not_count(penstock, pair):
    assert "Verified 3 rows of 1 table" in penstock.ok("verify", *pair(ROWS[::-1]), "--columns", "n,id,s").stderr


@pytest.mark.parametrize(
    ("rows", "columns", "counts", "sample"),
    [
        ([(1, "a", 11), *ROWS[1:]], ["n"], (0, 0, 1), "id = 1: n is 10 in A and 11 in B"),
        ([*ROWS[:2], (3, "", 30)], ["s"], (0, 0, 1), "id = 3: s is NULL in A and '' in B"),
        ([(1, "a", 20), (2, "b", 10), ROWS[2]], ["n"], (0, 0, 2), "id = 1: n is 10 in A and 20 in B"),
        ([*ROWS, ROWS[1]], [], (0, 1, 0), "id = 2: 1 time in A and 2 in B"),
        (ROWS[1:], [], (1, 0, 0), "id = 1: only in A"),
        ([ROWS[0], ROWS[0], ROWS[0]], [], (2, 2, 0), "id = 1: 1 time in A and 3 in B"),
    ],
    ids=["one value", "NULL", "swapped", "repeated", "missing", "repeated twice"],
)
def test_each_kind_of_difference(penstock, differs, pair, rows, columns, counts, sample):
    arguments = pair(rows)
    found = differs(*arguments)
    assert (found["rows_in_a"], found["rows_in_b"], found["columns"]) == (3, len(rows), columns)
    assert (found["only_in_a"], found["only_in_b"], found["changed"], found["counted_all"]) == (*counts, True)
    assert found["samples"][0] == sample
    assert sample in penstock.fails("verify", *arguments, code=3).stdout


def test_values_swapped_between_rows_with_no_key(differs, pair):
    found = differs(*pair([(1, "a", 20), (2, "b", 10), ROWS[2]], key=""))
    assert (found["only_in_a"], found["only_in_b"]) == (2, 2)
    assert "id = 1, s = 'a', n = 20: only in B" in found["samples"]


def test_other_columns_and_values_that_do_not_fit(penstock, differs, pair, tmp_path):
    arguments = pair(ROWS)
    found = differs(*arguments, "--rename", "s=text")
    assert (found["columns_only_in_a"], found["columns_only_in_b"]) == (["text"], ["s"])
    penstock.ok("verify", *arguments, "--columns", "id,n", "--where", "id > 1", "--to-where", "n > 10")
    (tmp_path / "c.csv").write_text("id,s,n\n1,a,10.5\n2,b,20\n3,,30\n")
    assert "'10.5'" in differs("b.parquet", "c.csv")["unfit"]
    assert "'10.5'" in differs("c.csv", "b.parquet")["unfit"]
    penstock.ok("verify", "c.csv", "c.csv")
    assert "pipe" in penstock.fails("verify", "-", "c.csv", code=2).stderr
    assert "does not exist" in penstock.fails("verify", "c.csv", "none").stderr


def test_the_options_of_the_copy_apply(penstock, pg):
    pg.execute("CREATE TABLE t AS SELECT 1.256 AS n, 'infinity'::date AS d, 'x' AS s")
    options = ("--table", "t", "--cast", "n=decimal(4,2)", "--unfit", "null", "--partition-by", "p=upper(s)")
    penstock.ok("copy", pg.url, "out", *options)
    penstock.ok("verify", pg.url, "out", *options)
    assert "'1.256'" in penstock.fails("verify", pg.url, "out", "--table", "t", "--columns", "n", code=3).stdout


def test_several_tables(penstock, pg, tmp_path):
    pg.execute(
        "CREATE SCHEMA s; CREATE TABLE a AS SELECT 1 AS v; CREATE TABLE s.a AS SELECT 2.5 AS v; CREATE TABLE z(v int)"
    )
    places = ("lake", make_database(tmp_path / "b.db", "CREATE TABLE other(v)"), "catalog:warehouse")
    for place in places:
        penstock.ok("copy", pg.url, place, "--all-tables")
        assert len(penstock.json("verify", pg.url, place, "--all-tables")["tables"]) == 3
    pg.execute("UPDATE s.a SET v = 2.55; INSERT INTO z VALUES (1); CREATE TABLE b(v int)")
    for place in places:
        tables = json.loads(penstock.fails("verify", pg.url, place, "--all-tables", "--json", code=3).stdout)["tables"]
        assert [(table["same"], table["missing"]) for table in tables] == [
            (True, False),
            (False, True),
            (False, False),
            (False, False),
        ]


@pytest.mark.parametrize("seed", range(4))
def test_any_change_to_nested_values_is_found(penstock, differs, tmp_path, seed):
    chance = random.Random(seed)
    table = random_table(chance, 60)
    pq.write_table(table, tmp_path / "a.parquet")
    pq.write_table(table.take(chance.sample(range(60), 60)), tmp_path / "b.parquet", row_group_size=7)
    penstock.ok("verify", "a.parquet", "b.parquet")
    for place, name in enumerate(table.column_names):
        values = [repr(value) for value in table[name].to_pylist()]
        other = next((row for row, value in enumerate(values) if value != values[0]), None)
        if other is not None:
            changed = table.set_column(place, name, table[name].take([other, *range(1, 60)]))
            pq.write_table(changed, tmp_path / "b.parquet")
            assert differs("a.parquet", "b.parquet")["columns"] == [name]


def test_large_tables_keep_to_the_memory(penstock, tmp_path):
    query = f"SELECT i AS id, 'text ' || (i + {{}}) AS s FROM {numbers(400_000)}"
    source = make_database(tmp_path / "s.db", "CREATE TABLE t(a)")
    for name, added in (("a", "0"), ("one", "(i = 123456)"), ("all", "1")):
        penstock.ok("copy", source, name, "--query", query.format(added))
    options = ("--key", "id", "--memory", "64M")
    assert "0 only in B, 1 changed\n" in penstock.fails("verify", "a", "one", *options, code=3).stdout
    done = penstock.fails("verify", "a", "all", *options, code=3, wrapper=PRINT_PEAK_KIB)
    assert "at least" in done.stdout
    assert int(done.stdout.splitlines()[-1]) < 128 * 1024
