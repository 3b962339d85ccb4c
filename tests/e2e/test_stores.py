"""What every store must do, through the real command. The stores are those of store_targets.py."""

import io
import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import arrow_rows
from sqlite_files import make_database, numbers
from store_targets import leftovers, stored_rows, visible

COLUMNS = "id INTEGER, p TEXT"
OLD = [(1, "a"), (2, "b")]
NEW = [(3, "b"), (4, "c")]
ODD_NAMES = ["a b", "a+b", "100%", "%41", "é 日本", "a&b=c", "a#b", "it's", "a;b,c", "x/y", "a:b", "a?b"]


def parquet_bytes(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


def read_back(penstock, place, *options):
    penstock.ok("copy", place, "back.parquet", "--mode", "replace", *options)
    return sorted(arrow_rows(penstock.cwd / "back.parquet"))


@pytest.mark.parametrize(
    ("mode", "expected"), [("append", OLD + NEW), ("replace", NEW), ("replace-partitions", OLD[:1] + NEW)]
)
def test_each_mode_leaves_the_right_rows_and_nothing_else(penstock, copy, store, mode, expected):
    table = f"{store.url}/db/t"
    copy.ok(COLUMNS, OLD, "--partition-by", "p", to=table)
    copy.ok(COLUMNS, NEW, "--partition-by", "p", "--mode", mode, to=table)
    assert stored_rows(store, "db/t") == read_back(penstock, table) == expected
    assert leftovers(store, "db/t") == []


def test_a_refused_or_repeated_run_changes_nothing(copy, store):
    table = f"{store.url}/t"
    copy.ok(COLUMNS, OLD, "--run-id", "first", to=table)
    before = store.names()
    assert "already holds a table" in copy.fails(COLUMNS, NEW, to=table)
    assert "lies inside the table" in copy.fails(COLUMNS, NEW, to=f"{table}/inner")
    copy.fails(COLUMNS, [("text", "a")], "--mode", "append", to=table)
    copy.ok(COLUMNS, NEW, "--mode", "append", "--run-id", "first", to=table)
    copy.ok(COLUMNS, NEW, "--mode", "replace", "--dry-run", to=table)
    assert store.names() == before


def test_replace_spares_strangers_and_tables_with_longer_names(copy, store):
    store.put("home/notes.txt", b"mine")
    assert "not part of a table" in copy.fails(COLUMNS, NEW, "--mode", "replace", to=f"{store.url}/home")
    assert store.names() == ["home/notes.txt"]
    for name in ("t-2", "t2", "t", "t"):
        copy.ok(COLUMNS, OLD, "--mode", "replace", to=f"{store.url}/{name}")
    assert stored_rows(store, "t-2") == stored_rows(store, "t2") == stored_rows(store, "t") == OLD


def test_an_empty_table_keeps_its_columns_until_rows_come(penstock, copy, store):
    table = f"{store.url}/t/"
    copy.ok(COLUMNS, [], "--partition-by", "p", to=table)
    assert "id" in penstock.ok("schema", table).stdout
    copy.ok(COLUMNS, OLD, "--mode", "append", to=table)
    assert stored_rows(store, "t") == OLD
    assert len(visible(store, "t")) == 2


def test_one_file_is_created_and_replaced(penstock, copy, store):
    file = f"{store.url}/in/one.csv"
    copy.ok(COLUMNS, OLD, to=file)
    assert "exists" in copy.fails(COLUMNS, NEW, to=file)
    assert "is not a directory" in copy.fails(COLUMNS, NEW, to=f"{file}/")
    copy.ok(COLUMNS, NEW, "--mode", "replace", to=file)
    assert store.names() == ["in/one.csv"]
    assert store.get("in/one.csv").split() == [b"id,p", b"3,b", b"4,c"]
    assert read_back(penstock, file) == NEW


def test_odd_names_are_kept_as_they_are(penstock, copy, store):
    name = "a b+c %41 é/50% 日本"
    rows = list(enumerate(ODD_NAMES))
    for _ in range(2):
        copy.ok(COLUMNS, rows, "--partition-by", "p", "--mode", "replace", to=f"{store.url}/{name}")
    assert stored_rows(store, name) == read_back(penstock, f"{store.url}/{name}") == rows
    assert leftovers(store, name) == []


def test_a_table_of_another_tool_is_read_listed_and_replaced(penstock, copy, store):
    for number, value in enumerate(ODD_NAMES):
        store.put(f"t/p={quote(value, safe=' +é')}/part-{number}.parquet", parquet_bytes(id=[number]))
    store.put("t/_SUCCESS", b"")
    table = f"{store.url}/t"
    assert read_back(penstock, table) == list(enumerate(ODD_NAMES))
    assert read_back(penstock, f"{table}/p=a[ +]b/*.parquet") == [(0, "a b"), (1, "a+b")]
    assert read_back(penstock, f"{store.url}/**/part-2.*") == [(2, "100%")]
    assert "p=a+b" in penstock.ok("ls", table).stdout
    assert "directory" in penstock.ok("ls", store.url).stdout
    assert "did you mean t?" in penstock.fails("schema", f"{store.url}/T").stderr
    copy.ok(COLUMNS, NEW, "--mode", "replace", to=table)
    assert stored_rows(store, "t") == NEW
    assert leftovers(store, "t") == []


def test_an_empty_file_is_no_rows(penstock, store):
    store.put("t/a.csv", b"")
    store.put("t/b.csv", b"id,p\n1,a\n")
    assert read_back(penstock, f"{store.url}/t") == OLD[:1]


def test_several_tables_go_there_and_back(penstock, store, tmp_path):
    source = make_database(tmp_path / "s.db", "CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS SELECT 'y' AS y")
    penstock.ok("copy", source, f"{store.url}/db", "--all-tables")
    penstock.ok("copy", f"{store.url}/db", "again", "--all-tables")
    assert [arrow_rows(tmp_path / "again" / name) for name in "ab"] == [[(1,)], [("y",)]]


def test_writers_take_turns(penstock, copy, store):
    commands = [copy.command(COLUMNS, [(n, "a")], "--mode", "append", to=f"{store.url}/t") for n in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda command: penstock.ok(*command), commands))
    assert stored_rows(store, "t") == [(n, "a") for n in range(4)]
    assert leftovers(store, "t") == []


@pytest.mark.parametrize("name", ["big.parquet", "big.csv"])
def test_a_file_of_many_parts_goes_there_and_back(penstock, store, tmp_path, name):
    chance = random.Random(5)
    texts = ["x" + chance.randbytes(chance.randrange(400)).hex() for _ in range(45_000)]
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), tmp_path / "in.parquet")
    for _ in range(2):
        penstock.ok("copy", "in.parquet", f"{store.url}/{name}", "--mode", "replace", "--memory", "128M")
    assert store.names() == [name]
    stored = store.get(name)
    assert len(stored) > 15 << 20
    if name.endswith(".csv"):
        assert stored.decode().split()[1:] == [f"{n},{text}" for n, text in enumerate(texts)]
    else:
        assert pq.read_table(io.BytesIO(stored))["text"].to_pylist() == texts
    assert read_back(penstock, f"{store.url}/{name}") == list(enumerate(texts))


@pytest.mark.cluster
def test_listings_of_several_pages(penstock, store, tmp_path):
    if store.url.startswith("webhdfs:"):
        pytest.skip("the test cluster's pages hold three entries, so the other tests list several")
    source = make_database(tmp_path / "s.db", f"CREATE TABLE t AS SELECT i AS id, i AS p FROM {numbers(1100)}")
    for _ in range(2):
        penstock.ok("copy", source, f"{store.url}/t", "--table", "t", "--partition-by", "p", "--mode", "replace")
    assert len(visible(store, "t")) == 1100
    assert read_back(penstock, f"{store.url}/t") == [(n, n) for n in range(1, 1101)]
    assert read_back(penstock, f"{store.url}/t/p=99?") == [(n, n) for n in range(990, 1000)]
