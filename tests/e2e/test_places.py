"""JDBC URLs and saved connections, against real servers; and that no spelling of a place shows its password."""

import json
import os
import random
import secrets
import socket
from dataclasses import replace
from datetime import date
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from readers import assert_rows, snapshot
from sqlite_files import make_database, select

from tools.services.process import HOST

PASSWORD = "$ab@c:d/e#f%41*! +;}{x=y&z"
PIECES = ["$ab", ":d/e", "e#f", "%41", "%24ab", "c%3Ad", "x=y", "x%3Dy"]
# The resolver takes this for 127.0.0.1, but penstock takes it for a remote host, and no certificate names it.
REMOTE = "127.1"


def jdbc(database, properties="", driver="postgresql"):
    password = database.password if driver == "mariadb" else quote_plus(database.password)
    login = f"user={database.user}&password={password}"
    return f"jdbc:{driver}://{database.host}:{database.port}/{database.name}?{properties}&{login}"


def braced(value):
    return "{" + value.replace("}", "}}") + "}"


def assert_secret(text):
    assert [piece for piece in PIECES if piece in text] == []


@pytest.fixture
def ask(penstock, tmp_path):
    """The one row of a query, by way of a copy into SQLite."""

    def run(place, query, *options, **keywords):
        penstock.ok("copy", place, "sqlite:answer.db", "--query", query, "--to-table", "t", *options, **keywords)
        [row] = select(str(tmp_path / "answer.db"), "SELECT * FROM t")
        (tmp_path / "answer.db").unlink()
        return row

    return run


@pytest.fixture
def configure(penstock):
    """Writes the configuration file where it is looked for by default."""

    def write(text):
        path = penstock.home / ".config/penstock/config.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def login(pg):
    """A second login to `pg`, with a password that every syntax could trip over."""
    made = replace(pg, user=f"awkward_{secrets.token_hex(4)}", password=PASSWORD)
    pg.admin.execute(f"CREATE ROLE {made.user} LOGIN PASSWORD '{PASSWORD}' IN ROLE {pg.user}")
    return made


@pytest.fixture
def closed_port():
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        yield closed.getsockname()[1]


def test_jdbc_urls_are_sources_and_destinations(penstock, pg, my, tmp_path):
    rows = [(1, "a"), (2, None)]
    make_database(tmp_path / "in.db", "CREATE TABLE t(k integer, v text)", rows)
    places = [
        "jdbc:sqlite:in.db",
        jdbc(pg, "stringtype=unspecified&reWriteBatchedInserts=true"),
        jdbc(my, "useUnicode=true&characterEncoding=UTF-8&serverTimezone=UTC&tinyInt1isBit=false", my.server.flavour),
        f"JDBC:SQLITE:file:{tmp_path}/o%75t.db?busy_timeout=100",
    ]
    for source, destination in pairwise(places):
        penstock.ok("copy", source, destination, "--table", "t")
    assert sorted(select(str(tmp_path / "out.db"), "SELECT * FROM t")) == rows


def test_both_sql_server_forms(penstock, configure, copy, mssql, out):
    address, extra = f"{mssql.host}:{mssql.port}", mssql.parameters.replace("&", ";")
    microsoft = f"jdbc:sqlserver://{address};DatabaseName={mssql.name};selectMethod=cursor;{extra};"
    copy.ok("v integer", [(1,)], to=f"{microsoft}userName={mssql.user};password={braced(mssql.password)};")
    saved = {"url": f"jdbc:jtds:sqlserver://{address}/{mssql.name}", "user": mssql.user, "password_env": "SECRET"}
    if extra:
        saved["url"] = microsoft  # A real server's TLS settings are in Microsoft's words.
    configure(json.dumps({"connections": {"erp": saved}}))
    penstock.ok("copy", "@erp", out, "--table", "t", env={"SECRET": mssql.password})
    assert_rows(out, [(1,)])


def test_current_schema_chooses_where_tables_are_read_and_made(penstock, pg, out):
    pg.execute('CREATE SCHEMA "a \\b"; CREATE TABLE t AS SELECT 1 v; CREATE TABLE "a \\b".t AS SELECT 2 v')
    url = jdbc(pg, "currentSchema=" + quote('"a \\b"'))
    penstock.ok("copy", url, out, "--table", "t")
    assert_rows(out, [(2,)])
    penstock.ok("copy", out, url)
    assert pg.query('SELECT v FROM "a \\b".out') == [(2,)]


def test_a_read_only_url_is_not_written_to(penstock, pg, ask):
    url = jdbc(pg, "readOnly=true&ApplicationName=night+job")
    assert ask(url, "SELECT current_setting('application_name')") == ("night job",)
    assert "read-only" in penstock.fails("copy", pg.url, url, "--query", "SELECT 1 v", "--to-table", "t").stderr


def test_postgres_tls_properties_mean_what_they_do_to_the_java_driver(penstock, tls_pg, ask):
    def encrypted(database, properties):
        return ask(jdbc(database, properties), "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") == (1,)

    remote = replace(tls_pg, host=REMOTE)
    for database, properties in ((tls_pg, "ssl=true"), (tls_pg, "ssl"), (remote, "")):
        assert "certificate" in penstock.fails("ls", jdbc(database, properties)).stderr
    assert encrypted(tls_pg, f"ssl=true&sslrootcert={tls_pg.server.ca_file}")
    assert encrypted(remote, "ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory")
    assert encrypted(remote, "ssl=true&sslmode=require")
    assert not encrypted(remote, "ssl=true&sslmode=disable")


def test_mysql_tls_properties_mean_what_they_do_to_the_java_drivers(penstock, my_server, ask):
    def encrypted(database, properties, driver="mysql"):
        status = "performance" if my_server.flavour == "mysql" else "information"
        query = f"SELECT variable_value FROM {status}_schema.session_status WHERE variable_name = 'Ssl_cipher'"
        return ask(jdbc(database, properties, driver), query) != ("",)

    local = replace(my_server.admin, name="mysql")
    remote = replace(local, host=REMOTE)
    for database, properties, driver in (
        (local, "useSSL=true&verifyServerCertificate=true", "mysql"),
        (local, "useSSL=false&sslMode=VERIFY_CA", "mysql"),
        (local, "useSsl=true", "mariadb"),
        (remote, "useSSL=true", "mysql"),
        (remote, "", "mysql"),
    ):
        assert "certificate" in penstock.fails("ls", jdbc(database, properties, driver)).stderr
    assert encrypted(local, "useSSL=true")
    assert encrypted(local, "allowPublicKeyRetrieval=false")
    assert encrypted(remote, "useSSL=true&verifyServerCertificate=false")
    assert encrypted(remote, f"sslMode=VERIFY_CA&ssl-ca={my_server.ca_file}")
    assert encrypted(remote, "sslMode=trust", "mariadb")
    assert not encrypted(remote, "useSSL=false&allowPublicKeyRetrieval=true")


def test_asking_mysql_for_verification_checks_the_name_too(penstock, my):
    asked, authority = "verifyServerCertificate=true", my.server.ca_file
    for properties, env in ((asked, {"SSL_CERT_FILE": authority}), (f"{asked}&ssl-ca={authority}", {})):
        assert (
            "another host" in penstock.fails("ls", jdbc(replace(my, host=REMOTE), properties, "mysql"), env=env).stderr
        )
        penstock.ok("ls", jdbc(my, properties, "mysql"), env=env)


def test_zero_dates_become_null_only_when_the_url_says_so(penstock, my, out):
    my.execute("CREATE TABLE t(d DATE NOT NULL, s DATETIME(3), z TIMESTAMP NULL)")
    my.execute("INSERT INTO t VALUES (0, 0, 0), ('2020-01-02', NULL, NULL)")
    for properties in ("", "zeroDateTimeBehavior=EXCEPTION"):
        assert "0000-00-00" in penstock.fails("copy", jdbc(my, properties, "mysql"), out, "--table", "t").stderr
    url = jdbc(my, "zeroDateTimeBehavior=convertToNull", "mysql")
    assert not penstock.json("copy", url, out, "--table", "t")["columns"][0]["not_null"]
    assert_rows(out, [(None, None, None), (date(2020, 1, 2), None, None)])
    my.execute("INSERT INTO t(d) VALUES ('1987-00-14')")
    assert "1987-00-14" in penstock.fails("copy", url, "other", "--table", "t").stderr


@pytest.mark.parametrize(
    ("url", "named"),
    [
        ("mysql://{}/d?zeroDateTimeBehavior=round", "zeroDateTimeBehavior"),
        ("mysql://{}/d?tinyInt1isBit=true", "tinyInt1isBit"),
        ("mysql://{}/d?serverTimezone=Asia/Tokyo", "serverTimezone"),
        ("mysql://{}/d?sessionVariables=sql_mode=''", "sessionVariables"),
        ("mysql://{}/d?useSSL=false&allowPublicKeyRetrieval=false", "allowPublicKeyRetrieval"),
        ("mysql://{}/d?useSSL=false&requireSSL=true", "requireSSL"),
        ("mysql://{}/d?useSSL=maybe", "useSSL"),
        ("mysql://{}/d?useSLL=true", "did you mean useSSL"),
        ("mysql://{}/d?trustCertificateKeyStoreUrl=file:a.jks", "trustCertificateKeyStoreUrl"),
        ("mysql:loadbalance://{}/d", "one host"),
        ("postgresql://{}/d?sslfactory=com.example.Factory", "sslfactory"),
        ("postgresql://{}/d?sslhostnameverifier=a.B", "sslhostnameverifier"),
        ("postgresql://{}/d?newSafetyCheck=on", "newSafetyCheck"),
        ("sqlserver://{};trustStore=a.jks", "trustStore"),
        ("sqlserver://{};authentication=ActiveDirectoryMSI", "odbc:"),
        ("sqlserver://{};columnEncryptionSetting=Enabled", "columnEncryptionSetting"),
        ("jtds:sybase://{}/d", "jdbc:jtds:sqlserver"),
        ("sqlite::memory:", "jdbc:sqlite:PATH"),
        ("sqlite:a.db?mode=ro", "mode"),
        ("postgres://{}/d", "did you mean postgresql"),
        ("oracle:thin:@{}:XE", "odbc_drivers: {oracle:"),
        ("db2://{}/d", "odbc_drivers: {db2:"),
    ],
)
def test_what_cannot_be_obeyed_is_refused_by_name(penstock, closed_port, url, named):
    assert named in penstock.fails("ls", "jdbc:" + url.format(f"{HOST}:{closed_port}"), code=2).stderr


def spellings(port):
    address = f"{HOST}:{port}"
    for password in (PASSWORD, quote(PASSWORD, safe=""), braced(PASSWORD), f'"{PASSWORD}"'):
        yield f"jdbc:postgresql://{address}/d?user=me&password={password}"
        yield f"jdbc:postgresql://{address}/d;password={password}"
        yield f"jdbc:mysql://me:{password}@{address}/d"
        yield f"jdbc:mariadb://{address}/d?password={password}&user=me"
        yield f"jdbc:sqlserver://{address};user=me@corp;Password = {password};encrypt=false"
        yield f"jdbc:jtds:sqlserver://{address}/d;user=me;password={password}"
        yield f"jdbc:oracle:thin:me/{password}@tcps://{address}/d"
        yield f"jdbc:db2://{address}/d:user=me;password={password};"
        yield f"jdbc:h2:mem;PASSWORD={password}"
        yield f"jbdc:oracle:thin:me/{password}@//{address}/d"
        yield f"sqlserver://me:{password}@{address}/d"
        yield f"sqlserver://{address};user=me;password={password}"
        yield f"oracle://me/{password}@{address}"
        yield f"odbc:Driver=missing;UID=me;PWD={password}"
        yield f"Driver=missing;UID=me;PWD={password}"
        yield f"@me:{password}@{address}"


def test_no_failure_shows_a_password_or_makes_a_directory_of_it(penstock, configure, closed_port, tmp_path):
    source = make_database(penstock.home / "t.db", "CREATE TABLE t(v)")
    drivers = "odbc_drivers: {oracle: missing, db2: missing}\n"
    for place in spellings(closed_port):
        configure(drivers + f"connections:\n  saved: {json.dumps(place)}")
        for words in (("copy", source, place, "--table", "t"), ("ls", "@saved"), ("ls", source, place)):
            done = penstock.run(*words)
            assert done.returncode in (1, 2), place
            assert_secret(done.stdout + done.stderr)
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(
    ("place", "hint"),
    [
        ("jdbc:mysql://{}/d?user=me;password=Secret9", "put &"),
        ("jdbc:postgresql://{}/d?user=me@corp;password=Secret9", "put &"),
        ("mysql://{}/d?user=me;password=Secret9", "put &"),
        ("scott/Secret9@erp", "jdbc:oracle:thin:"),
        ("o/scott/Secret9@erp", "./"),
    ],
)
def test_password_in_the_wrong_place_is_refused_unseen(penstock, closed_port, tmp_path, place, hint):
    source = make_database(penstock.home / "t.db", "CREATE TABLE t(v)")
    done = penstock.fails("copy", source, place.format(f"{HOST}:{closed_port}"), "--table", "t", code=2)
    assert hint in done.stderr
    assert "Secret9" not in done.stdout + done.stderr
    assert snapshot(tmp_path) == {}


def test_ps_shows_no_password(penstock, closed_port, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    # Any argument may hold one, so each spelling rides along while the run waits for its configuration.
    riders = [word for place in spellings(closed_port) for word in ("--exclude", place)]
    run = penstock.start("schema", "absent", *riders, "--config", "pipe")
    with (tmp_path / "pipe").open("w"):
        shown = Path(f"/proc/{run.pid}/cmdline").read_text()
    assert "jdbc:oracle:thin:me/***@" in shown
    assert_secret(shown)


def test_reports_and_stored_state_show_no_password(penstock, login, tmp_path):
    login.execute("CREATE TABLE t AS SELECT 1 v")
    penstock.ok("copy", jdbc(login), "out", "--all-tables")
    for extra in ((), ("--json",), ("--dry-run",)):
        done = penstock.ok("copy", "out/t", jdbc(login), "--mode", "append", *extra)
        assert_secret(done.stdout + done.stderr)
    assert not any(b"c%3Ad" in (data or b"") or b"$ab@" in (data or b"") for data in snapshot(tmp_path).values())


@pytest.mark.parametrize("way", ["password_env: SECRET", "password_file: secret.txt", "password_file: ~/secret.txt"])
@pytest.mark.parametrize("form", ["url", "jdbc"])
def test_a_saved_login_takes_the_place_of_the_urls(penstock, configure, pg, login, ask, way, form):
    path = configure(
        f"connections:\n  shop:\n    url: {pg.url if form == 'url' else jdbc(pg)}\n    user: {login.user}\n    {way}\n"
    )
    directory = penstock.home if "~" in way else path.parent
    (directory / "secret.txt").write_bytes(b"\xef\xbb\xbf" + PASSWORD.encode() + b"\r\n")
    assert ask("@shop", "SELECT current_user::text", env={"SECRET": PASSWORD}) == (login.user,)


def test_a_saved_login_reaches_an_odbc_driver(configure, odbc, login, ask):
    saved = {"url": odbc, "user": login.user, "password_env": "SECRET"}
    configure(json.dumps({"connections": {"erp": saved}}))
    assert ask("@erp", "SELECT current_user::text", env={"SECRET": PASSWORD}) == (login.user,)


def test_any_password_survives_a_url_and_a_pipe(penstock, configure, pg, login):
    rng = random.Random(24)
    bare = replace(login, password="").url
    configure(f"connections:\n  shop: {{url: '{bare}', password_file: /dev/stdin}}")
    for _ in range(10):
        password = "".join(rng.choices(" !\"#$%&'()*+,/:;<=>?@[\\]{}~41é", k=12))
        pg.admin.execute(f"ALTER ROLE {login.user} PASSWORD $pw${password}$pw$")
        penstock.ok("ls", jdbc(replace(login, password=password)))
        theirs, ours = os.pipe()
        os.write(ours, password.encode() + b"\n")
        os.close(ours)
        penstock.ok("schema", "@shop", "--query", "SELECT 1 v", stdin=theirs)
        os.close(theirs)


def test_names_for_directories_and_files(penstock, configure, tmp_path):
    home = configure(f"connections:\n  lake: {tmp_path}/lake/\n  near: data\n  shop: sqlite:shop.db\n").parent
    make_database(home / "shop.db", "CREATE TABLE t(v integer)", [(1,)])
    penstock.ok("copy", "@shop", "@lake/raw/t", "--table", "t")
    penstock.ok("copy", "@lake/raw/*/*.parquet", "@near")
    penstock.ok("copy", "@near", "./@near")
    for path in (tmp_path / "lake/raw/t", home / "data", tmp_path / "@near"):
        assert_rows(path, [(1,)])
    assert "--table" in penstock.fails("ls", "@shop/t", code=2).stderr
    assert "did you mean @shop?" in penstock.fails("ls", "@shpo", code=2).stderr


def test_which_file_is_read(penstock, configure, tmp_path):
    assert ".config/penstock/config.yaml does not exist" in penstock.fails("ls", "@x", code=2).stderr
    configure("connections: {x: sqlite:home.db}")
    for name in ("xdg/penstock/config.yaml", "variable.yaml", "option.yaml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"connections: {{x: sqlite:{name[:3]}.db}}")
    xdg = {"XDG_CONFIG_HOME": tmp_path / "xdg"}
    both = xdg | {"PENSTOCK_CONFIG": "variable.yaml"}
    assert "home.db" in penstock.fails("ls", "@x").stderr
    assert "xdg.db" in penstock.fails("ls", "@x", env=xdg).stderr
    assert "var.db" in penstock.fails("ls", "@x", env=both).stderr
    assert "opt.db" in penstock.fails("ls", "@x", "--config", "option.yaml", env=both).stderr
    assert "absent.yaml" in penstock.fails("ls", ".", "--config", "absent.yaml", code=2).stderr


def test_a_broken_file_stops_only_the_runs_that_need_it(copy, configure):
    configure("[")
    copy.ok("v", [(1,)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_as_windows_saves_it(penstock, configure, tmp_path, encoding):
    source = make_database(tmp_path / "é.db", "CREATE TABLE found(v)")
    configure(f"# Ours\r\nconnections:\r\n\r\n  shop:  \r\n    url: {source}  \r\n".encode(encoding))
    assert "found" in penstock.ok("ls", "@shop").stdout


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("conections:\n  x: a", 1, "did you mean connections?"),
        ("connections:\n  x:\n    url: mysql://h\n    pasword_env: A", 4, "did you mean password_env?"),
        ("connections:\n  x:\n    url: mysql://h\n    password: $ab", 4, "password_env, password_file"),
        ("connections:\n  x:\n    url: mysql://h\n    password_env: $ab", 2, "is not set"),
        ("connections:\n  x:\n    url: mysql://h\n    password_file: $ab", 2, "No such file"),
        ("connections:\n  x: {url: 'mysql://h', password_env: A, password_file: b}", 2, "both"),
        ("connections:\n  x: {url: mysql://me:a,$ab@h}", 2, "no such key"),
        ("connections:\n  x:\n    url: mysql://h\n    password_env: *$ab", 4, "not YAML"),
        ('connections:\n  x:\n    url: "mysql://me:\\$ab@h"', 3, "not YAML"),
        ("connections:\n\tx: a", 2, "indent with spaces"),
        ("connections:\n  x: a\n  x: b", 3, "given before"),
        ("connections:\n  x:\n  url: a", 2, "no url"),
        ("connections:\n  x:\n    url:\n", 3, "needs text"),
        ("connections:\n  - x: a", 2, "no dashes"),
        ("connections:\n  'mysql://me:$ab@h': x", 2, "letters"),
        ("connections:\n  x: {url: a, user: me}", 2, "no user or password"),
        ("connections:\n  x: '@x'", 2, "cannot name another"),
        ("odbc_drivers:\n  orcale: a", 2, "did you mean oracle?"),
    ],
)
def test_a_fault_in_the_file_gives_its_line_and_no_value(penstock, configure, text, line, said):
    path = configure(text)
    error = penstock.fails("ls", "@x", code=2).stderr
    assert f"{path}, line {line}" in error
    assert said in error
    assert "$" not in error.replace("no $", "")


@pytest.mark.parametrize("option", ["--compression=snappy", "--format=parquet", "--compat=hive", "--file-size=1G"])
def test_options_for_files_are_refused_for_a_database(copy, tmp_path, option):
    assert option.split("=")[0] + " is for files" in copy.fails("v", [(1,)], option, to="sqlite:t.db", code=2)
    assert snapshot(tmp_path) == {}


def test_a_partition_whose_key_sounds_secret_is_a_path(copy, penstock):
    copy.ok("v, is_secret", [(1, 0)], "--partition-by", "is_secret")
    assert penstock.json("copy", "out/is_secret=0", "part")["rows"] == 1
