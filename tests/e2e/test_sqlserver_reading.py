"""What is read from SQL Server, how it is split, and which moment it is of."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

import pytest
from readers import arrow_rows, arrow_table, assert_rows, duckdb_rows

from tools.services.tds.script import Fault

ROWS = 40_000
DIGITS = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
NUMBERS = (
    "(SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d AS n FROM "
    + " CROSS JOIN ".join(f"{DIGITS} AS {name}(d)" for name in "abcef")
    + f" WHERE f.d < {ROWS // 10_000}) AS numbers"
)


def fill(mssql, columns="k int PRIMARY KEY", values="n", table="t", rest=""):
    """Makes a table that is large enough to be split, whose last column `n` numbers its rows."""
    mssql.execute(
        f"CREATE TABLE {table}({columns}, n int{rest})",
        f"INSERT INTO {table} SELECT {values}, n FROM {NUMBERS}",
    )


def allow_snapshots(mssql, setting="ON"):
    allowed = mssql.value("SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()") == 1
    if allowed != (setting == "ON"):
        mssql.execute(f"ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION {setting}")


def locking(mssql):
    return replace(mssql, parameters=f"{mssql.parameters}&lockTables=true").url


def assert_each_row_once(path):
    assert duckdb_rows(path, "count(*), count(DISTINCT n)") == [(ROWS, ROWS)]


def test_ls_lists_databases_then_tables(penstock, mssql):
    mssql.execute("CREATE SCHEMA s", "CREATE TABLE s.t(a int)", "CREATE VIEW v AS SELECT a FROM s.t")
    entries = penstock.json("ls", mssql.url)["entries"]
    assert [(entry["name"], entry["kind"]) for entry in entries] == [("dbo.v", "view"), ("s.t", "table")]
    databases = penstock.json("ls", mssql.url.replace(f"/{mssql.name}", "/"))["entries"]
    assert mssql.name in [entry["name"] for entry in databases]


def test_columns_where_limit_and_partition_expressions(penstock, mssql, out):
    mssql.execute(
        "CREATE TABLE [Or]]d.ers](id int PRIMARY KEY, [a ']] b] nvarchar(9), day date)",
        "INSERT INTO [Or]]d.ers] VALUES (1, 'x', '2020-01-02'), (2, 'y', '2021-01-02'), (3, 'z', '2021-05-06')",
    )
    options = ("--columns", 'ID,"a \'] b"', "--where", "id = 1 OR id = 3 -- odd", "--partition-by", "y=YEAR(day)")
    penstock.ok("copy", mssql.url, "out", "--table", "[dbo].[or]]d.ers]", *options)
    assert sorted(arrow_rows(out)) == [(1, "x", 2020), (3, "z", 2021)]
    assert penstock.json("copy", mssql.url, "two", "--table", f'{mssql.name}.dbo."Or]d.ers"', "--limit", 2)["rows"] == 2


def test_missing_table_gets_a_suggestion(penstock, mssql):
    mssql.execute("CREATE SCHEMA sales", "CREATE TABLE sales.orders(a int)")
    assert "did you mean sales.orders?" in penstock.fails("copy", mssql.url, "out", "--table", "orders").stderr
    assert "URL names" in penstock.fails("copy", mssql.url, "out", "--table", "other.sales.orders", code=2).stderr


def test_view_is_read(penstock, mssql, out):
    mssql.execute(
        "CREATE TABLE t(a decimal(5,2)); INSERT INTO t VALUES (1.5)", "CREATE VIEW v AS SELECT a, 1 AS b FROM t"
    )
    penstock.ok("copy", mssql.url, "out", "--table", "v")
    assert_rows(out, [(Decimal("1.50"), 1)])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT k, v FROM t ORDER BY v DESC; -- the largest first",
        "SELECT TOP (3) k, v FROM t /* a /* nested ( */ comment */ ORDER BY 2 DESC",
        ";WITH a AS (SELECT * FROM t), [select] AS (SELECT * FROM a WHERE ')' <> '') "
        "SELECT k, v FROM [select] ORDER BY v DESC OPTION (MAXDOP 1)",
    ],
)
def test_query_keeps_its_order_even_inside_ours(penstock, mssql, tmp_path, query):
    mssql.execute("CREATE TABLE t(k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 5), (2, 9), (3, 7)")
    cases = {
        (): [(2, 9), (3, 7), (1, 5)],
        ("--limit", 2): [(2, 9), (3, 7)],
        ("--columns", "k", "--where", "v < 9"): [(3,), (1,)],
    }
    for options, expected in cases.items():
        penstock.ok("copy", mssql.url, "out.parquet", "--query", query, "--mode", "replace", *options)
        assert_rows(tmp_path / "out.parquet", expected, ordered=True)


def test_column_with_no_name_gets_one(penstock, mssql, out):
    mssql.execute("CREATE TABLE t(k int); INSERT INTO t VALUES (4)")
    penstock.ok("copy", mssql.url, "out", "--query", "SELECT k, k + 1 FROM t", "--where", "column2 = 5")
    assert arrow_table(out).to_pylist() == [{"k": 4, "column2": 5}]


@pytest.mark.parametrize(
    "options",
    [
        ("--query", "DELETE FROM t OUTPUT deleted.k"),
        ("--query", "SELECT k FROM t TRUNCATE TABLE t"),
        ("--query", "SELECT k INTO u FROM t"),
        ("--query", "WITH a AS (SELECT 1 AS k) INSERT INTO t OUTPUT inserted.k SELECT k FROM a"),
        ("--table", "t", "--where", "1 = 1) DELETE FROM t WHERE (1 = 1"),
        ("--table", "t", "--partition-by", "p=1) FROM t DELETE FROM t SELECT (1"),
    ],
)
def test_reading_changes_nothing(penstock, mssql, out, options):
    mssql.execute("CREATE TABLE t(k int); INSERT INTO t VALUES (1)")
    assert penstock.run("copy", mssql.url, "out", *options).returncode in {1, 2}
    assert mssql.query("SELECT k FROM t") == [(1,)]
    assert mssql.query("SELECT name FROM sys.tables") == [("t",)]
    assert not out.exists()


def test_error_in_mid_result_publishes_nothing(penstock, mssql, out):
    fill(mssql)
    error = penstock.fails("copy", mssql.url, "out", "--query", f"SELECT 1 / (n - {ROWS - 1}) AS q FROM t").stderr
    assert "zero" in error
    assert not out.exists()


WORD = "SUBSTRING('aB''é-', 1 + n % 5, 1) + CAST(n AS varchar(9))"
KEYS = {
    "skewed and sparse": ("k bigint PRIMARY KEY", "CASE WHEN n < 39000 THEN n ELSE n * CAST(1e14 AS bigint) END", ""),
    "composite": ("a tinyint, b int", "n / 39000, -n", ", PRIMARY KEY (a, b DESC)"),
    "varchar": ("k varchar(9) PRIMARY KEY", WORD, ""),
    "nvarchar": ("k nvarchar(9) PRIMARY KEY", f"N'漢' + {WORD}", ""),
    "guid": ("k uniqueidentifier PRIMARY KEY", "NEWID()", ""),
    "datetime": ("k datetime PRIMARY KEY", "DATEADD(millisecond, n * 7, CAST('2020-01-01' AS datetime))", ""),
}


@pytest.mark.parametrize("key", KEYS)
def test_clustered_key_gives_even_splits(penstock, mssql, tds, out, key):
    columns, values, rest = KEYS[key]
    fill(mssql, columns, values, rest=rest)
    report = penstock.json("copy", mssql.url, "out", "--table", "t", "-j", 3)
    assert (report["connections"], report["moment"], report["splits"]) == (3, "one snapshot", 4)
    assert_each_row_once(out)
    splits = [batch for batch in tds.record.batches if "[n] FROM [dbo].[t] WHERE" in batch]
    sizes = [mssql.value(f"SELECT count(*) FROM ({split}) AS split") for split in splits]
    assert sum(sizes) == ROWS
    assert max(sizes) < 2 * ROWS / 4


@pytest.mark.parametrize("key", [*(pytest.param(key, marks=pytest.mark.cluster) for key in KEYS), "nullable"])
def test_split_by_reads_each_row_once(penstock, mssql, out, key):
    columns, values, rest = KEYS.get(key, ("k float", "CASE WHEN n % 3 > 0 THEN n / 7e0 END", ""))
    fill(mssql, columns, values, rest=rest)
    report = penstock.json("copy", mssql.url, "out", "--table", "t", "-j", 4, "--split-by", columns[0], "--no-snapshot")
    assert report["splits"] > 1
    assert "no shared snapshot" in report["moment"]
    assert_each_row_once(out)


@pytest.mark.parametrize("keys", [["1", "NULL", "90", "NULL"], ["NULL"] * 4, ["'0a'", "'B1'", "'D''3'", "'é5'"]])
def test_small_table_split_four_ways(penstock, mssql, out, keys):
    rows = ", ".join(f"({key}, {number})" for number, key in enumerate(keys))
    mssql.execute(f"CREATE TABLE t(k varchar(9), n int); INSERT INTO t VALUES {rows}")
    penstock.ok("copy", mssql.url, "out", "--table", "t", "-j", 4, "--split-by", "k", "--no-snapshot")
    assert duckdb_rows(out, "n", "ORDER BY n") == [(0,), (1,), (2,), (3,)]


def test_query_is_split_only_if_it_may_run_again(penstock, mssql, out):
    fill(mssql)
    options = ("-j", 2, "--split-by", "n", "--mode", "replace")
    query = ("--query", "WITH a AS (SELECT n FROM t) SELECT n FROM a")
    assert "--no-snapshot" in penstock.json("copy", mssql.url, "out", *query, *options)["method"]
    assert penstock.json("copy", mssql.url, "out", *query, *options, "--no-snapshot")["connections"] == 2
    assert_each_row_once(out)
    some = ("--query", "SELECT TOP (9) n FROM t")
    report = penstock.json("copy", mssql.url, "out", *some, *options, "--no-snapshot")
    assert (report["connections"], report["rows"]) == (1, 9)


@pytest.mark.parametrize(
    ("versions", "moment"), [("OFF", "may be missed or repeated"), ("ON", "one snapshot for each table")]
)
def test_without_snapshots_one_connection_reads_and_says_what_that_gives(penstock, mssql, out, versions, moment):
    fill(mssql)
    allow_snapshots(mssql, "OFF")
    mssql.execute("CREATE TABLE u(a int)", f"ALTER DATABASE CURRENT SET READ_COMMITTED_SNAPSHOT {versions}")
    report = penstock.json("copy", mssql.url, "out", "--all-tables", "-j", 3)
    assert report["connections"] == 1
    assert moment in report["moment"]
    assert "ALLOW_SNAPSHOT_ISOLATION" in report["tables"][0]["method"]
    assert_each_row_once(out / "t")


@contextmanager
def transfers(mssql):
    """Keeps moving amounts from the first row of t to the last row of u."""
    stop, begun = threading.Event(), threading.Event()

    def move():
        with mssql.connect() as connection:
            while not stop.is_set():
                connection.execute(
                    "BEGIN TRANSACTION; UPDATE t SET n = n - 1 WHERE k = 0; "
                    f"UPDATE u SET n = n + 1 WHERE k = {ROWS - 1}; COMMIT"
                )
                begun.set()

    mover = threading.Thread(target=move)
    mover.start()
    try:
        assert begun.wait(60)
        yield
    finally:
        stop.set()
        mover.join()


@pytest.mark.parametrize(("snapshots", "workers"), [("ON", 1), ("ON", 3), ("OFF", 3)])
def test_tables_are_of_one_moment_while_they_change(penstock, mssql, out, snapshots, workers):
    allow_snapshots(mssql, snapshots)
    for table in "tu":
        fill(mssql, table=table)
    with transfers(mssql):
        report = penstock.json("copy", locking(mssql), "out", "--all-tables", "-j", workers)
    assert report["moment"].startswith("one snapshot" if snapshots == "ON" else "one moment")
    assert sum(duckdb_rows(out / table, "sum(n)")[0][0] for table in "tu") == ROWS * (ROWS - 1)


def test_open_transaction_costs_the_other_connections_but_no_wait_for_it(penstock, mssql, out):
    allow_snapshots(mssql)
    fill(mssql)
    with mssql.connect() as writer:
        writer.execute("BEGIN TRANSACTION; UPDATE t SET n = 1 WHERE k = 0")
        report = penstock.json("copy", mssql.url, "out", "--table", "t", "-j", 3)
    assert (report["connections"], report["moment"]) == (1, "one snapshot")
    assert "another session" in report["warnings"][0]
    assert_each_row_once(out)


def test_tables_are_locked_only_if_that_can_end_well(penstock, mssql):
    allow_snapshots(mssql, "OFF")
    mssql.execute("CREATE TABLE t(a int)")
    assert "view or query" in penstock.fails("copy", locking(mssql), "out", "--query", "SELECT * FROM t", code=2).stderr
    assert "loads" in penstock.fails("copy", locking(mssql), mssql.url, "--table", "t", code=2).stderr


def test_read_whose_lock_was_lost_publishes_nothing(penstock, mssql, tds, out):
    allow_snapshots(mssql, "OFF")
    mssql.execute("CREATE TABLE t(a int)")
    tds.script.faults.append(Fault("XACT_STATE", "drop"))
    assert "lost" in penstock.fails("copy", locking(mssql), "out", "--table", "t").stderr
    assert not out.exists()


def test_masked_column_is_refused_and_a_row_filter_is_announced(penstock, mssql, tds, request):
    # The test server uses its databases again.
    request.addfinalizer(lambda: mssql.execute("DELETE FROM sys.masked_columns; DELETE FROM sys.security_policies"))
    mssql.execute(
        "CREATE TABLE t(id int, card varchar(19)); INSERT INTO sys.masked_columns VALUES (OBJECT_ID('t'), 'card', 1)",
        "INSERT INTO sys.security_policies VALUES (1, 1)",
        "INSERT INTO sys.security_predicates VALUES (1, OBJECT_ID('t'), 0)",
    )
    assert "column card is masked" in penstock.fails("copy", mssql.url, "a", "--table", "t").stderr
    assert "UNMASK" in penstock.json("copy", mssql.url, "b", "--query", "SELECT * FROM t")["warnings"][0]
    assert "row-level" in penstock.json("copy", mssql.url, "c", "--table", "t", "--columns", "id")["warnings"][0]
    assert "row-level" in penstock.fails("copy", "c", mssql.url, "--to-table", "t", "--mode", "replace").stderr


def test_nolock_is_not_called_a_snapshot_and_never_sees_the_runs_own_load(penstock, mssql):
    mssql.execute("CREATE TABLE t(a int); INSERT INTO t VALUES (1)", "CREATE VIEW v AS SELECT a FROM t WITH (NOLOCK)")
    assert "NOLOCK" in penstock.json("copy", mssql.url, "out", "--table", "v")["moment"]
    penstock.fails("copy", mssql.url, mssql.url, "--table", "v", "--to-table", "t", "--mode", "replace", code=2)
    assert mssql.query("SELECT a FROM t") == [(1,)]
