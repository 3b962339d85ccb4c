"""ODBC connection strings, data sources and drivers."""

import shutil
import signal
import socket
import subprocess
from dataclasses import replace

import pytest
from psycopg import sql

PASSWORD = "$ab@c:d/e#f%41*!;x=}é"


def test_data_source_in_the_users_file_and_driver_by_name(penstock, pg, odbc_driver):
    pg.execute("CREATE TABLE found(v int)")
    (penstock.home / "odbcinst.ini").write_text(f"[Named]\nDriver = {odbc_driver.library}\n")
    (penstock.home / ".odbc.ini").write_text(
        f"[shop]\nDriver = Named\nServername = {pg.host}\nPort = {pg.port}\nDatabase = {pg.name}\n"
        f"Username = {pg.user}\nPassword = {pg.password}\n"
    )
    # unixODBC takes the home directory from the account, not from HOME.
    env = {"ODBCSYSINI": penstock.home, "ODBCINI": penstock.home / ".odbc.ini"}
    assert "found" in penstock.ok("ls", "ODBC:DSN=shop", env=env).stdout


@pytest.mark.parametrize("place", ["odbc:DSN=absent", "odbc:Driver=/absent.so"])
def test_missing_source_or_driver_says_where_they_are_looked_for(penstock, place):
    assert "/etc/odbcinst.ini" in penstock.fails("ls", place).stderr


@pytest.mark.parametrize("text", ["", "hunter2", "DSN=a;PWD=x;hunter2", "DSN=a;PWD={hunter2", "DSN=a;PWD={x}hunter2"])
def test_malformed_string_is_not_shown(penstock, text):
    error = penstock.fails("ls", "odbc:" + text, code=2).stderr
    assert "malformed" in error
    assert "hunter2" not in error


@pytest.mark.parametrize("password", ["a", "fail"])
def test_short_password_is_not_given_away_by_gaps_in_words(penstock, pg, odbc_driver, password):
    assert "authentication failed" in penstock.fails("ls", odbc_driver.place(replace(pg, password=password))).stderr


def test_password_logs_in_and_is_never_shown(penstock, pg, odbc_driver):
    pg.admin.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(sql.Identifier(pg.user), PASSWORD))
    login = replace(pg, password=PASSWORD)
    place = odbc_driver.place(login)
    arguments = ("copy", place, place, "--query", "SELECT 1 AS v", "--to-table", "t")
    with socket.socket() as closed:
        closed.bind((pg.host, 0))
        runs = [
            penstock.ok(*arguments, "--dry-run"),
            penstock.ok(*arguments, "--json"),
            penstock.fails("ls", odbc_driver.place(replace(login, port=closed.getsockname()[1]))),
            penstock.fails("ls", odbc_driver.place(replace(login, password=PASSWORD + "!"))),
            # The driver quotes the setting that it cannot read.
            penstock.fails("ls", place + ";pqopt={password=x $ab@c}"),
            penstock.fails("ls", place, place.replace("PWD=", "AccessToken ="), code=2),
        ]
    for run in runs:
        assert "$ab" not in run.stdout + run.stderr
    assert "authentication failed" in runs[3].stderr


SHORT_LENGTHS = """
#include <dlfcn.h>
short SQLGetData(void* statement, unsigned short column, short type, void* value, long room, int* length) {
  short (*real)(void*, unsigned short, short, void*, long, long*) = dlsym(dlopen(REAL, RTLD_LAZY), "SQLGetData");
  long whole = 0;
  short result = real(statement, column, type, value, room, &whole);
  *length = whole;
  return result;
}
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler to make the driver with")
def test_driver_with_32_bit_lengths_is_refused(penstock, pg, odbc_driver):
    real, short = odbc_driver.library, penstock.home / "short.so"
    # The functions that it lacks are found in the library that it is linked with.
    link = ["-Wl,--no-as-needed", real, f"-Wl,-rpath,{real.parent}", "-ldl"]
    command = ["cc", "-shared", "-fPIC", f'-DREAL="{real}"', "-o", short, "-xc", "-", "-xnone", *link]
    subprocess.run(command, input=SHORT_LENGTHS, text=True, check=True)
    assert "libdb2o.so" in penstock.fails("ls", replace(odbc_driver, library=short).place(pg), code=2).stderr


def test_interrupt_ends_a_login_that_is_never_answered(penstock, pg, odbc_driver):
    with socket.create_server((pg.host, 0)) as silent:
        silent.settimeout(120)
        run = penstock.start("ls", odbc_driver.place(replace(pg, port=silent.getsockname()[1])))
        with silent.accept()[0]:
            run.send_signal(signal.SIGINT)
            assert penstock.finish(run).returncode == -signal.SIGINT


@pytest.mark.parametrize(
    "settings", ["UseDeclareFetch=1;Fetch=7", "BoolsAsChar=0;TrueIsMinus1=1", "UseServerSidePrepare=0;Protocol=7.4-0"]
)
def test_drivers_own_settings_change_no_value(penstock, pg, odbc, settings):
    pg.execute("CREATE TABLE t AS SELECT g, g % 2 = 0 AS b, repeat('é', g) AS v FROM generate_series(1, 2000) g")
    place = f"{odbc};{settings}"
    penstock.ok("copy", place, place, "--table", "t", "--to-table", "u")
    assert pg.query("TABLE u ORDER BY 1") == pg.query("TABLE t ORDER BY 1")


@pytest.mark.parametrize(("name", "value"), [("LFConversion", 1), ("BI", 8)])
def test_settings_that_change_values_are_refused(penstock, pg, odbc, name, value):
    pg.execute(r"CREATE TABLE t AS SELECT E'a\nb\r\n' AS v, 9007199254740993 AS n")
    tables = ("--table", "t", "--to-table", "u")
    for places in ((f"{odbc};{name}={value}", pg.url), (pg.url, f"{odbc};{name}={value}")):
        assert f"{name}=0" in penstock.fails("copy", *places, *tables, code=2).stderr
    penstock.ok("copy", f"{odbc};{name}=0", f"{odbc};{name}=0", *tables)
    assert pg.query("TABLE u") == pg.query("TABLE t")
