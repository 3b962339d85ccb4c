"""libpq's conventions, TLS, and passwords that stay secret."""

import os
import pty
import signal
import socket
import termios
from dataclasses import replace
from pathlib import Path
from select import select
from urllib.parse import quote

import pytest
from psycopg import sql
from readers import assert_rows, snapshot

from tools.services.postgres import Gate
from tools.services.process import HOST

PASSWORD = "$ab@c:d/e#f%41*!"
PIECES = ["$ab", "c:d", "e#f", "%41", "%24ab", "c%3Ad", "e%23f"]
WHO = ["--query", "SELECT current_user::text, current_database()::text db"]
ENCRYPTED = ["--query", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"]


@pytest.fixture
def login(pg):
    """`pg`, with a password full of punctuation."""
    pg.execute(sql.SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(PASSWORD))
    return replace(pg, password=PASSWORD)


@pytest.fixture
def closed_port():
    """A port that nothing listens on, and that nothing else can take."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


def bare_url(database):
    return f"postgres://{database.user}@{HOST}:{database.port}/{database.name}"


def remote_url(database, parameters=""):
    """The server under a name that is not this machine's, which is never looked up."""
    return f"{replace(database, host='some-name.invalid').url}?hostaddr={HOST}&{parameters}"


def write_private(path, text):
    path.write_text(text)
    path.chmod(0o600)


def give_password(way, database, home):
    """Returns the URL and the variables that log in to `database` in that way."""
    if way == "url":
        return database.url, {}
    if way == "parameter":
        return f"{bare_url(database)}?password={quote(PASSWORD, safe='')}", {}
    if way == "variables":
        place = {"PGHOST": HOST, "PGPORT": database.port, "PGUSER": database.user, "PGDATABASE": database.name}
        return "postgresql://", place | {"PGPASSWORD": PASSWORD}
    if way == "pgpass":
        write_private(home / ".pgpass", f"{HOST}:{database.port}:*:{database.user}:{PASSWORD.replace(':', r'\:')}\n")
        return bare_url(database), {}
    place = f"host={HOST}\nport={database.port}\nuser={database.user}\ndbname={database.name}"
    write_private(home / ".pg_service.conf", f"[shop]\n{place}\npassword={PASSWORD}\n")
    return ("postgres://?service=shop", {}) if way == "service" else ("postgres://", {"PGSERVICE": "shop"})


WAYS = ["url", "parameter", "variables", "pgpass", "service", "service variable"]


def assert_secret(text):
    assert [piece for piece in PIECES if piece in text] == []


@pytest.mark.parametrize("way", WAYS)
def test_every_connection_logs_in_and_the_password_stays_secret(penstock, login, gate, tmp_path, way):
    login.execute("CREATE TABLE t WITH (fillfactor = 10) AS SELECT 1 v FROM generate_series(1, 30000)")
    url, env = give_password(way, login, penstock.home)
    closed = gate(login)
    run = penstock.start("copy", url, "out", "--table", "t", "--where", Gate.CONDITION, "-j", 2, "--json", env=env)
    login.wait_for_blocked(2)
    assert_secret(Path(f"/proc/{run.pid}/cmdline").read_text())
    closed.open()
    done = penstock.finish(run)
    assert done.returncode == 0
    planned = penstock.ok("copy", url, "other", *WHO, "--dry-run", env=env)
    state = "".join(file.read_text() for file in (tmp_path / "out/_penstock").rglob("*") if file.is_file())
    assert_secret(done.stdout + done.stderr + planned.stdout + planned.stderr + state)


@pytest.mark.parametrize("way", WAYS)
def test_unreachable_server(penstock, pg_server, closed_port, tmp_path, way):
    url, env = give_password(way, replace(pg_server.admin, password=PASSWORD, port=closed_port), penstock.home)
    done = penstock.fails("copy", url, "out", *WHO, env=env)
    assert str(closed_port) in done.stderr and "check the host and the port" in done.stderr
    assert_secret(done.stdout + done.stderr)
    assert snapshot(tmp_path) == {}


def test_password_that_was_not_encoded_is_not_echoed(penstock, closed_port):
    url = f"postgres://me:{PASSWORD}@{HOST}:{closed_port}/db"
    done = penstock.fails("copy", url, "out", *WHO, code=2)
    assert "%40" in done.stderr
    assert_secret(done.stderr)


def test_wrong_password(penstock, pg, tmp_path):
    error = penstock.fails("copy", replace(pg, password=PASSWORD).url, "out", *WHO).stderr
    assert "password authentication failed" in error and pg.user in error
    assert_secret(error)
    assert snapshot(tmp_path) == {}


def test_missing_password_without_a_terminal(penstock, pg):
    assert "PGPASSWORD" in penstock.fails("copy", bare_url(pg), "out", *WHO).stderr


def test_missing_database(penstock, pg):
    error = penstock.fails("copy", replace(pg, name="nowhere").url, "out", *WHO).stderr
    assert "nowhere" in error and "penstock ls" in error


def test_missing_service(penstock, closed_port):
    error = penstock.fails("ls", f"postgres://{HOST}:{closed_port}?service=absent").stderr
    assert 'service "absent" not found' in error and "check the host" not in error


def test_mistyped_parameter(penstock, pg):
    assert "did you mean sslmode?" in penstock.fails("ls", f"{pg.url}?sslmod=disable", code=2).stderr


def test_url_wins_over_variables(penstock, pg, closed_port, tmp_path):
    env = {"PGPORT": closed_port, "PGUSER": "other", "PGDATABASE": "other", "PGPASSWORD": "other"}
    penstock.ok("copy", pg.url, "out", *WHO, env=env)
    assert_rows(tmp_path / "out", [(pg.user, pg.name)])


def test_unix_socket_from_variables(penstock, pg, tmp_path):
    env = {"PGHOST": pg.server.socket_directory, "PGPORT": pg.port, "PGUSER": pg.user, "PGPASSWORD": pg.password}
    query = "SELECT inet_client_addr(), current_setting('application_name')"
    penstock.ok("copy", f"postgres:///{pg.name}", "out", "--query", query, env=env)
    assert_rows(tmp_path / "out", [(None, "penstock")])


def test_second_host_answers(penstock, pg, closed_port, tmp_path):
    penstock.ok("copy", pg.url.replace("@", f"@{HOST}:{closed_port},"), "out", *WHO)
    assert_rows(tmp_path / "out", [(pg.user, pg.name)])


def test_remote_server_without_tls_is_refused_unless_the_user_allows_it(penstock, pg):
    assert "sslmode=disable" in penstock.fails("ls", remote_url(pg)).stderr
    penstock.ok("ls", remote_url(pg, "sslmode=disable"))
    penstock.ok("ls", remote_url(pg), env={"PGSSLMODE": "prefer"})
    write_private(penstock.home / ".pg_service.conf", "[lan]\nsslmode=prefer\n")
    penstock.ok("ls", remote_url(pg, "service=lan"))


def test_remote_host_in_a_service_file_is_verified_too(penstock, pg):
    place = f"host=some-name.invalid\nhostaddr={HOST}\nport={pg.port}\nuser={pg.user}\npassword={pg.password}"
    write_private(penstock.home / ".pg_service.conf", f"[far]\n{place}\n")
    assert "sslmode=disable" in penstock.fails("ls", "postgres://?service=far").stderr


def test_remote_certificate_is_verified_by_default(penstock, tls_pg):
    assert "sslrootcert=" in penstock.fails("ls", remote_url(tls_pg)).stderr
    trusted = f"sslrootcert={tls_pg.server.ca_file}"
    error = penstock.fails("ls", remote_url(tls_pg, trusted)).stderr
    assert "does not match host name" in error and "sslmode=verify-ca" in error
    penstock.ok("ls", remote_url(tls_pg, f"{trusted}&sslmode=verify-ca"))
    penstock.ok("ls", remote_url(tls_pg, "sslmode=require"))


@pytest.mark.parametrize("trust", ["PGSSLROOTCERT", "SSL_CERT_FILE", "root.crt"])
def test_verify_full_finds_its_roots(penstock, tls_pg, tmp_path, trust):
    url = f"{tls_pg.url}?sslmode=verify-full"
    assert "certificate verify failed" in penstock.fails("ls", url).stderr
    if trust == "root.crt":
        (penstock.home / ".postgresql").mkdir()
        (penstock.home / ".postgresql/root.crt").symlink_to(tls_pg.server.ca_file)
    penstock.ok("copy", url, "out", *ENCRYPTED, env={} if trust == "root.crt" else {trust: tls_pg.server.ca_file})
    assert_rows(tmp_path / "out", [(True,)])


@pytest.mark.parametrize(("parameters", "encrypted"), [("sslmode=disable", False), ("sslmode=require", True)])
def test_explicit_sslmode_is_obeyed(penstock, tls_pg, tmp_path, parameters, encrypted):
    penstock.ok("copy", f"{tls_pg.url}?{parameters}", "out", *ENCRYPTED, env={"PGSSLMODE": "verify-full"})
    assert_rows(tmp_path / "out", [(encrypted,)])


def test_required_tls_never_falls_back(penstock, pg):
    assert "does not support SSL" in penstock.fails("ls", f"{pg.url}?sslmode=require").stderr


class Terminal:
    def __init__(self):
        self.keyboard, self.device = pty.openpty()
        self.shown = b""

    def read_until(self, text):
        while text not in self.shown:
            assert select([self.keyboard], [], [], 60)[0], f"the terminal shows only {self.shown}"
            self.shown += os.read(self.keyboard, 4096)

    def echoes(self):
        return bool(termios.tcgetattr(self.device)[3] & termios.ECHO)


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    os.close(made.keyboard)
    os.close(made.device)


def test_password_is_asked_for_once_and_not_shown(penstock, login, terminal):
    login.execute("""CREATE TABLE t WITH (fillfactor = 10) AS
                     SELECT CASE g WHEN 40000 THEN 0.5 ELSE 1 END v FROM generate_series(1, 40000) g""")
    read = ["--table", "t", "-j", 2, "--json"]
    run = penstock.start("copy", bare_url(login), "out", *read, stdin=terminal.device, stderr=terminal.device)
    terminal.read_until(f"Password for {login.user}: ".encode())
    os.write(terminal.keyboard, f"{PASSWORD}\n".encode())
    terminal.read_until(b"Copied")
    report = penstock.report(run)
    assert (report["rows"], report["warnings"]) == (40000, [])
    assert terminal.shown.count(b"Password") == 1 and terminal.echoes()
    assert_secret(terminal.shown.decode())


def test_interrupt_at_the_prompt_restores_the_terminal(penstock, pg, terminal, tmp_path):
    run = penstock.start("copy", bare_url(pg), "out", *WHO, stdin=terminal.device, stderr=terminal.device)
    terminal.read_until(b"Password")
    run.send_signal(signal.SIGINT)
    assert penstock.finish(run, timeout=30).returncode == -signal.SIGINT
    assert terminal.echoes()
    assert snapshot(tmp_path) == {}
