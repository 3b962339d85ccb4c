"""What is read from MySQL, how it is split, and what happens when a read breaks."""

import signal
import threading
from contextlib import contextmanager

import pytest
from readers import arrow_rows, arrow_table, assert_rows, data_files, duckdb_rows
from waiting import read_until

ROWS = 60_000
DIGITS = "(" + " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10)) + ")"
NUMBERS = (
    "(SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d AS n "
    f"FROM {DIGITS} a, {DIGITS} b, {DIGITS} c, {DIGITS} e, {DIGITS} f WHERE f.d < {ROWS // 10_000}) numbers"
)


def fill(my, columns="k INT PRIMARY KEY", values="n", options=""):
    """Makes a table t that is large enough to be split, whose last column `n` numbers its rows."""
    my.execute(
        f"CREATE TABLE t({columns}, n INT) {options}; INSERT INTO t SELECT {values}, n FROM {NUMBERS} ORDER BY n;"
        "ANALYZE TABLE t"
    )


def assert_each_row_once(path):
    assert duckdb_rows(path, "count(*), count(DISTINCT n)") == [(ROWS, ROWS)]


@contextmanager
def logged_splits(my):
    """Yields a list that afterwards holds the statements that were run in the binary protocol."""
    statements = []
    with my.server.setting("log_output", "TABLE"), my.server.setting("general_log", 1):
        yield statements
    logged = "SELECT argument FROM mysql.general_log WHERE command_type = 'Execute' AND INSTR(user_host, %s)"
    statements += [text if isinstance(text, str) else text.decode() for (text,) in my.admin.query(logged, [my.user])]


@contextmanager
def gate(my):
    """Yields a condition that is true for all rows, but holds each statement until the context ends."""
    with my.admin.connect() as holder:
        holder.query(f"DO GET_LOCK('{my.name}', 0)")
        # The name depends on the row, or the server would wait already while it plans.
        name = f"LEFT('{my.name}', 99 + n)"
        yield f"(n % 1000 > 0 OR GET_LOCK({name}, 600) + RELEASE_LOCK({name}) > 0)"


AT_GATE = "state = 'User lock'"


def test_columns_where_limit_and_partition_expressions(penstock, my, tmp_path):
    my.execute(
        "CREATE TABLE `Or``ders`(id INT PRIMARY KEY, `a b` TEXT, day DATE, hidden INT INVISIBLE DEFAULT 9);"
        "INSERT INTO `Or``ders` VALUES (1, 'x', '2020-01-02'), (2, 'y', '2021-01-02'), (3, 'z', '2021-05-06')"
    )
    options = ("--columns", "ID,a b,hidden", "--where", "id = 1 OR id = 3 # odd", "--partition-by", "y=YEAR(day)")
    penstock.ok("copy", my.url, "out", "--table", "or`ders", *options)
    assert sorted(arrow_rows(tmp_path / "out")) == [(1, "x", 9, 2020), (3, "z", 9, 2021)]
    assert penstock.json("copy", my.url, "two", "--table", f"`{my.name}`.`Or``ders`", "--limit", 2)["rows"] == 2
    assert "syntax" in penstock.fails("copy", my.url, "no", "--table", "Or`ders", "--where", "1) OR (1").stderr


def test_a_query_keeps_its_order_even_inside_ours(penstock, my, tmp_path):
    my.execute("CREATE TABLE t(k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 5), (2, 9), (3, 7)")
    query = "SELECT k FROM t ORDER BY v DESC; -- the largest first"
    penstock.ok("copy", my.url, "all.parquet", "--query", query)
    assert_rows(tmp_path / "all.parquet", [(2,), (3,), (1,)], ordered=True)
    penstock.ok("copy", my.url, "top.parquet", "--query", query, "--limit", 2)
    assert_rows(tmp_path / "top.parquet", [(2,), (3,)], ordered=True)


@pytest.mark.parametrize("query", ["DELETE FROM t", "SELECT 1; DELETE FROM t", "SELECT wipe() AS w", "SELECT ? AS p"])
def test_a_query_can_only_read(penstock, my, query):
    my.execute("CREATE TABLE t(k INT); INSERT INTO t VALUES (1)")
    my.execute("CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM t; RETURN 1; END")
    penstock.fails("copy", my.url, "out", "--query", query, code=2 if "?" in query else 1)
    assert my.value("SELECT COUNT(*) FROM t") == 1


def test_the_servers_defaults_change_no_row(penstock, my, tmp_path):
    my.execute("CREATE TABLE t(s CHAR(4)); INSERT INTO t VALUES ('a'), ('b'), ('\\\\')")
    modes = "ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH"
    with my.server.setting("sql_select_limit", 1), my.server.setting("sql_mode", modes):
        penstock.ok("copy", my.url, "out", "--table", "t", "--where", "\"s\" <> 'b'", "--split-by", "s", "-j", 2)
    assert_rows(tmp_path / "out", [("a",), ("\\",)])


def test_ls_schema_and_suggestions(penstock, my, tmp_path):
    my.execute(
        "CREATE TABLE orders(id INT UNSIGNED PRIMARY KEY, note TEXT); CREATE VIEW recent AS SELECT id FROM orders"
    )
    assert [line.split()[:2] for line in penstock.ok("ls", my.url).stdout.splitlines()[-2:]] == [
        ["orders", "table"],
        ["recent", "view"],
    ]
    server = my.url.removesuffix(my.name)
    assert my.name in penstock.ok("ls", server).stdout
    schema = penstock.ok("schema", server, "--table", f"{my.name}.orders").stdout
    assert "bigint" in schema and "unsigned" in schema
    assert "names no database" in penstock.fails("schema", server, "--table", "orders", code=2).stderr
    assert "did you mean orders?" in penstock.fails("schema", my.url, "--table", "ordrs").stderr
    assert "did you mean note?" in penstock.fails("copy", my.url, "o", "--table", "orders", "--columns", "not").stderr
    penstock.ok("copy", my.url, "empty", "--table", "recent")
    assert arrow_table(tmp_path / "empty").shape == (0, 1)


def test_a_login_that_may_read_some_columns_gets_those(penstock, my, tmp_path):
    my.execute("CREATE TABLE t(a INT, b INT, c INT, PRIMARY KEY (a, b)); INSERT INTO t VALUES (1, 2, 3)")
    url = my.login("SELECT (a, c)").url
    penstock.ok("copy", url, "out", "--table", "t", "--columns", "a,c")
    assert_rows(tmp_path / "out", [(1, 3)])
    assert "--columns" in penstock.fails("copy", url, "all", "--table", "t").stderr


KEYS = {
    "dense": ("k INT PRIMARY KEY", "n"),
    "skewed": ("k BIGINT PRIMARY KEY", f"CASE n WHEN 0 THEN {-(2**63)} WHEN {ROWS - 1} THEN {2**63 - 1} ELSE n END"),
    "sparse": ("k BIGINT UNSIGNED PRIMARY KEY", "CAST(n AS UNSIGNED) * n * n * n + n"),
    "composite": ("a INT, b DATE, c INT, PRIMARY KEY (a, b, c)", "n > 99, '2020-01-01' + INTERVAL n DIV 9000 DAY, n"),
    "text": ("k VARCHAR(20) PRIMARY KEY", "CONCAT(ELT(n % 6 + 1, '0', 'B', 'c', 'D''', '\\\\', 'é'), n)"),
    "latin1": ("k CHAR(9) COLLATE latin1_german2_ci PRIMARY KEY", "CONCAT(ELT(n % 3 + 1, 'ä', 'Af', 'ß'), n)"),
    "binary": ("k BINARY(16) PRIMARY KEY", "LEFT(UNHEX(SHA2(n, 256)), 16)"),
}


@pytest.mark.parametrize("key", KEYS)
def test_key_ranges_are_even_and_take_each_row_once(penstock, my, tmp_path, key):
    fill(my, *KEYS[key])
    with logged_splits(my) as statements:
        report = penstock.json("copy", my.url, "out", "--table", "t", "-j", 3)
    assert report["warnings"] == []
    assert_each_row_once(tmp_path / "out")
    sizes = [my.value(f"SELECT COUNT(*) FROM ({statement}) split") for statement in statements]
    assert sum(sizes) == ROWS
    assert max(sizes) < ROWS * 0.4


@pytest.mark.parametrize(
    ("declared", "keys"),
    [
        ("INT", [1, None, 90, None]),
        ("INT", [None] * 4),
        ("VARCHAR(9)", ["0a", "B1", "c2", "D'3", "z4", "é5", "b1", None]),
        ("TEXT", ["x" * 2000 + end for end in "dBcA"]),
    ],
)
def test_split_by_takes_nulls_and_follows_the_collation(penstock, my, tmp_path, declared, keys):
    my.execute(f"CREATE TABLE t(k {declared}); INSERT INTO t VALUES {', '.join(['(%s)'] * len(keys))}", keys)
    report = penstock.json("copy", my.url, "out", "--table", "t", "--split-by", "k", "-j", 4)
    assert (report["splits"] > 1) == any(keys)
    assert_rows(tmp_path / "out", [(key,) for key in keys])


def test_a_query_is_split_only_without_a_shared_moment(penstock, my, tmp_path):
    copy = ("copy", my.url, "out", "--mode", "replace", "--split-by", "n", "-j", 3, "--query")
    report = penstock.json(*copy, f"SELECT n FROM {NUMBERS}")
    assert report["splits"] == 1 and "--no-snapshot" in report["warnings"][0]
    assert penstock.json(*copy, f"SELECT n FROM {NUMBERS}", "--no-snapshot")["splits"] > 1
    assert_each_row_once(tmp_path / "out")
    assert penstock.json(*copy, f"SELECT n FROM {NUMBERS} WHERE RAND() < 0.5", "--no-snapshot")["splits"] == 1


def test_parallel_readers_see_one_moment(penstock, my, tmp_path):
    fill(my, "k INT PRIMARY KEY, balance INT", "n, 100")
    stop = threading.Event()

    def transfer():
        with my.admin.connect() as connection:
            while not stop.is_set():
                connection.query("BEGIN")
                for amount, keys in ((-3, "0"), (1, f"{ROWS // 4}, {ROWS // 2}, {ROWS - 1}")):
                    connection.query(f"UPDATE t SET balance = balance + {amount} WHERE k IN ({keys})")
                connection.query("COMMIT")

    writer = threading.Thread(target=transfer)
    writer.start()
    try:
        reports = [penstock.json("copy", my.url, f"out{run}", "--table", "t", "-j", 4) for run in range(4)]
    finally:
        stop.set()
        writer.join()
    assert any(report["splits"] > 1 for report in reports)
    for run in range(4):
        assert duckdb_rows(tmp_path / f"out{run}", "count(DISTINCT k), sum(balance)") == [(ROWS, 100 * ROWS)]


def test_writers_go_on_unseen_during_the_read_and_truncate_waits(penstock, my, tmp_path):
    fill(my)
    with gate(my) as condition:
        run = penstock.start("copy", my.url, "out", "--table", "t", "-j", 2, "--where", condition, "--json")
        my.wait_for_sessions(2, AT_GATE)
        my.admin.execute("DELETE FROM t WHERE k % 100 = 0")
        with pytest.raises(Exception, match="Lock wait timeout"):
            my.admin.execute("SET lock_wait_timeout = 1; TRUNCATE t")
    assert penstock.report(run)["connections"] == 2
    assert_each_row_once(tmp_path / "out")


def test_one_connection_reads_where_no_moment_can_be_shared(penstock, my, tmp_path):
    def copy(url, *options):
        report = penstock.json("copy", url, "out", "--table", "t", "--mode", "replace", "-j", 3, *options)
        assert_each_row_once(tmp_path / "out")
        return report

    fill(my)
    unprivileged = my.login("SELECT").url
    report = copy(unprivileged)
    assert report["splits"] == 1 and "LOCK TABLES" in report["warnings"][0]
    report = copy(unprivileged, "--no-snapshot")
    assert report["splits"] > 1 and "no shared snapshot" in str(report)
    assert copy(my.url, "--where", "k IN (SELECT k FROM t)")["splits"] == 1
    assert "only 2 of 3" in copy(my.login("ALL", options="WITH MAX_USER_CONNECTIONS 3").url)["warnings"][0]

    with my.admin.connect() as writer:
        writer.query("BEGIN")
        writer.query("DELETE FROM t WHERE k = 5")
        report = copy(my.url)
    assert report["splits"] == 1 and "another session" in report["warnings"][0]

    my.execute("ALTER TABLE t ENGINE = MyISAM")
    report = copy(my.url)
    assert report["splits"] == 1 and "MyISAM engine has no snapshots" in str(report)


def test_a_wait_for_a_lock_is_announced(penstock, my):
    my.execute("CREATE TABLE t(k INT); INSERT INTO t VALUES (1)")
    with my.admin.connect() as holder:
        holder.query("LOCK TABLES t WRITE")
        run = penstock.start("copy", my.url, "out", "--table", "t", "--json")
        read_until([run.stderr.fileno()], "waiting for a lock")
    assert penstock.report(run)["rows"] == 1


@pytest.mark.parametrize("tls", ["DISABLED", "REQUIRED"])
def test_an_interrupt_ends_the_servers_statement(penstock, my, tmp_path, tls):
    # A statement that only computes never looks at its socket.
    query = "SELECT BENCHMARK(1000000000000, SHA2('x', 256)) AS b"
    run = penstock.start("copy", f"{my.url}?ssl-mode={tls}", "out", "--query", query)
    my.wait_for_sessions(1, "command = 'Execute'")
    run.send_signal(signal.SIGINT)
    assert penstock.finish(run).returncode != 0
    my.wait_for_sessions(0)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("kill", "reason"), [("CONNECTION", "lost"), ("QUERY", "interrupted")])
def test_a_killed_read_publishes_nothing(penstock, my, tmp_path, kill, reason):
    fill(my)
    with gate(my) as condition:
        run = penstock.start("copy", my.url, "out", "--table", "t", "-j", 2, "--where", condition)
        my.admin.execute(f"KILL {kill} {my.wait_for_sessions(2, AT_GATE)[0]}")
        done = penstock.finish(run)
        my.wait_for_sessions(0)
    assert done.returncode == 1 and reason in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_servers_time_limit_is_named(penstock, my):
    fill(my)
    limit = ("max_execution_time", 1000) if my.server.flavour == "mysql" else ("max_statement_time", 1)
    with gate(my) as condition, my.server.setting(*limit):
        failure = penstock.fails("copy", my.url, "out", "--table", "t", "-j", 1, "--where", condition)
    assert limit[0] in failure.stderr


@pytest.mark.parametrize(("tls", "reset"), [("DISABLED", False), ("DISABLED", True), ("REQUIRED", False)])
def test_a_cut_connection_is_not_the_end_of_the_rows(penstock, my, proxy, tmp_path, tls, reset):
    between, url = proxy(my)
    between.reset = reset
    # A row's packet has 14 bytes, so one of these cuts falls between two rows.
    for between.cut_after in range(100_000, 100_014 if (tls, reset) == ("DISABLED", False) else 100_001):
        failure = penstock.fails("copy", f"{url}?ssl-mode={tls}", "out", "--query", f"SELECT n FROM {NUMBERS}")
        assert "connection to MySQL was lost" in failure.stderr
        assert data_files(tmp_path) == []
