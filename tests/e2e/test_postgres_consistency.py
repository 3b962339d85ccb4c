"""A copy shows one moment, whatever other sessions do meanwhile, also from a standby and through a pooler."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from readers import assert_rows, duckdb_rows, snapshot

from tools.services.postgres import Gate

ROWS = 40_000
# Nearly empty pages make a table of few rows large enough to be split.
ACCOUNTS = f"CREATE TABLE t WITH (fillfactor = 10) AS SELECT g id, 100 bal FROM generate_series(1, {ROWS}) g"
UNTOUCHED = [(ROWS, ROWS, 100, 100)]
GATED = ["--table", "t", "--where", Gate.CONDITION, "-j", 3, "--json"]


def totals(path):
    return duckdb_rows(path, "count(*), count(DISTINCT id), min(bal), max(bal)")


@pytest.fixture
def copy_across_update(penstock, pg, gate, proxy):
    """Copies `source` so that its first connection starts before an update of every row, and the others after it."""

    def copy(source, *options, replicate=lambda: None):
        pg.execute(ACCOUNTS)
        replicate()
        way, url = proxy(source)
        way.admit_others.clear()
        closed = gate(source)
        run = penstock.start("copy", url, "out", *GATED, *options)
        source.wait_for_blocked(1)
        pg.execute("UPDATE t SET bal = bal + CASE id % 2 WHEN 0 THEN 1 ELSE -1 END")
        replicate()
        way.admit_others.set()
        source.wait_for_blocked(3)
        closed.open()
        return penstock.report(run)

    return copy


def test_late_connections_share_the_snapshot(copy_across_update, pg, tmp_path):
    report = copy_across_update(pg)
    assert (report["connections"], report["moment"]) == (3, "one snapshot")
    assert totals(tmp_path / "out") == UNTOUCHED


def test_no_snapshot_says_what_it_gives_up(copy_across_update, pg, tmp_path):
    assert "missed or repeated" in copy_across_update(pg, "--no-snapshot")["moment"]
    assert totals(tmp_path / "out") != UNTOUCHED


def test_standby_shares_its_snapshot(copy_across_update, standby, tmp_path):
    report = copy_across_update(standby, replicate=standby.server.catch_up)
    assert (report["connections"], report["warnings"]) == (3, [])
    assert totals(tmp_path / "out") == UNTOUCHED


@pytest.mark.parametrize("table", ["remote", "view_of_remote", "parent_of_remote"])
def test_foreign_table_is_read_on_one_connection(penstock, pg, tmp_path, table):
    pg.admin.execute(f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{pg.host}', port '{pg.port}', dbname '{pg.name}', fetch_size '10000');
        CREATE USER MAPPING FOR PUBLIC SERVER here OPTIONS (user '{pg.user}', password '{pg.password}');
        GRANT USAGE ON FOREIGN SERVER here TO PUBLIC""")
    pg.execute(f"""{ACCOUNTS};
        CREATE TABLE parent_of_remote(id int, bal int) PARTITION BY RANGE (id);
        CREATE FOREIGN TABLE remote PARTITION OF parent_of_remote DEFAULT SERVER here OPTIONS (table_name 't');
        CREATE VIEW view_of_remote AS TABLE remote""")
    report = penstock.json("copy", pg.url, "out", "--table", table, "--split-by", "id", "-j", 3)
    assert report["connections"] == 1
    assert totals(tmp_path / "out") == UNTOUCHED


def test_replay_conflict_is_an_error(penstock, pg, standby, gate, tmp_path):
    standby.admin.execute("ALTER SYSTEM SET max_standby_streaming_delay = 0")
    standby.admin.execute("SELECT pg_reload_conf()")
    pg.execute(ACCOUNTS)
    standby.server.catch_up()
    gate(standby)
    run = penstock.start("copy", standby.url, "out", *GATED)
    standby.wait_for_blocked(3)
    pg.execute("TRUNCATE t")
    standby.server.catch_up()
    done = penstock.finish(run)
    assert done.returncode == 1 and "conflict with recovery" in done.stderr
    assert "max_standby_streaming_delay" in done.stderr
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("pool_size", [1, 2])
def test_pool_smaller_than_the_number_of_jobs(penstock, pg, pgbouncer, tmp_path, pool_size):
    pg.execute(ACCOUNTS)
    pooled = pgbouncer(pool_size)
    settings = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name'"
    before = pooled.query(settings)
    for out in ("first", "second"):
        report = penstock.json("copy", pooled.url, out, "--table", "t", "-j", 4, "--timezone", "Asia/Tokyo")
        assert report["splits"] > 1 and report["connections"] <= pool_size
        assert totals(tmp_path / out) == UNTOUCHED
    assert pooled.query(settings) == before


def test_restart_through_a_pool_of_one(penstock, pgbouncer, tmp_path):
    query = "SELECT CASE g WHEN 100000 THEN 0.5 ELSE 1 END v FROM generate_series(1, 400000) g"
    assert "starting again" in penstock.ok("copy", pgbouncer(1).url, "out", "--query", query).stderr
    assert duckdb_rows(tmp_path / "out", "count(*), sum(v)::double") == [(400000, 399999.5)]


PLAIN = "CREATE TABLE t AS SELECT 'old' v; CREATE TABLE fresh(v text);"
PARTITIONED = """
CREATE TABLE t(v text) PARTITION BY LIST (v); CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t VALUES ('old');"""
LOAD = "INSERT INTO fresh VALUES ('new');"
SWAP = "ALTER TABLE t RENAME TO stale; ALTER TABLE fresh RENAME TO t"

# What there is at first, and a transaction that reloads `t`. At no moment does `t` have no rows.
RELOADS = {
    "truncate": (PLAIN, "TRUNCATE t; INSERT INTO t VALUES ('new')"),
    "rewrite": (PLAIN, "ALTER TABLE t ALTER v TYPE varchar(9) USING 'new'"),
    "drop and create": (PLAIN, "DROP TABLE t; CREATE TABLE t AS SELECT 'new' v"),
    "rename": (PLAIN, LOAD + SWAP),
    "move between schemas": (
        "CREATE TABLE t AS SELECT 'old' v; CREATE SCHEMA next; CREATE SCHEMA past; CREATE TABLE next.t(v text)",
        "INSERT INTO next.t VALUES ('new'); ALTER TABLE t SET SCHEMA past; ALTER TABLE next.t SET SCHEMA public",
    ),
    "truncate a partition": (PARTITIONED, "TRUNCATE part; INSERT INTO t VALUES ('new')"),
    "exchange a partition": (
        PARTITIONED + "CREATE TABLE fresh(v text)",
        LOAD + "ALTER TABLE t DETACH PARTITION part; ALTER TABLE t ATTACH PARTITION fresh DEFAULT",
    ),
    "rename a partitioned table": (
        PARTITIONED + "CREATE TABLE fresh(v text) PARTITION BY LIST (v); CREATE TABLE f PARTITION OF fresh DEFAULT",
        LOAD + SWAP,
    ),
    "truncate under a view": (
        "CREATE TABLE base AS SELECT 'old' v; CREATE VIEW t AS TABLE base",
        "TRUNCATE base; INSERT INTO base VALUES ('new')",
    ),
    "repoint a view": (
        "CREATE TABLE base AS SELECT 'old' v; CREATE VIEW t AS TABLE base; CREATE TABLE fresh(v text)",
        LOAD + "CREATE OR REPLACE VIEW t AS TABLE fresh",
    ),
    "refresh": (
        "CREATE TABLE base AS SELECT 'old' v; CREATE MATERIALIZED VIEW t AS TABLE base",
        "UPDATE base SET v = 'new'; REFRESH MATERIALIZED VIEW t",
    ),
}


@pytest.mark.parametrize("read", [("--table", "t"), ("--query", "SELECT * FROM t")], ids=["table", "query"])
@pytest.mark.parametrize("reload", RELOADS)
def test_reload_that_commits_while_the_copy_waits_for_its_lock(penstock, pg, tmp_path, reload, read):
    setup, change = RELOADS[reload]
    pg.execute(setup)
    with pg.connect(autocommit=False) as loader:
        loader.execute(change)
        run = penstock.start("copy", pg.url, "out", *read, "--json")
        pg.wait_for_blocked(1)
    penstock.report(run)
    assert_rows(tmp_path / "out", [("new",)])


@pytest.mark.parametrize("change", ["ALTER TABLE t ADD extra int", "TRUNCATE t"])
def test_change_queued_behind_the_copy(penstock, pg, gate, proxy, tmp_path, change):
    pg.execute(ACCOUNTS)
    way, url = proxy(pg)
    way.admit_others.clear()
    with ThreadPoolExecutor() as background:
        closed = gate(pg)
        run = penstock.start("copy", url, "out", *GATED)
        try:
            pg.wait_for_blocked(1)
            changed = background.submit(pg.execute, change)
            pg.wait_for_blocked(2)
            logged = len(pg.server.log.read_bytes())
            way.admit_others.set()
            pg.server.wait_for_log("lock timeout|could not obtain lock", start=logged)
        finally:
            closed.open()
        assert penstock.report(run)["connections"] == 1
        changed.result()
    assert totals(tmp_path / "out") == UNTOUCHED


def test_copy_cannot_write_to_the_source(penstock, pg):
    pg.execute("CREATE SEQUENCE s")
    assert "read-only" in penstock.fails("copy", pg.url, "out", "--query", "SELECT nextval('s')").stderr
    assert pg.value("SELECT is_called FROM s") is False
