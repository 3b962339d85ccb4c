"""Every row of a SQLite table, view or query arrives once, from one moment."""

import random
import sqlite3
import threading
from contextlib import closing

import pytest
from readers import arrow_table, assert_rows, duckdb_rows, snapshot
from sqlite_files import BALLAST, make_database, numbers, select

SMALL = "CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "s.db"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize(
    "ids",
    [
        range(1, 3001),
        range(-3000, 0),
        [*range(-(2**63), -(2**63) + 1000), 0, *range(2**63 - 1000, 2**63)],
        [*range(3000), 2**62],
        [i * 1_000_000_007 for i in range(-1500, 1500)],
        [sign * (2**bit + i) for sign in (-1, 1) for bit in range(6, 63) for i in range(30)],
    ],
    ids=["dense", "negative", "extreme", "outlier", "sparse", "clustered"],
)
def test_ranges_of_row_ids_cover_the_table(penstock, db, out, ids):
    source = make_database(db, f"{BALLAST} CREATE TABLE t(id INTEGER PRIMARY KEY)", [(i,) for i in ids])
    assert penstock.json("copy", source, out, "--table", "t", "-j", 4)["splits"] > 1
    assert_rows(out, [(i,) for i in ids])


@pytest.mark.parametrize("names", [["rowid"], ["ROWID", "_rowid_"], ["rowid", "_rowid_", "oid"]])
def test_a_column_named_rowid_is_not_taken_for_the_row_id(penstock, db, out, names):
    rows = [(i, *[None if i % 3 else "x"] * len(names)) for i in range(2000)]
    source = make_database(db, f"{BALLAST} CREATE TABLE t(n, {', '.join(names)})", rows)
    penstock.ok("copy", source, out, "--table", "t", "-j", 4, "--columns", "n")
    assert_rows(out, [row[:1] for row in rows])


@pytest.mark.parametrize("key", ["k, n", "k DESC, n", "k COLLATE NOCASE, n", "n, k"])
def test_a_table_without_row_ids_is_split_by_its_key(penstock, db, out, key):
    rows = [(f"{'aB_é'[i % 4]}'{i % 50}", i) for i in range(2000)]
    script = f"{BALLAST} CREATE TABLE t(k TEXT, n INTEGER, PRIMARY KEY ({key})) WITHOUT ROWID"
    assert penstock.json("copy", make_database(db, script, rows), out, "--table", "t", "-j", 4)["splits"] > 1
    assert_rows(out, rows)


@pytest.mark.parametrize(
    ("declared", "keys"),
    [
        ("INTEGER", [1, None, 90, None]),
        ("INTEGER", [None] * 4),
        ("INTEGER", [7] * 9),
        ("INTEGER", []),
        ("TEXT COLLATE NOCASE PRIMARY KEY", ["0a", "B1", "c2", "D'3", "z4", "é5"]),
        ("TEXT COLLATE RTRIM", ["a", "a ", "a  ", "b", "b ", "", " "]),
        ("TEXT", ["a", "a\0b", "a\0c", "b\0", "\0", "c", "--", "?"]),
        ("REAL", [0.1, 0.1 + 0.2, 0.3, 5e-324, 1e308, float("inf"), float("-inf")]),
        ("", [None, -(2**63), 2**63 - 1, 2.0**63, 2.5, "10", "9", "", b"", b"\xff"]),
    ],
)
def test_split_by_takes_each_row_once(penstock, db, tmp_path, declared, keys):
    source = make_database(db, f"CREATE TABLE t(n INTEGER, k {declared})", enumerate(keys))
    for jobs in (4, 16):
        penstock.ok("copy", source, f"j{jobs}", "--table", "t", "--columns", "n", "--split-by", "k", "-j", jobs)
        assert_rows(tmp_path / f"j{jobs}", [(n,) for n in range(len(keys))])


@pytest.mark.parametrize(
    "view", ["SELECT * FROM a UNION ALL SELECT * FROM b", "SELECT * FROM b UNION ALL SELECT * FROM a"]
)
def test_split_by_on_a_union_of_text_and_numbers(penstock, db, out, view):
    source = make_database(
        db,
        f"""CREATE TABLE a(n INTEGER, k TEXT);
            INSERT INTO a VALUES (1, '10'), (2, '9'), (3, '100'), (4, '2'), (5, '30');
            CREATE TABLE b(n INTEGER, k INTEGER);
            INSERT INTO b VALUES (6, 5), (7, 50), (8, 7), (9, 1);
            CREATE VIEW t AS {view}""",
    )
    penstock.ok("copy", source, out, "--table", "t", "--columns", "n", "--split-by", "k", "-j", 4)
    assert_rows(out, [(n,) for n in range(1, 10)])


@pytest.mark.parametrize("width", [127, 128, 1000, 1001, 2000])
def test_a_very_wide_table(penstock, db, out, width):
    rows = [tuple(row * width + i for i in range(width)) for row in range(3)]
    source = make_database(db, f"CREATE TABLE t({', '.join(f'c{i} INTEGER' for i in range(width))})", rows)
    penstock.ok("copy", source, out, "--table", "t")
    assert_rows(out, rows)


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE VIEW v AS SELECT name, count(*) AS n FROM t GROUP BY name",
        'CREATE VIEW v AS SELECT id, "an old-style string" AS s FROM t',
        "CREATE VIRTUAL TABLE v USING fts5(name); INSERT INTO v SELECT name FROM t",
        "CREATE VIRTUAL TABLE v USING rtree(id, low, high); INSERT INTO v VALUES (1, 0.5, 2.5)",
        "CREATE TABLE v(a INT, b INT AS (a * 2), c TEXT AS (a || 'x') STORED); INSERT INTO v SELECT id FROM t",
        "CREATE TABLE v(a ANY, b INT) STRICT; INSERT INTO v VALUES ('007', 7)",
        "CREATE TABLE v AS SELECT * FROM t; ALTER TABLE v ADD added INTEGER DEFAULT 7",
    ],
    ids=["view", "view-with-double-quotes", "fts5", "rtree", "generated", "strict", "added-column"],
)
def test_other_kinds_of_table(penstock, db, out, definition):
    source = make_database(db, BALLAST + SMALL + definition)
    penstock.ok("copy", source, out, "--table", "v", "-j", 4)
    assert_rows(out, select(source, "SELECT * FROM v"))


def test_names_that_need_quoting(penstock, tmp_path, out):
    source = make_database(
        tmp_path / "a b?mode=rw#%41.db",
        """CREATE TABLE "my ""odd"".table"("select", "a,b", "x""y", "p.q");
           INSERT INTO "my ""odd"".table" VALUES (1,2,3,4)""",
    )
    penstock.ok("copy", source, out, "--table", 'my "odd".table', "--columns", 'p.q,"a,b",SELECT,"x""y"')
    assert arrow_table(out).column_names == ["p.q", "a,b", "select", 'x"y']
    assert_rows(out, [(4, 2, 1, 3)])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--table", "t", "--where", "id = 1 OR id = 3 -- odd", "--split-by", "id", "-j", 3], [(1, "a"), (3, "c")]),
        (["--table", "main.t", "--where", "id > 1", "--limit", 1], [(2, "b")]),
        (["--table", "T", "--limit", 0], []),
        (["--query", "SELECT name FROM t ORDER BY id DESC; -- all", "--limit", 2], [("c",), ("b",)]),
        (["--query", "WITH x AS (SELECT sum(id) AS n FROM t) SELECT n, ';' FROM x"], [(6, ";")]),
        (["--query", "SELECT * FROM t", "--where", "id = 2", "--columns", "name"], [("b",)]),
    ],
)
def test_choosing_rows(penstock, db, out, options, expected):
    penstock.ok("copy", make_database(db, SMALL), out, *options)
    assert_rows(out, expected)


def test_a_query_names_its_columns(penstock, db, out):
    penstock.ok("copy", make_database(db, SMALL), out, "--query", 'SELECT 1 AS "true", 2 AS b', "--rename", "b=Bee")
    assert arrow_table(out).column_names == ["true", "Bee"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--table", "t", "--where", "id = :id"], "parameter"),
        (["--query", "SELECT * FROM t WHERE id > ?"], "parameter"),
        (["--table", "t", "--where", "\"nmae\" = 'a'"], "nmae"),
        (["--table", "t", "--partition-by", 'p=upper("nmae")'], "nmae"),
        (["--table", "t", "--where", "1) OR (1"], "syntax error"),
        (["--table", "t", "--partition-by", "p=max(id)"], "aggregate"),
        (["--query", "SELECT id, name AS id FROM t"], "'id'"),
        (["--query", "SELECT id, name AS ID FROM t"], "'ID'"),
        (["--query", "SELECT 1; DELETE FROM t"], "single statement"),
        (["--query", "DELETE FROM t RETURNING id"], "error"),
        (["--query", "SELECT CASE id WHEN 3 THEN json('{') END FROM t"], "malformed JSON"),
    ],
)
def test_sql_that_cannot_mean_what_was_meant_is_refused(penstock, db, tmp_path, options, reason):
    source = make_database(db, SMALL)
    before = snapshot(tmp_path)
    done = penstock.run("copy", source, "out", *options)
    assert done.returncode in (1, 2)
    assert reason in done.stderr
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_one_moment_under_a_live_writer(penstock, db, tmp_path, journal):
    count = 150_000
    source = make_database(
        db,
        f"""PRAGMA journal_mode = {journal}; CREATE TABLE t(id INTEGER PRIMARY KEY, balance INTEGER, filler TEXT);
            INSERT INTO t SELECT i, 100, 'some filler' FROM {numbers(count)}""",
    )
    writing, stop = threading.Event(), threading.Event()

    def move_money():
        rng = random.Random(1)
        with closing(sqlite3.connect(db, timeout=120, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            # In rollback mode a writer that never rests keeps readers out.
            while not stop.wait(0.0005):
                payer, payee = rng.sample(range(1, count + 1), 2)
                connection.execute(
                    f"UPDATE t SET balance = balance + iif(id = {payer}, -1, 1) WHERE id IN ({payer}, {payee})"
                )
                writing.set()

    writer = threading.Thread(target=move_money)
    writer.start()
    try:
        assert writing.wait(120)
        for run in range(5):
            penstock.ok("copy", source, f"out{run}", "--table", "t", "-j", 8)
        assert writer.is_alive()
    finally:
        stop.set()
        writer.join()
    for run in range(5):
        totals = duckdb_rows(tmp_path / f"out{run}", "count(*), count(DISTINCT id), sum(balance), min(balance) < 100")
        assert totals == [(count, count, 100 * count, True)]


def test_the_log_of_a_wal_database_is_read_up_to_its_last_commit(penstock, db, out):
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        connection.executescript(f"PRAGMA journal_mode = wal; {SMALL} BEGIN; DELETE FROM t;")
        penstock.ok("copy", f"sqlite:{db}", out, "--table", "t")
    assert_rows(out, [(1, "a"), (2, "b"), (3, "c")])


@pytest.mark.parametrize("name", ["missing.db", ":memory:", "no/such.db"])
def test_a_missing_database_is_not_created(penstock, tmp_path, name):
    message = penstock.fails("copy", f"sqlite:{name}", "lake/out", "--table", "t").stderr
    assert f"cannot open {name}: No such file" in message
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: b"id,name\n" * 100, "not a SQLite database"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-40960] + b"\xff" * 4096 + data[-36864:], "damaged"),
    ],
    ids=["text", "truncated", "late-page"],
)
@pytest.mark.parametrize("jobs", [1, 4])
def test_a_damaged_database_is_never_copied_in_part(penstock, db, tmp_path, damage, reason, jobs):
    source = make_database(db, f"CREATE TABLE t AS SELECT i, printf('%100d', i) AS s FROM {numbers(30_000)}")
    db.write_bytes(damage(db.read_bytes()))
    message = penstock.fails("copy", source, "out", "--table", "t", "-j", jobs).stderr
    assert reason in message
    assert db.name in message
    assert list(tmp_path.iterdir()) == [db]


def test_query_with_random_keys_is_not_split(penstock, tmp_path):
    query = f"SELECT hex(randomblob(4)) AS id FROM {numbers(5000)}"
    source = make_database(tmp_path / "random.db", "CREATE TABLE t(a)")
    report = penstock.json("copy", source, "out", "--query", query, "--split-by", "id", "-j", 4)
    assert (report["rows"], report["splits"]) == (5000, 1)
