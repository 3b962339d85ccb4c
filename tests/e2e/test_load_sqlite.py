"""What is particular to loading SQLite, which converts and drops values without a word."""

import pytest
from readers import snapshot
from sqlite_files import Copier, make_database, numbers, select


def test_failed_load_leaves_no_new_file(penstock, tmp_path):
    Copier(penstock).fails("id integer", [(1,), (1,)], "--key", "id", to="sqlite:new.db")
    assert list(tmp_path.iterdir()) == []


def test_declared_types_survive_the_way_through_parquet(penstock, tmp_path):
    columns = "id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL, price DECIMAL(8,2), day DATE, flag BOOLEAN, raw BLOB"
    rows = [(1, "007", 19.99, "2020-01-02", 1, b"\0"), (2, "", 3, None, 0, b"")]
    Copier(penstock).ok(columns, rows, to="t")
    penstock.ok("copy", "t", "sqlite:back.db")
    back = f"sqlite:{tmp_path / 'back.db'}"
    assert select(back, "SELECT * FROM t") == rows
    assert [kind for (kind,) in select(back, "SELECT type FROM pragma_table_info('t')")] == [
        "INTEGER", "VARCHAR(20)", "DECIMAL(8,2)", "DATE", "BOOLEAN", "BLOB",
    ]  # fmt: skip


def test_long_decimal_is_kept_as_text(penstock, pg, tmp_path):
    number = "12345678901234567890.12"
    penstock.ok("copy", pg.url, "sqlite:new.db", "--query", f"SELECT {number}::numeric(30,2) AS v", "--to-table", "t")
    assert select(f"sqlite:{tmp_path / 'new.db'}", "SELECT v FROM t") == [(number,)]


@pytest.mark.parametrize(
    ("declared", "literal", "why"),
    [
        ("NUMERIC", "'007'::text", "turned into a number"),
        ("NUMERIC", "12345678901234567890.12", "rounded"),
        ("DECIMAL(30,2)", "12345678901234567890.12", "rounded"),
        ("REAL", "'NaN'::float8", "no place"),
        ("INTEGER PRIMARY KEY", "NULL::int", "is NULL"),
    ],
)
def test_value_that_sqlite_would_change_is_refused(penstock, pg, tmp_path, declared, literal, why):
    target = make_database(tmp_path / "t.db", f"CREATE TABLE t(v {declared})")
    assert why in penstock.fails("copy", pg.url, target, "--query", f"SELECT {literal} AS v", "--to-table", "t").stderr
    assert select(target, "SELECT * FROM t") == []


@pytest.mark.parametrize("mode", ["append", "upsert"])
@pytest.mark.parametrize("clause", ["IGNORE", "REPLACE"])
def test_tables_own_conflict_clause_drops_no_row(penstock, tmp_path, clause, mode):
    script = f"CREATE TABLE t(id INTEGER PRIMARY KEY, v UNIQUE ON CONFLICT {clause})"
    target = make_database(tmp_path / "t.db", script, [(1, "a")])
    assert "UNIQUE" in Copier(penstock).fails("id integer, v", [(2, "a")], "--mode", mode, to=target)
    assert select(target, "SELECT * FROM t") == [(1, "a")]


def test_keys_that_the_tables_collation_calls_equal_are_one_key(penstock, tmp_path):
    target = make_database(tmp_path / "t.db", "CREATE TABLE t(k TEXT COLLATE NOCASE PRIMARY KEY, v)", [("a", 0)])
    assert "more than one row" in Copier(penstock).fails("k, v", [("a", 1), ("A", 2)], "--mode", "upsert", to=target)


def test_times_from_sqlite_keep_their_spelling(copy, tmp_path):
    rows = [("2020-01-02T03:04:05", "old"), (1577934245, "old")]
    copy.ok("at DATETIME PRIMARY KEY, v", rows, to="sqlite:t.db")
    rows = [(at, "new") for at, _ in rows]
    copy.ok("at DATETIME PRIMARY KEY, v", rows, "--mode", "upsert", to="sqlite:t.db")
    assert select(f"sqlite:{tmp_path / 't.db'}", "SELECT * FROM t ORDER BY rowid") == rows


def test_failed_write_is_rolled_back_at_once(penstock, tmp_path):
    target = make_database(tmp_path / "t.db", "CREATE TABLE t(b BLOB)", [(b"old",)])
    before = snapshot(tmp_path)
    query = f"SELECT zeroblob(100000) AS b FROM {numbers(600)}"
    options = ("--query", query, "--to-table", "t", "--mode", "append")
    source = make_database(penstock.home / "s.db", "CREATE TABLE t(a)")
    penstock.fails("copy", source, target, *options, wrapper=["prlimit", "--fsize=1000000"])
    assert snapshot(tmp_path) == before


def test_zero_keeps_its_sign_or_is_refused(penstock, tmp_path):
    copier = Copier(penstock)
    assert "would lose its sign" in copier.fails("v", [(-0.0,)], to="sqlite:new.db")
    copier.ok("v", [(-0.0,)], "--cast", "v=double", to="sqlite:new.db")
    untyped = make_database(tmp_path / "t.db", "CREATE TABLE t(v)")
    copier.ok("v", [(-0.0,)], to=untyped)
    assert repr(select(untyped, "SELECT v FROM t")) == "[(-0.0,)]"
