"""Logging in to MySQL: passwords, TLS, and what a server or a file on this machine cannot make penstock do."""

import fcntl
import os
import socket
import termios
from dataclasses import replace
from urllib.parse import quote

import pytest
from readers import arrow_rows
from waiting import read_until

from tools.services.mysql_mock import LOCAL_FILES, OK, scripted_mysql
from tools.services.process import HOST

PASSWORD = "$ab@c:d/e#f%41*!"
# The resolver takes this for 127.0.0.1, but penstock takes it for a remote host, and no certificate names it.
REMOTE = "127.1"


def assert_no_password(done):
    for spelling in (PASSWORD, quote(PASSWORD, safe=""), "ab@c", "%41", "%2541"):
        assert spelling not in done.stdout + done.stderr


def test_a_password_comes_from_the_url_or_the_environment_and_is_never_shown(penstock, my, tmp_path):
    my.execute("CREATE TABLE t(k INT)")
    login = my.login("SELECT", password=PASSWORD)
    bare = replace(login, password="")
    assert_no_password(penstock.ok("copy", login.url, "a", "--table", "t", "--json", env={"MYSQL_PWD": "wrong"}))
    assert_no_password(penstock.ok("copy", bare.url, "b", "--table", "t", env={"MYSQL_PWD": PASSWORD}))
    assert not any(b"ab@c" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "MYSQL_PWD" in penstock.fails("ls", bare.url).stderr
    assert_no_password(penstock.fails("ls", replace(login, password=PASSWORD + "x").url))
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        refused = penstock.fails("ls", replace(login, port=closed.getsockname()[1]).url)
    assert "check the host and the port" in refused.stderr
    assert_no_password(refused)


def test_a_missing_password_is_asked_for_once(penstock, my):
    my.execute("CREATE TABLE t(k INT); INSERT INTO t VALUES (1), (2), (3)")
    ours, theirs = os.openpty()
    copy = ("copy", replace(my, password="").url, "out", "--table", "t", "--split-by", "k", "-j", 2, "--json")
    run = penstock.start(*copy, stdin=theirs, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    read_until([ours, run.stderr.fileno()], f"Password for {my.user}")
    os.write(ours, my.password.encode() + b"\n")
    report = penstock.report(run)
    assert report["splits"] > 1 and report["warnings"] == []
    os.close(ours)
    os.close(theirs)


def test_a_unix_socket(penstock, my):
    penstock.ok("ls", f"mysql://{my.user}:{my.password}@/{my.name}?socket={my.server.socket}")


def test_a_remote_server_is_verified_by_default(penstock, my):
    remote, authority = replace(my, host=REMOTE).url, my.server.ca_file
    untrusted = penstock.fails("ls", remote, env={"MARIADB_TLS_DISABLE_PEER_VERIFICATION": 1}).stderr
    assert "not trusted" in untrusted and "ssl-ca=CA.pem" in untrusted
    for wrong_name in (
        penstock.fails("ls", f"{remote}?ssl-ca={authority}"),
        penstock.fails("ls", remote, env={"SSL_CERT_FILE": authority}),
    ):
        assert "another host" in wrong_name.stderr and "ssl-mode=VERIFY_CA" in wrong_name.stderr
    penstock.ok("ls", f"{remote}?ssl-mode=VERIFY_CA&ssl-ca={authority}")
    penstock.ok("ls", f"{remote}?ssl-mode=DISABLED")
    penstock.ok("ls", f"{my.url}?ssl-mode=VERIFY_IDENTITY", env={"SSL_CERT_FILE": authority})
    for mode in ("VERIFY_CA", "VERIFY_IDENTITY"):
        assert "not trusted" in penstock.fails("ls", f"{my.url}?ssl-mode={mode}").stderr


def test_an_explicit_mode_decides_whether_tls_is_used(penstock, my, tmp_path):
    url = my.login("SELECT", options="REQUIRE SSL").url
    assert "ssl-mode=REQUIRED" in penstock.fails("ls", url).stderr
    penstock.fails("ls", f"{url}?ssl-mode=DISABLED")
    penstock.ok("ls", f"{url}?sslMode=preferred")
    penstock.ok("ls", f"{url}?ssl-ca={my.server.ca_file}")
    penstock.ok("copy", f"{url}?ssl-mode=REQUIRED", "out", "--query", "SELECT SLEEP(0.1) AS slept")
    assert arrow_rows(tmp_path / "out") == [(0,)]


def test_a_local_server_that_insists_on_tls_gets_it(penstock, my):
    with my.server.setting("require_secure_transport", 1):
        done = penstock.run("ls", my.url)
    if my.server.flavour == "mariadb" and done.returncode != 0:
        assert "ssl-mode=REQUIRED" in done.stderr  # Some versions say only that access is denied.
    else:
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("place", [REMOTE + ":{}/db", HOST + ":{}/db?ssl-mode=REQUIRED"])
def test_a_server_without_tls_is_told_nothing(penstock, place):
    with scripted_mysql(OK) as server:
        failure = penstock.fails("ls", "mysql://me:secret@" + place.format(server.port))
    assert "ssl-mode=DISABLED" in failure.stderr
    assert server.heard == []


def test_an_unverified_server_is_not_given_the_bare_password(penstock):
    with scripted_mysql(b"\xfemysql_clear_password\0", OK) as server:
        failure = penstock.fails("ls", f"mysql://me:secret@{REMOTE}:{server.port}/db?ssl-mode=PREFERRED")
    assert "VERIFY_IDENTITY" in failure.stderr
    assert server.heard and b"secret" not in b"".join(server.heard)


def test_a_server_that_asks_for_a_file_gets_none(penstock, tmp_path):
    private = tmp_path / "private"
    private.write_text("not for the server")
    with scripted_mysql(OK, b"\xfb" + bytes(private), OK) as server:
        penstock.fails("ls", f"mysql://me:secret@{HOST}:{server.port}/db")
    login, _, answer, *_ = server.heard
    assert not login[0] & LOCAL_FILES
    assert answer == b""


def test_option_files_and_variables_do_not_redirect(penstock, my, tmp_path):
    nowhere = tmp_path / "no-socket"
    for path in (penstock.home / ".my.cnf", penstock.home / "my.cnf"):
        path.write_text(f"[client]\nsocket={nowhere}\nprotocol=socket\ninit-command=no such statement\n")
    env = {"MYSQL_HOME": penstock.home, "MARIADB_HOME": penstock.home, "MYSQL_UNIX_PORT": nowhere}
    penstock.ok("ls", replace(my, host="localhost").url, env=env)


@pytest.mark.parametrize(
    ("place", "advice"),
    [
        (f"{HOST}:1/db?sslmod=REQUIRED", "did you mean ssl-mode?"),
        (f"{HOST}:1/db?ssl-mode=yes", "VERIFY_IDENTITY"),
        (f"{HOST}:1,{HOST}:2/db", "one host"),
        (f"host={HOST};port=1/db", "one host"),
        (f"{HOST}:65537/db", "between 1 and 65535"),
    ],
)
def test_a_wrong_url_is_a_usage_error(penstock, place, advice):
    assert advice in penstock.fails("ls", f"mysql://me@{place}", code=2).stderr
