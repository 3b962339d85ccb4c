"""A read that is interrupted, cancelled or cut off is never taken for the end of the data, and leaves nothing."""

import signal
import socket

import pytest
from readers import snapshot

from tools.services.postgres import Gate
from tools.services.process import HOST

TABLE = "CREATE TABLE t AS SELECT g id, repeat(md5(g::text), 10) s FROM generate_series(1, 30000) g"
OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'penstock'"
# Sends some megabytes, then waits at the gate.
STALLING = f"SELECT g, repeat('x', 1000) FROM generate_series(1, 9000) g WHERE g < 8000 OR {Gate.CONDITION}"


@pytest.fixture(params=["plain", "tls", "gssapi"])
def source(request):
    """A database, and the variables that choose how its connections are encrypted."""
    if request.param == "plain":
        return request.getfixturevalue("pg"), {}
    if request.param == "tls":
        return request.getfixturevalue("tls_pg"), {"PGSSLMODE": "require"}
    return request.getfixturevalue("gss_pg"), request.getfixturevalue("realm").client_environment | {
        "PGGSSENCMODE": "require"
    }


def test_interrupt_cancels_the_query(penstock, source, gate, tmp_path):
    pg, env = source
    gate(pg)
    run = penstock.start("copy", pg.url, "out", "--query", STALLING, env=env)
    pg.wait_for_blocked(1)
    run.send_signal(signal.SIGINT)
    done = penstock.finish(run)
    assert done.returncode == -signal.SIGINT and "nothing was changed" in done.stderr
    # A backend that waits for a lock does not notice that its client has gone.
    pg.wait_for(f"SELECT count(*) {OURS}", 0)
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_cancels_every_connection_and_keeps_the_old_table(penstock, pg, gate, tmp_path, number):
    pg.execute(TABLE)
    penstock.ok("copy", pg.url, "out", "--table", "t", "--limit", 5)
    before = snapshot(tmp_path)
    gate(pg)
    run = penstock.start("copy", pg.url, "out", "--table", "t", "--where", Gate.CONDITION, "-j", 3, "--mode", "replace")
    pg.wait_for_blocked(3)
    run.send_signal(number)
    assert penstock.finish(run).returncode == -number
    pg.wait_for(f"SELECT count(*) {OURS}", 0)
    assert snapshot(tmp_path) == before


def test_interrupt_while_the_table_is_locked(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE t(id int)")
    with pg.connect(autocommit=False) as owner:
        owner.execute("LOCK t")
        run = penstock.start("copy", pg.url, "out", "--table", "t")
        pg.wait_for_blocked(1)
        run.send_signal(signal.SIGINT)
        assert penstock.finish(run).returncode == -signal.SIGINT
        pg.wait_for(f"SELECT count(*) {OURS}", 0)
    assert snapshot(tmp_path) == {}


def test_interrupt_while_the_server_says_nothing(penstock, tmp_path):
    with socket.create_server((HOST, 0)) as mute:
        mute.settimeout(60)
        url = f"postgres://me@{HOST}:{mute.getsockname()[1]}/db?connect_timeout=600"
        run = penstock.start("copy", url, "out", "--table", "t")
        with mute.accept()[0]:
            run.send_signal(signal.SIGINT)
            assert penstock.finish(run).returncode == -signal.SIGINT
    assert snapshot(tmp_path) == {}


def test_terminated_backend(penstock, source, gate, tmp_path):
    pg, env = source
    gate(pg)
    run = penstock.start("copy", pg.url, "out", "--query", STALLING, env=env)
    pg.wait_for_blocked(1)
    pg.execute(f"SELECT pg_terminate_backend(pid) {OURS}")
    done = penstock.finish(run)
    assert done.returncode == 1 and "administrator command" in done.stderr
    assert snapshot(tmp_path) == {}


def test_one_failed_connection_stops_the_others(penstock, pg, gate, tmp_path):
    pg.execute(TABLE)
    gate(pg)
    run = penstock.start("copy", pg.url, "out", "--table", "t", "--where", Gate.CONDITION, "-j", 3)
    pg.wait_for_blocked(3)
    pg.execute(f"SELECT pg_terminate_backend((SELECT pid {OURS} ORDER BY backend_start DESC LIMIT 1))")
    done = penstock.finish(run)
    assert done.returncode == 1 and "public.t" in done.stderr and "administrator command" in done.stderr
    pg.wait_for(f"SELECT count(*) {OURS}", 0)
    assert snapshot(tmp_path) == {}


def test_cancel_by_an_administrator(penstock, pg, gate, tmp_path):
    gate(pg)
    run = penstock.start("copy", pg.url, "out", "--query", STALLING)
    pg.wait_for_blocked(1)
    pg.execute(f"SELECT pg_cancel_backend(pid) {OURS}")
    done = penstock.finish(run)
    assert done.returncode == 1 and "user request" in done.stderr
    assert snapshot(tmp_path) == {}


def test_statement_timeout_and_the_way_out_that_the_hint_gives(penstock, pg, gate, tmp_path):
    closed = gate(pg)
    pg.execute("ALTER ROLE CURRENT_USER SET statement_timeout = 300")
    error = penstock.fails("copy", pg.url, "out", "--query", STALLING).stderr
    assert "statement timeout" in error and "PGOPTIONS='-c statement_timeout=0'" in error
    assert snapshot(tmp_path) == {}
    closed.open()
    query = "SELECT pg_sleep(0.4)::text"
    assert (
        penstock.json("copy", pg.url, "out", "--query", query, env={"PGOPTIONS": "-c statement_timeout=0"})["rows"] == 1
    )


def test_server_error_after_many_rows(penstock, source, tmp_path):
    pg, env = source
    query = "SELECT 1 / (200000 - g) FROM generate_series(1, 200000) g"
    assert "division by zero" in penstock.fails("copy", pg.url, "out.parquet", "--query", query, env=env).stderr
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("reset", [False, True], ids=["closed", "reset"])
@pytest.mark.parametrize("jobs", [1, 3])
def test_connection_cut_midway(penstock, source, proxy, tmp_path, jobs, reset):
    pg, env = source
    pg.execute(TABLE)
    way, url = proxy(pg)
    way.cut_after, way.reset = 1_000_003, reset
    error = penstock.fails("copy", url, "out", "--table", "t", "-j", jobs, env=env).stderr
    assert "public.t" in error and "connection to PostgreSQL was lost" in error
    assert snapshot(tmp_path) == {}


def test_cut_at_any_point_gives_all_rows_or_none(penstock, pg, proxy, tmp_path):
    pg.execute("CREATE TABLE t AS SELECT generate_series(1, 100) id")
    way, url = proxy(pg)
    way.cut_after = 1
    while (done := penstock.run("copy", url, "out", "--table", "t", "--quiet", "--json")).returncode != 0:
        assert done.returncode == 1 and "connection" in done.stderr
        assert snapshot(tmp_path) == {}
        assert way.cut_after < 50_000
        way.cut_after += 211
    assert '"rows":100,' in done.stdout
