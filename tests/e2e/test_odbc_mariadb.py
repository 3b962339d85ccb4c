"""MariaDB's ODBC driver, standing in for a database that penstock does not know, and in which DDL commits."""

import signal
from datetime import datetime
from decimal import Decimal

import pytest
from readers import assert_rows
from sqlite_files import make_database, numbers
from waiting import wait_until

STANDARD = {"PENSTOCK_ODBC_DIALECT": "standard"}
KEYED = "id integer PRIMARY KEY, v text"


@pytest.fixture
def maria(mariadb_server):
    with mariadb_server.temporary_database() as database:
        yield database


@pytest.fixture
def place(maria_odbc_driver, maria):
    return maria_odbc_driver.place(maria)


def tables(maria):
    return [name for (name,) in maria.query("SHOW TABLES")]


def test_it_is_refused_for_what_it_is(penstock, place):
    assert "use mariadb://" in penstock.fails("ls", place, code=2).stderr


def test_unsigned_numbers_and_values_that_break_their_type(penstock, maria, place, out):
    maria.execute(
        "SET sql_mode = ''; CREATE TABLE t(a BIGINT UNSIGNED, b TINYINT UNSIGNED, c DATE, d DATETIME(6), e TIME);"
        "INSERT INTO t VALUES (18446744073709551615, 200, '1987-00-14', '2020-01-02 03:04:05.000006', '-100:15:00')"
    )
    penstock.ok("copy", place, out, "--all-tables", env=STANDARD)
    assert [path.name for path in out.iterdir()] == ["t"]
    assert_rows(out / "t", [(Decimal(2**64 - 1), 200, "1987-00-14", datetime(2020, 1, 2, 3, 4, 5, 6), "-100:15:00")])


def test_new_table_appears_whole_or_not_at_all(copy, maria, place):
    assert "row 3" in copy.fails("id integer", [(1,), (2,), (1,)], "--key", "id", to=place, env=STANDARD)
    assert tables(maria) == []
    copy.ok(KEYED, [(1, "é")], to=place, env=STANDARD)
    assert (tables(maria), maria.query("SELECT * FROM t")) == (["t"], [(1, "é")])


def test_next_run_drops_the_staging_table_of_a_killed_one(penstock, maria, place, tmp_path):
    source = make_database(
        tmp_path / "s.db", f"CREATE TABLE t(i integer); INSERT INTO t SELECT i FROM {numbers(20_000)}"
    )
    endless = f"i < 20000 OR (SELECT count(*) FROM {numbers()}) > 0"
    run = penstock.start("copy", source, place, "--table", "t", "--where", endless, env=STANDARD)
    wait_until(lambda: tables(maria), run)
    run.send_signal(signal.SIGKILL)
    run.wait()
    assert "t" not in tables(maria)
    penstock.ok("copy", source, place, "--table", "t", env=STANDARD)
    assert (tables(maria), maria.query("SELECT count(*) FROM t")) == (["t"], [(20_000,)])


def test_what_could_not_be_undone_is_refused(penstock, copy, maria, place, tmp_path):
    maria.execute(f"CREATE TABLE t({KEYED}); INSERT INTO t VALUES (1, 'old')")
    assert "without committing" in copy.fails(KEYED, [(1, "new")], "--mode", "upsert", to=place, env=STANDARD)
    two = make_database(tmp_path / "two.db", "CREATE TABLE a(v integer); CREATE TABLE b(v integer)")
    assert "one at a time" in penstock.fails("copy", two, place, "--all-tables", env=STANDARD).stderr
    # Making the table of run IDs must not commit the delete.
    copy.fails("id integer", [(2,), (2,)], "--mode", "replace", "--run-id", "x", to=place, env=STANDARD)
    assert maria.query("SELECT * FROM t") == [(1, "old")]
