"""Parallel reads give every row once, from every kind of relation and for every kind of login."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from readers import assert_rows, assert_same_rows, data_files, duckdb_rows

from tools.services.postgres import Gate

ROWS = 30_000
SERIES = f"generate_series(1, {ROWS}) g"
# Nearly empty pages make a table of few rows large enough to be split.
SPARSE = "WITH (fillfactor = 10)"
TABLE = f"CREATE TABLE t {SPARSE} AS SELECT g id, 'secret' s FROM {SERIES};"
PARTITIONED = f"""
CREATE TABLE t(id int PRIMARY KEY, s text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (15000) {SPARSE};
CREATE TABLE rest PARTITION OF t DEFAULT PARTITION BY HASH (id);
CREATE TABLE even PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 0) {SPARSE};
CREATE TABLE odd(s text, gone int, id int NOT NULL) {SPARSE};
ALTER TABLE odd DROP gone;
ALTER TABLE rest ATTACH PARTITION odd FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE vacant PARTITION OF t FOR VALUES FROM (-9) TO (0);
INSERT INTO t SELECT g, 'secret' FROM {SERIES};
ANALYZE t;"""

# Runs a command with 256 descriptors, and prints its peak memory in KiB. A child of pytest would inherit pytest's peak.
CONFINED = (
    sys.executable,
    "-c",
    """import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)""",
)


def assert_ids(path, expected=range(1, ROWS + 1)):
    assert_same_rows(duckdb_rows(path, "id"), [(number,) for number in expected])


@pytest.fixture
def guest(pg):
    """A login to `pg` that owns nothing."""
    return pg.server.ensure_login(f"{pg.name}_guest", pg.name)


@pytest.mark.parametrize("way", ["tcp", "socket", "tls", "gssapi"])
def test_every_connection_reads_its_share(penstock, request, gate, tmp_path, way):
    pg = request.getfixturevalue({"tls": "tls_pg", "gssapi": "gss_pg"}.get(way, "pg"))
    url = {"socket": pg.socket_url, "tls": f"{pg.url}?sslmode=require", "gssapi": f"{pg.url}?gssencmode=require"}
    env = request.getfixturevalue("realm").client_environment if way == "gssapi" else {}
    pg.execute(f"CREATE TABLE t AS SELECT g id, repeat(md5(g::text), g % 20) s FROM {SERIES}")
    closed = gate(pg)
    read = ["--table", "t", "--where", Gate.CONDITION, "-j", 3, "--json"]
    run = penstock.start("copy", url.get(way, pg.url), "out", *read, env=env)
    pg.wait_for_blocked(3)
    closed.open()
    report = penstock.report(run)
    assert (report["connections"], report["moment"], report["warnings"]) == (3, "one snapshot", [])
    assert_rows(tmp_path / "out", pg.query("TABLE t"))


def test_single_file_keeps_the_order_of_the_table(penstock, pg, tmp_path):
    pg.execute(TABLE)
    penstock.ok("copy", pg.url, "out.parquet", "--table", "t", "--columns", "id", "-j", 4)
    assert_rows(tmp_path / "out.parquet", [(g,) for g in range(1, ROWS + 1)], ordered=True)


@pytest.mark.parametrize(
    "setup",
    [
        pytest.param(
            TABLE + "DELETE FROM t WHERE id > 0; INSERT INTO t SELECT g, 'secret' FROM " + SERIES, id="bloated"
        ),
        pytest.param(
            f"CREATE MATERIALIZED VIEW t {SPARSE} AS SELECT g id, 'secret' s FROM {SERIES}", id="materialized"
        ),
        pytest.param(PARTITIONED, id="partitioned"),
        pytest.param(
            f"""CREATE TABLE t(id int, s text) {SPARSE};
                CREATE TABLE a(extra int) INHERITS (t) {SPARSE};
                CREATE TABLE b() INHERITS (t);
                CREATE TABLE ab() INHERITS (a, b) {SPARSE};
                INSERT INTO t SELECT g, 'secret' FROM {SERIES} WHERE g % 3 = 0;
                INSERT INTO a SELECT g, 'secret', 0 FROM {SERIES} WHERE g % 3 = 1;
                INSERT INTO ab SELECT g, 'secret', 0 FROM {SERIES} WHERE g % 3 = 2""",
            id="inherited",
        ),
    ],
)
def test_tables_need_no_key(penstock, pg, tmp_path, setup):
    pg.execute(setup)
    report = penstock.json("copy", pg.url, "out", "--table", "t", "-j", 4)
    assert report["splits"] > 1 and report["method"] == "by page ranges"
    assert_rows(tmp_path / "out", [(g, "secret") for g in range(1, ROWS + 1)])


def test_small_partitioned_table(penstock, pg, tmp_path):
    pg.execute("""
        CREATE TABLE p(id int) PARTITION BY RANGE (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (500);
        CREATE TABLE p2 PARTITION OF p DEFAULT;
        INSERT INTO p SELECT generate_series(1, 1000);
        ANALYZE p;
        CREATE TABLE childless(id int) PARTITION BY LIST (id)""")
    penstock.ok("copy", pg.url, "out", "--table", "p", "-j", 4)
    assert_ids(tmp_path / "out", range(1, 1001))
    penstock.ok("copy", pg.url, "none", "--table", "childless", "-j", 4)
    assert_rows(tmp_path / "none", [])


@pytest.mark.parametrize("setup", [TABLE, PARTITIONED], ids=["plain", "partitioned"])
@pytest.mark.parametrize(
    "where",
    [
        "id < 10 OR id > 29990 -- both ends",
        "t.id % 1000 = 0",
        "public.t.id % 1000 = 0",
        "id = 20000",
        "id IN (SELECT max(id) FROM t)",
        "t::text LIKE '(%77,secret)'",
    ],
)
def test_where_means_the_same_in_parallel(penstock, pg, tmp_path, setup, where):
    pg.execute(setup)
    penstock.ok("copy", pg.url, "out", "--table", "t", "--where", where, "-j", 3)
    assert_rows(tmp_path / "out", pg.query(f"SELECT * FROM t WHERE {where}"))


def test_now_is_one_time_for_all_rows(penstock, pg, tmp_path):
    query = "SELECT g id, now() read_at FROM generate_series(1, 300000) g"
    penstock.ok("copy", pg.url, "out", "--query", query, "--split-by", "id", "-j", 3)
    assert duckdb_rows(tmp_path / "out", "count(*), count(DISTINCT read_at)") == [(300000, 1)]


def test_query_that_is_not_repeatable_is_not_split_in_silence(penstock, pg, tmp_path):
    query = f"SELECT row_number() OVER (ORDER BY random()) place, g id FROM {SERIES}"
    done = penstock.run("copy", pg.url, "out", "--query", query, "--split-by", "place", "-j", 3, "--quiet")
    if "--split-by" not in done.stderr:
        assert_ids(tmp_path / "out")


def test_view_is_read_in_one_piece_unless_split_by_is_given(penstock, pg, tmp_path):
    pg.execute(f"{TABLE} CREATE VIEW v AS SELECT id FROM t")
    whole = penstock.json("copy", pg.url, "whole", "--table", "v", "-j", 4)
    assert whole["splits"] == 1 and "--split-by" in whole["method"]
    assert penstock.json("copy", pg.url, "split", "--table", "v", "-j", 4, "--split-by", "id")["splits"] >= 4
    assert_ids(tmp_path / "whole")
    assert_ids(tmp_path / "split")


@pytest.mark.parametrize("keys", [(1, None, 90, None), (None, None, None, None), (5, 5, 5, 5)])
def test_null_split_keys(penstock, pg, tmp_path, keys):
    pg.execute("CREATE TABLE t AS SELECT * FROM unnest(%s::int[], '{a,b,c,d}'::text[]) u(k, v)", [list(keys)])
    penstock.ok("copy", pg.url, "out", "--table", "t", "--split-by", "k", "-j", 4)
    assert_rows(tmp_path / "out", zip(keys, "abcd", strict=True))


@pytest.mark.parametrize(
    ("declared", "keys"),
    [
        ('text COLLATE "und-x-icu"', ["0a", "B1", "c2", "D'3", "z4", "é5", "e\\", "f\\'", ""]),
        ("char(4)", ["a", "a b", "b", "c "]),
        ("real", ["0.1", "0.2", "NaN", "-Infinity", "-0", "0"]),
        ("numeric", ["1e40", "1e-40", "NaN", "1.0", "1.00"]),
        ("timestamptz", ["0044-03-15 BC", "2021-11-07 01:30-04", "2021-11-07 01:30-05", "infinity"]),
        ("bytea", ["\\x", "\\x00", "\\x5c", "\\xff27"]),
        ("boolean", ["t", "f"]),
        ("interval", ["1 mon", "30 days", "-1 s", "1 y"]),
        ("mood", ["sad", "ok", "happy"]),
    ],
)
def test_split_keys_of_many_types(penstock, pg, tmp_path, declared, keys):
    pg.execute(f"""CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
                   CREATE TABLE t(id serial, k {declared});
                   ALTER ROLE CURRENT_USER SET standard_conforming_strings = off""")
    pg.execute(f"INSERT INTO t(k) SELECT k::{declared} FROM unnest(%s::text[]) k", [[*keys, None]])
    report = penstock.json("copy", pg.url, "out", "--table", "t", "--columns", "id", "--split-by", "k", "-j", 8)
    assert report["splits"] > 2
    assert_ids(tmp_path / "out", range(1, len(keys) + 2))


@pytest.mark.parametrize("key", ["g::text::json", "ARRAY[g]", "(nullif(g, 2), NULL)::pair", "'ok'::feeling"])
def test_exotic_split_key_works_or_is_refused_by_name(penstock, pg, tmp_path, key):
    pg.execute(f"""CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN feeling AS mood; CREATE TYPE pair AS (n int, s text);
                   CREATE TABLE t AS SELECT g id, {key} exotic FROM generate_series(1, 9) g""")
    done = penstock.run("copy", pg.url, "out", "--table", "t", "--split-by", "exotic", "-j", 2)
    if done.returncode == 0:
        assert_ids(tmp_path / "out", range(1, 10))
    else:
        assert "--split-by" in done.stderr and "exotic" in done.stderr


@pytest.mark.parametrize("setup", [TABLE, PARTITIONED], ids=["plain", "partitioned"])
def test_row_security_holds(penstock, pg, guest, tmp_path, setup):
    pg.execute(f"""{setup} GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC;
                   ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY thirds ON t USING (id % 3 = 0)""")
    penstock.ok("copy", guest.url, "out", "--table", "t", "-j", 3)
    assert_ids(tmp_path / "out", range(3, ROWS + 1, 3))


def test_row_security_is_mentioned(penstock, pg, guest):
    pg.execute("CREATE TABLE t AS SELECT 1 id; GRANT SELECT ON t TO PUBLIC; ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    assert "row security" in penstock.ok("copy", guest.url, "some", "--table", "t", "--quiet").stderr
    assert penstock.json("copy", pg.url, "all", "--table", "t")["warnings"] == []


@pytest.mark.parametrize(
    "rights",
    [
        "GRANT SELECT ON t TO PUBLIC",
        "GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC; CREATE SCHEMA shut; ALTER TABLE low SET SCHEMA shut",
        "GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC; ALTER TABLE low ENABLE ROW LEVEL SECURITY",
    ],
    ids=["no grant", "closed schema", "own row security"],
)
def test_partitions_that_are_readable_only_through_the_parent(penstock, pg, guest, tmp_path, rights):
    pg.execute(PARTITIONED + rights)
    report = penstock.json("copy", guest.url, "out", "--table", "t", "-j", 3)
    assert report["method"] == "by ranges of id" and report["splits"] > 1
    assert_ids(tmp_path / "out")


@pytest.mark.parametrize(
    "setup",
    [
        TABLE,
        TABLE + "ALTER TABLE t ADD PRIMARY KEY (id);",
        TABLE + "ALTER TABLE t ADD PRIMARY KEY (s, id);",
        PARTITIONED,
    ],
    ids=["no key", "readable key", "unreadable key", "partitioned"],
)
def test_grant_on_some_columns(penstock, pg, guest, tmp_path, setup):
    pg.execute(f"{setup} GRANT SELECT (id) ON t TO PUBLIC")
    error = penstock.fails("copy", guest.url, "out", "--table", "t").stderr
    assert "permission denied" in error and "--columns" in error
    penstock.ok("copy", guest.url, "out", "--table", "t", "--columns", "id", "-j", 3)
    assert_ids(tmp_path / "out")


def test_login_that_may_not_export_snapshots(penstock, pg, tmp_path):
    pg.execute(TABLE)
    pg.admin.execute("REVOKE EXECUTE ON FUNCTION pg_export_snapshot FROM PUBLIC")
    report = penstock.json("copy", pg.url, "out", "--table", "t", "-j", 3)
    assert report["connections"] == 1 and "pg_export_snapshot" in report["warnings"][0]
    assert_ids(tmp_path / "out")


def test_connection_limit_below_the_number_of_jobs(penstock, pg, guest, tmp_path):
    pg.execute(f"{TABLE} GRANT SELECT ON t TO PUBLIC")
    pg.admin.execute(f"ALTER ROLE {guest.user} CONNECTION LIMIT 1")
    report = penstock.json("copy", guest.url, "out", "--table", "t", "-j", 4)
    assert report["splits"] > 1 and report["connections"] == 1
    assert all("too many connections" in warning for warning in report["warnings"])
    assert_ids(tmp_path / "out")


def test_restart_under_a_limit_of_one_connection(penstock, pg, guest, tmp_path):
    pg.admin.execute(f"ALTER ROLE {guest.user} CONNECTION LIMIT 1")
    query = "SELECT g id, CASE g WHEN 100000 THEN 0.5 ELSE 1 END v FROM generate_series(1, 400000) g"
    assert "starting again" in penstock.ok("copy", guest.url, "out", "--query", query).stderr
    assert_ids(tmp_path / "out", range(1, 400001))


@pytest.fixture
def quick_directory(tmp_path):
    """In memory if possible, since some disks take many seconds to delete thousands of synced directories."""
    with TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else tmp_path) as name:
        yield Path(name)


def test_thousands_of_partitions_with_few_descriptors(penstock, pg, quick_directory):
    pg.execute("CREATE TABLE t AS SELECT g id, g % 3000 p FROM generate_series(1, 300000) g")
    out = quick_directory / "out"
    done = penstock.ok("copy", pg.url, out, "--table", "t", "--partition-by", "p", wrapper=CONFINED)
    assert int(done.stdout) < 512 << 10
    assert len(data_files(out)) <= 2 * 3000
    totals = "count(*), count(DISTINCT id), count(DISTINCT p), bool_and(id % 3000 = p)"
    assert duckdb_rows(out, totals) == [(300000, 300000, 3000, True)]


def test_query_with_a_volatile_function_is_not_split(penstock, pg):
    query = "SELECT gen_random_uuid() AS id FROM generate_series(1, 5000)"
    report = penstock.json("copy", pg.url, "out", "--query", query, "--split-by", "id", "-j", 4)
    assert (report["rows"], report["splits"]) == (5000, 1)
    assert "gen_random_uuid() is volatile" in report["warnings"][0]
