"""Reading through ODBC, with psqlODBC in front of a real PostgreSQL."""

import random
import signal
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from peak_memory import PRINT_PEAK_KIB
from readers import arrow_rows, assert_rows, assert_same_rows, duckdb_rows

# What a database that penstock does not know gets: no SQL but the standard's, and long values one row at a time.
STANDARD = {"PENSTOCK_ODBC_DIALECT": "standard"}
IN_PARALLEL = ("--split-by", "k", "--no-snapshot", "-j", 4)


@pytest.fixture(params=[{}, STANDARD], ids=["postgres", "standard"])
def env(request):
    return request.param


def test_row_security_is_warned_of(penstock, pg, odbc, out):
    pg.execute("CREATE TABLE t(n int); INSERT INTO t VALUES (1), (2); CREATE POLICY p ON t USING (n = 1)")
    assert "row security" not in penstock.ok("copy", odbc, "whole", "--table", "t").stderr
    pg.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert "row security applies to public.t" in penstock.ok("copy", odbc, out, "--table", "t").stderr
    assert_rows(out, [(1,)])


def test_types_that_the_driver_would_damage(penstock, pg, odbc, out):
    columns = {
        "boolean": ("true", True),
        "smallint": ("-32768", -32768),
        "bigint": ("9223372036854775807", 2**63 - 1),
        "oid": ("4294967295", 2**32 - 1),
        "real": ("7.038531e-26", 7.038530691851209e-26),
        "float8": ("5e-324", 5e-324),
        "numeric(38,10)": ("-9999999999999999999999999999.9999999999", Decimal("-" + "9" * 28 + "." + "9" * 10)),
        "numeric(3,-2)": ("99900", Decimal(99900)),
        "numeric": ("0.1234567890123456789012345678901", Decimal("0.1234567890123456789012345678901")),
        "money": ("92233720368547758.07", Decimal("92233720368547758.07")),
        "char(3)": ("😀", "😀  "),
        "bytea": (r"\x00ff00", b"\0\xff\0"),
        "uuid": ("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",) * 2,
        "date": ("0001-01-01", date.min),
        "time": ("24:00:00",) * 2,
        "timetz": ("01:02:03.000004+05:30",) * 2,
        "timestamp": ("9999-12-31 23:59:59.999999", datetime.max),
        "timestamptz": ("2021-11-07 01:30-05", datetime(2021, 11, 7, 6, 30, tzinfo=UTC)),
        "interval": ("1 month", "P1M"),
        "int[]": ("{1,NULL}",) * 2,
    }
    pg.execute(f"CREATE TABLE t({', '.join(f'c{i} {kind}' for i, kind in enumerate(columns))})")
    values = ", ".join(f"$${text}$$" for text, _ in columns.values())
    pg.execute(f"INSERT INTO t VALUES ({values}); INSERT INTO t DEFAULT VALUES")
    expected = [tuple(value for _, value in columns.values()), (None,) * len(columns)]
    for what in (("--table", "t"), ("--query", "SELECT * FROM t;")):
        penstock.ok(
            "copy", odbc, out, *what, "--mode", "replace", env={"TZ": "America/Sao_Paulo", "PGTZ": "Asia/Tokyo"}
        )
        assert_rows(out, expected)


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_times_beyond_the_drivers_structures(penstock, pg, odbc, out, kind):
    pg.execute(
        f"CREATE DOMAIN d AS {kind}; CREATE TABLE t(v d); INSERT INTO t VALUES ('0044-03-15 BC'), ('12345-01-02')"
    )
    penstock.ok("copy", odbc, pg.url, "--table", "t", "--to-table", "u")
    assert pg.query("SELECT v::text FROM u") == pg.query("SELECT v::text FROM t")
    pg.execute("INSERT INTO t VALUES ('infinity')")
    assert "column v holds 'infinity'" in penstock.fails("copy", odbc, out, "--table", "t").stderr


def test_inherited_rows_are_read_once(penstock, pg, odbc, out):
    pg.execute(
        "CREATE TABLE m(n int); CREATE TABLE heir() INHERITS (m); CREATE TABLE z() INHERITS (heir);"
        "INSERT INTO m VALUES (1); INSERT INTO heir VALUES (2); INSERT INTO z VALUES (3);"
        "CREATE TABLE p(n int) PARTITION BY LIST (n); CREATE TABLE p4 PARTITION OF p DEFAULT; INSERT INTO p VALUES (4)"
    )
    penstock.ok("copy", odbc, out / "all", "--all-tables")
    for n, table in enumerate(("m", "heir", "z", "p"), 1):
        assert_rows(out / "all" / table, [(n,)])
    done = penstock.ok("copy", odbc, out / "some", "--table", "m", "--table", "z")
    assert 'without the rows of "public"."heir"' in done.stderr
    assert_rows(out / "some" / "m", [(1,)])
    penstock.ok("copy", odbc, out / "one", "--table", "m")
    assert sorted(arrow_rows(out / "one")) == [(1,), (2,), (3,)]


def test_number_with_no_precision_takes_its_type_from_its_values(penstock, pg, odbc, out):
    values = ["7", "0.1234567890123456789012345", "1" + "0" * 40, "0." + "0" * 999 + "1", "NaN"]
    pg.execute("CREATE TABLE t AS SELECT unnest(%s::numeric[]) AS v", [values])
    penstock.ok("copy", odbc, out, "--table", "t")
    assert_rows(out, [(value,) for value in values])


def test_unknown_database_keeps_plain_types_and_refuses_what_odbc_would_change(penstock, pg, odbc, out):
    pg.execute(
        "CREATE TABLE t(i int, n numeric(5,2), f float8, d date, w timestamp, c time, z timestamptz);"
        "INSERT INTO t VALUES (-1, 1.5, 0.1, '2020-02-29', '2020-01-02 03:04:05.000006', '01:02:03.5', now())"
    )
    assert "column z is timestamptz" in penstock.fails("copy", odbc, out, "--table", "t", env=STANDARD).stderr
    report = penstock.json("copy", odbc, out, "--table", "t", "--columns", "i,n,f,d,w,c", env=STANDARD)
    assert_rows(out, [(-1, Decimal("1.50"), 0.1, date(2020, 2, 29), datetime(2020, 1, 2, 3, 4, 5, 6), "01:02:03.5")])
    assert "no snapshot" in report["moment"]


@pytest.mark.parametrize("seed", range(2))
def test_values_of_every_length_arrive_whole_in_any_locale(penstock, pg, odbc, out, env, seed):
    chance = random.Random(seed)
    # Around the sizes of the bound slots and of the pieces in which longer values are fetched.
    lengths = [edge + step for edge in (2, 128, 256, 512, 2048, 4096, 8192) for step in range(-2, 3)] + [5_000_000]
    rows = []
    for length in chance.sample(lengths, len(lengths)):
        text = "".join(chance.choices(chance.choice(["y", "žłó漢字", '😀"é\r\n']), k=min(length, 9000))).ljust(
            length, "y"
        )
        rows.append((length, text, text[:5], chance.choice([None, chance.randbytes(length)]), -length))
    pg.execute("CREATE TABLE t(k int, long varchar, short varchar(5), b bytea, last bigint)")
    for row in rows:
        pg.execute("INSERT INTO t VALUES (%s, %s, %s, %s, %s)", row)
    penstock.ok("copy", odbc, out, "--table", "t", env=env | {"LC_ALL": "C"})
    assert_rows(out, rows)


def test_memory_follows_neither_the_table_nor_the_declared_length(penstock, pg, odbc, out):
    pg.execute("CREATE VIEW t AS SELECT repeat('x', 4000)::varchar(10000000) AS v FROM generate_series(1, 60000)")
    done = penstock.ok("copy", odbc, out, "--table", "t", "--memory", "64MiB", wrapper=PRINT_PEAK_KIB)
    assert "60,000 rows" in done.stderr
    assert int(done.stdout) < 160 * 1024 or "sanitize" in str(penstock.binary)


@pytest.mark.parametrize(
    "long",
    [
        "repeat('x', 100000)",
        "convert_to(repeat('x', 50000), 'UTF8')",
        "array_fill(g, ARRAY[20000])",
        "'x'::char(99999)",
    ],
    ids=["text", "bytes", "array", "padded"],
)
def test_memory_is_kept_when_long_values_follow_short_ones(penstock, pg, odbc, out, long):
    query = f"SELECT g, CASE WHEN g > 9600 THEN {long} END AS v FROM generate_series(1, 11500) g"
    done = penstock.ok("copy", odbc, out, "--query", query, "--memory", "64MiB", wrapper=PRINT_PEAK_KIB)
    assert int(done.stdout) < 128 * 1024 or "sanitize" in str(penstock.binary)
    assert duckdb_rows(out, "count(*), count(v), sum(g)") == [(11500, 1900, sum(range(11501)))]


def test_long_values_keep_their_order_and_are_worked_out_once(penstock, pg, odbc, tmp_path):
    pg.execute(
        "CREATE FUNCTION long(n int) RETURNS text STABLE LANGUAGE plpgsql AS $$ BEGIN"
        " RETURN repeat('x', n % 3 * 9000) || set_config('t.n', (current_setting('t.n')::int + 1)::text, true); END $$"
    )
    query = "SELECT g, long(g) FROM set_config('t.n', '0', true), generate_series(1, 3000) g -- one by one"
    penstock.ok("copy", odbc, "t.parquet", "--query", query, "--limit", 2500)
    assert arrow_rows(tmp_path / "t.parquet") == [(g, "x" * (g % 3 * 9000) + str(g)) for g in range(1, 2501)]


def test_selection(penstock, pg, odbc, out, env):
    pg.execute("CREATE TABLE t(k int, v text, w int); INSERT INTO t SELECT g, 'v' || g, g FROM generate_series(1, 9) g")

    def read(*options):
        penstock.ok("copy", odbc, out, "--mode", "replace", *options, env=env)
        return sorted(arrow_rows(out))

    assert read("--table", "T", "--columns", "V,k", "--where", "k = 1 OR w = 2 -- why") == [("v1", 1), ("v2", 2)]
    assert read("--query", "SELECT k FROM t ORDER BY k DESC; -- end", "--limit", 2) == [(8,), (9,)]
    assert read("--query", "SELECT * FROM t", "--columns", "w", "--where", "v = 'v3'") == [(3,)]
    assert len(read("--table", "t", "--limit", 5)) == 5
    assert read("--table", "t", "--limit", 0) == []
    parts = ("--table", "t", "--columns", "k", "--where", "k < 3", "--partition-by", "odd=k % 2")
    penstock.ok("copy", odbc, "parts", *parts, env=env)
    assert sorted(arrow_rows(out.parent / "parts")) == [(1, 1), (2, 0)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--table", "order"], "did you mean orders?"),
        (["--table", "orders", "--columns", "vv"], "did you mean v?"),
        (["--table", "orders", "--where", "false) OR (true"], "syntax error"),
        (["--table", "orders", "--where", "true; DELETE FROM orders"], "syntax error"),
        (["--query", "SELECT nothing FROM orders"], '"nothing" does not exist'),
        (["--query", "DELETE FROM orders RETURNING v"], "only reads rows"),
        (["--query", "SELECT 1 AS a; COMMIT; DELETE FROM orders"], "only reads rows"),
        (["--query", "SELECT 1 / (5000 - g) AS a FROM generate_series(1, 9000) g"], "division by zero"),
    ],
)
def test_slips_are_explained_and_change_nothing(penstock, pg, odbc, out, options, message):
    pg.execute("CREATE TABLE orders AS SELECT 1 AS v")
    assert message in penstock.fails("copy", odbc, out, *options).stderr
    assert (pg.query("TABLE orders"), out.exists()) == ([(1,)], False)


def test_names_are_not_patterns(penstock, pg, odbc, out, env):
    pg.execute(
        'CREATE SCHEMA s_1; CREATE SCHEMA sx1; CREATE TABLE sx1."a_%"(other int PRIMARY KEY);'
        "CREATE TABLE s_1.abc(wrong int PRIMARY KEY);"
        'CREATE TABLE s_1."a_%"("é ""?" int PRIMARY KEY, n int NOT NULL, m int);'
        'INSERT INTO s_1."a_%" VALUES (1, 2, NULL)'
    )
    penstock.ok("copy", odbc, pg.url, "--table", 's_1."a_%"', "--to-table", "u", env=env)
    columns = "SELECT column_name, is_nullable FROM information_schema.columns WHERE table_name = 'u'"
    assert pg.query(f"{columns} ORDER BY ordinal_position") == [('é "?', "NO"), ("n", "NO"), ("m", "YES")]
    assert (
        pg.value("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'u_pkey'")
        == 'PRIMARY KEY ("é ""?")'
    )
    assert "no table" in penstock.fails("copy", odbc, out, "--table", "s_1.a_c", env=env).stderr


def test_all_tables_takes_each_row_once(penstock, pg, odbc, out):
    pg.execute(
        "CREATE TABLE p(k int) PARTITION BY RANGE (k); CREATE TABLE p1 PARTITION OF p DEFAULT;"
        "INSERT INTO p VALUES (1); CREATE VIEW seen AS TABLE p; CREATE MATERIALIZED VIEW kept AS TABLE p"
    )
    listed = penstock.ok("ls", odbc).stdout
    assert all(name in listed for name in ("public.p1", "public.seen", "public.kept"))
    assert "pg_class" not in listed
    assert penstock.json("copy", odbc, out, "--all-tables", "--table", "kept")["moment"] == "one snapshot"
    assert sorted(path.name for path in out.iterdir()) == ["kept", "p"]
    assert_rows(out / "p", [(1,)])


def test_login_that_may_read_only_some_columns(penstock, pg, odbc_driver, out):
    reader = pg.server.ensure_login("odbc_reader", pg.name)
    pg.execute("CREATE TABLE t AS SELECT 1 AS open, 2 AS shut; GRANT SELECT (open) ON t TO odbc_reader")
    assert "permission denied" in penstock.fails("copy", odbc_driver.place(reader), out, "--table", "t").stderr
    penstock.ok("copy", odbc_driver.place(reader), out, "--table", "t", "--columns", "open")
    assert_rows(out, [(1,)])


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("int", [1, None, 90, None]),
        ("int", [None] * 4),
        ('text COLLATE "und-x-icu"', ["0a", "B1", "c2", "D'3", "z4", "é5", "", "\\", "{d ?}", None]),
        ("numeric", ["1.5", "NaN", "-Infinity", "1e30", "1.50", None]),
        ("date", ["2020-01-02", "1999-12-31", "2020-01-02", None]),
    ],
)
def test_splits_take_every_row_once(penstock, pg, odbc, out, env, kind, keys):
    pg.execute(f"CREATE TABLE t(k {kind}, v int)")
    pg.execute(
        f"INSERT INTO t SELECT k::{kind.split()[0]}, v FROM unnest(%s::text[]) WITH ORDINALITY u(k, v)",
        [[k if k is None else str(k) for k in keys]],
    )
    report = penstock.json("copy", odbc, out, "--table", "t", "--columns", "v", *IN_PARALLEL, env=env)
    assert_rows(out, [(v + 1,) for v in range(len(keys))])
    assert (report["splits"] > 2) == any(keys)


def test_splitting_gives_up_the_snapshot_only_when_told_to(penstock, pg, odbc):
    pg.execute("CREATE TABLE t AS SELECT g * g % 1000 AS k FROM generate_series(1, 9000) g")
    report = penstock.json("copy", odbc, "one", "--table", "t", "--split-by", "k", "-j", 4)
    assert (report["splits"], report["moment"]) == (1, "one snapshot")
    assert "--no-snapshot" in report["warnings"][0]
    report = penstock.json("copy", odbc, "many", "--table", "t", *IN_PARALLEL)
    assert "no shared snapshot" in report["moment"]
    assert_same_rows(arrow_rows(penstock.cwd / "many"), pg.query("TABLE t"))
    assert penstock.json("copy", odbc, "limited", "--query", "SELECT k FROM t LIMIT 9", *IN_PARALLEL)["splits"] == 1


def test_table_that_is_reloaded_meanwhile_is_not_read_as_empty(penstock, pg, odbc, out):
    pg.execute("CREATE TABLE t AS SELECT 1 AS k")
    with pg.connect(autocommit=False) as loader:
        loader.execute("TRUNCATE t; INSERT INTO t VALUES (2)")
        run = penstock.start("copy", odbc, out, "--table", "t", "--json")
        pg.wait_for_blocked(1)
    penstock.report(run)
    assert_rows(out, [(2,)])


@pytest.mark.parametrize("end", ["interrupt", "terminate"])
def test_read_that_is_ended_publishes_nothing(penstock, pg, odbc, out, env, end):
    query = "SELECT g, CASE WHEN g = 3000 THEN pg_sleep(1000)::text END AS v FROM generate_series(1, 9000) g"
    run = penstock.start("copy", odbc, out, "--query", query, env=env)
    sleeping = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    pg.wait_for(f"SELECT count(*) {sleeping}", 1)
    if end == "interrupt":
        run.send_signal(signal.SIGINT)
    else:
        pg.execute(f"SELECT pg_terminate_backend(pid) {sleeping}")
    done = penstock.finish(run)
    assert done.returncode == (-signal.SIGINT if end == "interrupt" else 1)
    assert ("interrupted" if end == "interrupt" else "terminating connection") in done.stderr
    pg.wait_for(f"SELECT count(*) {sleeping}", 0)
    assert not out.exists()
