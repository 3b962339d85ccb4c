"""Logging in to SQL Server: passwords, TLS, instances and redirects; and connections that fail or are cancelled."""

import fcntl
import os
import signal
import socket
import termios
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import quote

import pytest
from readers import arrow_rows
from sqlite_files import Copier
from waiting import read_until, wait_until

from tools.services.process import HOST, scratch_directory
from tools.services.tds.browser import browser
from tools.services.tds.errors import SqlError
from tools.services.tds.script import Fault, Script
from tools.services.tds.server import tds_server
from tools.services.tls import make_certificates

PASSWORD = "$ab@c:d/e#f%41*!;é"
# The resolver takes this for 127.0.0.1, but penstock takes it for a remote host, and no certificate names it.
REMOTE = "127.1"
READING = r"SELECT \[id\], \[v\] FROM"
WAKING = SqlError(40613, "Database 'shop' on server 'test' is not currently available.", 17)


@pytest.fixture(scope="module")
def certificates():
    """For localhost, 127.0.0.1 and *.db.test."""
    with scratch_directory("tls") as directory:
        yield make_certificates(directory, f"DNS:localhost,IP:{HOST},DNS:*.db.test")


@pytest.fixture(scope="module")
def strangers():
    """The same from another authority."""
    with scratch_directory("tls") as directory:
        yield make_certificates(directory)


@pytest.fixture
def serve(tds, certificates):
    """A function of a script's settings that returns another server in front of the same databases."""
    with ExitStack() as running:

        def start(encryption="none", host=HOST, **settings):
            script = Script(encryption, **({"certificates": certificates} | settings))
            return running.enter_context(tds_server(tds.engine, script, host=host))

        yield start


def url(server, parameters="", **changes):
    return replace(server.master, parameters=parameters, **changes).url


def protection(server):
    return {login.encrypted for login in server.record.logins}


@pytest.fixture
def table(mssql):
    """`mssql` with a table t whose rows fill many packets."""
    mssql.execute(
        "CREATE TABLE t(id int PRIMARY KEY, v varchar(50));"
        "INSERT INTO t SELECT value, REPLICATE('x', 50) FROM GENERATE_SERIES(1, 3000)"
    )
    return mssql


def assert_no_password(done):
    for spelling in (PASSWORD, quote(PASSWORD, safe=""), "ab@c", "%41", "%2541"):
        assert spelling not in done.stdout + done.stderr


def test_a_password_comes_from_the_url_or_the_environment_and_is_never_shown(
    penstock, tds, table, tmp_path, monkeypatch
):
    monkeypatch.setitem(tds.engine.passwords, "me", PASSWORD)
    login, bare = replace(table, user="me", password=PASSWORD), f"sqlserver://me@{HOST}:{tds.port}/{table.name}"
    assert_no_password(penstock.ok("copy", login.url, "a", "--table", "t", "--json", env={"SQLCMDPASSWORD": "wrong"}))
    assert_no_password(penstock.ok("copy", bare, "b", "--table", "t", env={"SQLCMDPASSWORD": PASSWORD}))
    assert not any(b"ab@c" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "SQLCMDPASSWORD" in penstock.fails("ls", bare).stderr
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        refused = penstock.fails("ls", replace(login, port=closed.getsockname()[1]).url)
    assert "check the host and the port" in refused.stderr
    for done in (
        refused,
        penstock.fails("ls", replace(login, password=PASSWORD + "x").url),
        penstock.fails("ls", f"{bare}?password={quote(PASSWORD, safe='')}x"),
        penstock.fails("ls", f"{bare}?pasword={quote(PASSWORD, safe='')}", code=2),
    ):
        assert_no_password(done)


def test_a_missing_password_is_asked_for_once(penstock, tds, table):
    ours, theirs = os.openpty()
    bare = f"sqlserver://sa@{HOST}:{tds.port}/{table.name}"
    copy = ("copy", bare, "out", "--table", "t", "--split-by", "id", "-j", 2, "--json")
    run = penstock.start(*copy, stdin=theirs, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    read_until([ours, run.stderr.fileno()], "Password for sa")
    os.write(ours, table.password.encode() + b"\n")
    assert penstock.report(run)["rows"] == 3000
    assert [login.password for login in tds.record.logins].count(table.password) == len(tds.record.logins) > 1
    os.close(ours)
    os.close(theirs)


def test_a_wrong_password_or_database_gives_the_servers_reason(penstock, mssql):
    assert "could not connect" in penstock.fails("ls", replace(mssql, password="wrong").url).stderr
    assert "no_such_database" in penstock.fails("ls", replace(mssql, name="no_such_database").url).stderr


def test_the_login_says_what_the_url_does(penstock, tds, mssql):
    penstock.ok(
        "ls",
        url(tds, f"databaseName={mssql.name}&applicationName=nightly&applicationIntent=ReadOnly", host="localhost"),
    )
    [login] = tds.record.logins
    assert (login.server_name, login.database, login.application, login.read_only) == (
        "localhost",
        mssql.name,
        "nightly",
        True,
    )


def test_a_remote_server_is_verified_by_default(penstock, serve, certificates, strangers):
    server, authority = serve("optional"), certificates.authority
    for untrusted in ("", "encrypt=strict", f"sslrootcert={strangers.authority}&hostNameInCertificate=localhost"):
        error = penstock.fails("ls", url(server, untrusted, host=REMOTE)).stderr
        assert "not trusted" in error and "sslrootcert=" in error
    for wrong_name in (
        penstock.fails("ls", url(server, f"sslrootcert={authority}", host=REMOTE)),
        penstock.fails("ls", url(server, host=REMOTE), env={"SSL_CERT_FILE": authority}),
    ):
        assert f"not for {REMOTE}" in wrong_name.stderr and "hostNameInCertificate=" in wrong_name.stderr
    assert server.record.logins == []

    penstock.ok("ls", url(server, "hostNameInCertificate=localhost", host=REMOTE), env={"SSL_CERT_FILE": authority})
    penstock.ok("ls", url(server, f"sslrootcert={certificates.certificate}"))
    penstock.ok("ls", url(server, "trustServerCertificate=true", host=REMOTE))
    assert protection(server) == {"everything"}


@pytest.mark.parametrize("encrypt", ["true", "strict"])
@pytest.mark.parametrize(
    ("name", "matches"),
    [("shop.db.test", True), ("db.test", False), ("a.shop.db.test", False), ("shop.db.example", False)],
)
def test_a_wildcard_certificate_stands_for_one_label(penstock, serve, certificates, encrypt, name, matches):
    server = serve("optional")
    done = penstock.run(
        "ls", url(server, f"encrypt={encrypt}&sslrootcert={certificates.authority}&hostNameInCertificate={name}")
    )
    assert (done.returncode, len(server.record.logins)) == ((0, 1) if matches else (1, 0)), done.stderr


@pytest.mark.parametrize(
    ("offered", "parameters", "expected"),
    [
        ("none", "", "nothing"),
        ("optional", "", "login"),
        ("required", "", "everything"),
        ("required", "encrypt=false", "everything"),
        ("optional", "encrypt=true&sslrootcert={}", "everything"),
        ("strict", "encrypt=strict&sslrootcert={}", "strict"),
        ("strict", "encrypt=strict&trustServerCertificate=true", "strict"),
    ],
)
def test_rows_go_both_ways_at_each_level_of_encryption(
    penstock, serve, table, certificates, offered, parameters, expected
):
    server = serve(offered)
    place = url(server, parameters.format(certificates.authority), name=table.name, host="localhost")
    penstock.ok("copy", place, place, "--table", "t", "--to-table", "again", "-j", 2)
    assert table.query("SELECT * FROM again ORDER BY id") == table.query("SELECT * FROM t ORDER BY id")
    assert protection(server) == {expected}
    assert set(server.record.tls_names) == (set() if offered == "none" else {"localhost"})


@pytest.mark.parametrize(("parameters", "advice"), [("", "encrypt=false"), ("encrypt=strict", "SQL Server 2022")])
def test_a_server_without_tls_is_told_nothing(penstock, tds, parameters, advice):
    assert advice in penstock.fails("ls", url(tds, parameters, host=REMOTE)).stderr
    assert tds.record.logins == []


def test_a_server_that_speaks_only_tds_8_gets_that_advice(penstock, serve):
    assert (
        "encrypt=strict"
        in penstock.fails("ls", url(serve("strict"), "encrypt=true&trustServerCertificate=true")).stderr
    )


@pytest.mark.parametrize("parameters", ["encrypt=true&sslrootcert={}", "encrypt=true&trustServerCertificate=true"])
def test_a_downgrade_to_clear_text_is_refused(penstock, serve, certificates, parameters):
    server = serve("downgrade")
    assert "only the login" in penstock.fails("ls", url(server, parameters.format(certificates.authority))).stderr
    assert server.record.batches == []


def test_a_named_instance_is_asked_of_the_browser(penstock, serve, table):
    # The browser's port is fixed, so each process takes a loopback address of its own.
    host = socket.inet_ntoa((127 << 24 | 1 << 23 | os.getpid()).to_bytes(4))
    server, login = serve(host=host), f"sqlserver://sa:{table.password}@{host}"
    with browser(host, {"SALES": server.port}):
        for place in (f"\\sales/{table.name}", f"%5CSALES/{table.name}", f"/{table.name}?instanceName=Sales"):
            assert "t" in penstock.ok("ls", login + place).stdout
    # A port makes the browser needless.
    penstock.ok("ls", f"{login}\\sales:{server.port}/{table.name}")


@pytest.mark.parametrize("encrypt", ["true", "strict"])
def test_a_redirect_is_followed(penstock, serve, table, certificates, encrypt):
    node = serve("optional")
    gateway = serve("optional", redirect=(HOST, node.port))
    place = url(gateway, f"encrypt={encrypt}&sslrootcert={certificates.authority}", name=table.name)
    assert penstock.json("copy", place, "out", "--table", "t")["rows"] == 3000
    assert gateway.record.batches == []
    assert protection(node) == {"strict" if encrypt == "strict" else "everything"}


@pytest.mark.parametrize("encrypt", ["true", "strict"])
def test_a_redirect_loses_no_protection(penstock, serve, certificates, strangers, encrypt):
    for node in (serve("none"), serve("optional", certificates=strangers), downgrader := serve("downgrade")):
        gateway = serve("optional", redirect=(HOST, node.port))
        penstock.fails("ls", url(gateway, f"encrypt={encrypt}&sslrootcert={certificates.authority}"))
        assert gateway.record.logins and node.record.batches == []
        assert node is downgrader or node.record.logins == []


def test_endless_redirects_are_an_error(penstock, tds):
    tds.script.redirect = (HOST, tds.port)
    assert "could not connect" in penstock.fails("ls", url(tds)).stderr
    assert len(tds.record.logins) < 10


def test_a_transient_refusal_is_tried_again(penstock, tds):
    tds.script.login_errors = [WAKING]
    penstock.ok("ls", url(tds))
    assert len(tds.record.logins) == 2


@pytest.mark.parametrize(
    ("error", "parameters", "advice"),
    [
        (SqlError(18456, "Login failed for user 'sa'.", 14), "", "check the user name"),
        (SqlError(40615, "Client with this IP address is not allowed to access the server.", 14), "", "firewall"),
        (WAKING, "loginTimeout=1", "loginTimeout="),
    ],
)
def test_a_lasting_refusal_is_not(penstock, tds, error, parameters, advice):
    tds.script.login_errors = [error]
    message = penstock.fails("ls", url(tds, parameters)).stderr
    assert error.message in message and advice in message
    assert len(tds.record.logins) == 1


def test_a_silent_server_times_out_or_is_interrupted(penstock):
    with socket.create_server((HOST, 0)) as listener:
        place = f"sqlserver://me:secret@{HOST}:{listener.getsockname()[1]}/db"
        run = penstock.start("copy", f"{place}?loginTimeout=0", "out", "--table", "t")
        with listener.accept()[0]:
            run.send_signal(signal.SIGINT)
            assert penstock.finish(run).returncode != 0
        assert "did not answer" in penstock.fails("ls", f"{place}?loginTimeout=1").stderr


@pytest.mark.parametrize("rows", [0, 1, 2999])
@pytest.mark.parametrize(
    ("effect", "reason"),
    [
        ("drop", "connection"),
        (SqlError(601, "Could not continue scan with NOLOCK due to data movement.", 12), "data movement"),
        (SqlError(824, "SQL Server detected a logical consistency-based I/O error.", 24), "I/O error"),
    ],
    ids=["drop", "error", "fatal"],
)
def test_a_result_that_breaks_off_is_never_published(penstock, tds, table, tmp_path, effect, reason, rows):
    tds.script.faults = [Fault(READING, effect, when=rows, times=100)]
    assert reason in penstock.fails("copy", table.url, "out", "--table", "t", "-j", 1).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_connection_cut_at_any_byte_gives_all_rows_or_none(penstock, tds, mssql, proxy, tmp_path):
    mssql.execute("CREATE TABLE t(id int, v nvarchar(max)); INSERT INTO t VALUES (1, REPLICATE(N'x', 900)), (2, NULL)")
    cutter, place = proxy(mssql)
    for cutter.cut_after in range(1, 100_000, 397):
        cutter.reset = cutter.cut_after % 2 == 0
        if (status := penstock.run("copy", place, "out", "--table", "t", "-j", 1).returncode) == 0:
            break
        assert status == 1 and list(tmp_path.iterdir()) == []
    assert cutter.cut_after > 2000
    assert arrow_rows(tmp_path / "out") == [(1, "x" * 900), (2, None)]


def test_an_error_that_a_query_meets_late_stops_the_copy(penstock, mssql, tmp_path):
    mssql.execute("CREATE TABLE t(id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    error = penstock.fails("copy", mssql.url, "out", "--query", "SELECT 6 / (3 - id) AS share FROM t").stderr
    assert "by zero" in error
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("effect", ["drop", WAKING], ids=["drop", "error"])
def test_a_load_that_breaks_off_changes_nothing(penstock, tds, table, effect):
    table.execute("CREATE TABLE old(id int, v varchar(50)); INSERT INTO old VALUES (0, 'kept')")
    tds.script.faults = [Fault("insert bulk", effect, when=2000, times=100)]
    penstock.fails("copy", table.url, table.url, "--table", "t", "--to-table", "old", "--mode", "replace")
    assert tds.script.faults[0].struck.is_set()
    assert table.query("SELECT * FROM old") == [(0, "kept")]


@pytest.mark.parametrize(
    "fault",
    [(READING, "before"), (READING, 2000), ("insert bulk", "before"), ("DELETE", "after"), ("sp_getapplock", "before")],
    ids=str,
)
def test_an_interrupt_ends_any_wait_and_the_servers_work(penstock, tds, table, fault):
    table.execute("CREATE TABLE old(id int, v varchar(50)); INSERT INTO old VALUES (0, 'kept')")
    tds.script.faults = [hang := Fault(fault[0], "hang", when=fault[1])]
    run = penstock.start(
        "copy", table.url, table.url, "--table", "t", "--to-table", "old", "--mode", "replace", "-j", 1
    )
    wait_until(hang.struck.is_set, run)
    run.send_signal(signal.SIGINT)
    assert penstock.finish(run).returncode != 0
    # This would wait for any session that the run had left.
    assert table.query("SELECT * FROM old WITH (TABLOCKX)") == [(0, "kept")]


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_lost_commit_is_not_guessed_at_and_a_run_id_settles_it(penstock, tds, mssql, when):
    mssql.execute("CREATE TABLE t(v int)")
    tds.script.faults = [Fault(r"^COMMIT", "drop", when=when)]
    command = Copier(penstock).command("v integer", [(1,)], "--mode", "append", "--run-id", "monday", to=mssql.url)
    error = penstock.fails(*command).stderr
    assert "commit" in error and "--run-id" in error
    assert penstock.json(*command)["skipped"] == (when == "after")
    assert mssql.query("SELECT * FROM t") == [(1,)]


@pytest.mark.parametrize(
    ("place", "advice"),
    [
        (f"{HOST}:1/db?encript=true", "did you mean encrypt?"),
        (f"{HOST}:1/db?encrypt=maybe", "strict"),
        (f"{HOST}:1/db?sslrootcert=ca.pem&trustServerCertificate=true", "take out"),
        (f"{HOST}:1/db?authentication=ActiveDirectoryPassword", "odbc:"),
        (f"{HOST},1/db", "host:1433"),
        (f"{HOST}:65537/db", "between 1 and 65535"),
    ],
)
def test_a_wrong_url_is_a_usage_error(penstock, place, advice):
    assert advice in penstock.fails("ls", f"sqlserver://me:secret@{place}", code=2).stderr
