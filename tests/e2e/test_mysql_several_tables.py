"""What MySQL adds to several tables: keys that cannot be deferred, a RENAME apart from the COMMIT, and its locks."""

import signal
from contextlib import contextmanager

import pytest
from readers import duckdb_rows
from sqlite_files import make_database
from test_several_tables import again_and_again
from waiting import read_until, wait_until

STORES = """
CREATE TABLE city(id integer PRIMARY KEY);
CREATE TABLE staff(id integer PRIMARY KEY, store integer NOT NULL, boss integer,
                   FOREIGN KEY (store) REFERENCES store(id), FOREIGN KEY (boss) REFERENCES staff(id));
CREATE TABLE store(id integer PRIMARY KEY, manager integer NOT NULL, city integer,
                   FOREIGN KEY (manager) REFERENCES staff(id), FOREIGN KEY (city) REFERENCES city(id));
CREATE TABLE payment(id integer PRIMARY KEY, staff integer, FOREIGN KEY (staff) REFERENCES staff(id));
"""
STORE_ROWS = """
INSERT INTO city VALUES (1); INSERT INTO staff VALUES (1, 1, 3), (2, 1, 1), (3, 1, NULL);
INSERT INTO store VALUES (1, 3, 1); INSERT INTO payment VALUES (1, 2);
"""
RUNNING = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '{}%'"


@pytest.fixture
def source(tmp_path):
    made = []

    def make(script):
        made.append(make_database(tmp_path / f"{len(made)}.db", script))
        return made[-1]

    return make


def one_row_each(*tables):
    return "".join(f"CREATE TABLE {t}(id integer PRIMARY KEY); INSERT INTO {t} VALUES (1);" for t in tables)


def tables(my):
    return [name for (name,) in my.query("SHOW TABLES")]


def stores(my):
    return [my.query(f"SELECT * FROM {table} ORDER BY 1") for table in ("city", "staff", "store", "payment")]


@pytest.mark.parametrize("first", ["create", "upsert"])
def test_cycles_of_keys_load_and_are_checked(penstock, my, source, first):
    my.execute("SET foreign_key_checks = 0;" + STORES.strip())
    expected = [[(1,)], [(1, 1, 3), (2, 1, 1), (3, 1, None)], [(1, 3, 1)], [(1, 2)]]
    for mode in (first, "replace"):
        penstock.ok("copy", source(STORES + STORE_ROWS), my.url, "--all-tables", "--mode", mode)
        assert stores(my) == expected
    for damage, choice, message in [
        ("UPDATE staff SET boss = 9 WHERE id = 2", ["--table", "staff"], "boss = '9'"),
        ("UPDATE store SET city = 9", ["--all-tables"], "city = '9'"),
        ("DELETE FROM staff WHERE id = 2", ["--table", "st*"], "payment would be broken"),
        ("UPDATE payment SET staff = 9", ["--all-tables"], "foreign key constraint fails"),
    ]:
        damaged = source(STORES + STORE_ROWS + damage)
        assert message in penstock.fails("copy", damaged, my.url, *choice, "--mode", "replace").stderr
        assert stores(my) == expected


def test_keys_count_for_a_login_with_rights_on_single_tables(penstock, my, source):
    my.execute("CREATE TABLE z(id INT PRIMARY KEY); CREATE TABLE c(id INT, FOREIGN KEY (id) REFERENCES z(id))")
    login = my.login("USAGE")
    my.admin.execute(f"GRANT SELECT, INSERT ON z TO {login.user}; GRANT SELECT, INSERT ON c TO {login.user}")
    penstock.ok("copy", source(one_row_each("c", "z")), login.url, "--all-tables")


@pytest.mark.parametrize(
    ("name", "rights"),
    [
        ("z" * 70, "ALL"),
        ("表" * 60, "ALL"),
        ("z😀", "ALL"),
        ("b", "SELECT, INSERT, CREATE, DROP"),
        ("b", "SELECT, INSERT, CREATE, ALTER"),
    ],
    ids=["long", "long as a file", "wide", "no ALTER", "no DROP"],
)
def test_a_table_that_could_not_be_renamed_stops_the_run_first(penstock, my, source, name, rights):
    my.execute("CREATE TABLE a(id INT)")
    error = penstock.fails("copy", source(one_row_each("a", name)), my.login(rights).url, "--all-tables").stderr
    assert f"making {my.name}.{name}" in error
    assert (tables(my), my.query("SELECT * FROM a")) == (["a"], [])


@contextmanager
def held_up(penstock, my, statement, waiting, *arguments):
    """Starts a copy that has to wait for another session's statement, and commits that at the end."""
    with my.connect() as application:
        application.query("BEGIN")
        application.query(statement)
        run = penstock.start("copy", *arguments)
        wait_until(lambda: my.query(RUNNING.format(waiting)), run)
        yield run
        application.query("COMMIT")


def held_up_after_a_new_table(penstock, my, source):
    my.execute("CREATE TABLE a(id INT PRIMARY KEY); CREATE TABLE c(id INT PRIMARY KEY); INSERT INTO c VALUES (1)")
    arguments = (source(one_row_each("a", "b", "c")), my.url, "--all-tables", "--mode", "append")
    return held_up(penstock, my, "DELETE FROM c", "LOAD DATA%`c`", *arguments)


def test_a_name_that_is_taken_meanwhile_commits_nothing(penstock, my, source):
    with held_up_after_a_new_table(penstock, my, source) as run:
        my.execute("CREATE TABLE b(other INT)")
    assert "meanwhile" in penstock.finish(run).stderr
    assert (tables(my), my.query("SELECT * FROM a")) == (["a", "b", "c"], [])


def test_a_rename_that_fails_says_what_was_committed(penstock, my, source):
    with my.connect() as reader:
        with held_up_after_a_new_table(penstock, my, source) as run:
            reader.query("BEGIN")
            reader.query(f"SELECT * FROM {tables(my)[0]}")
        [renaming] = my.wait_for_sessions(1, "info LIKE 'RENAME%'")
        my.admin.execute(f"KILL QUERY {renaming}")
        my.wait_for_sessions(0, "info LIKE 'RENAME%'")
    assert (
        f"the rows of {my.name}.a, {my.name}.c are committed, but {my.name}.b could not" in penstock.finish(run).stderr
    )
    assert (tables(my), my.query("SELECT * FROM a")) == (["a", "c"], [(1,)])


def test_ctrl_c_leaves_no_staging_table(penstock, my, source):
    with held_up_after_a_new_table(penstock, my, source) as run:
        run.send_signal(signal.SIGINT)
        assert "nothing was changed" in penstock.finish(run).stderr
        assert tables(my) == ["a", "c"]


@pytest.mark.parametrize(
    ("statement", "mode", "waiting"),
    [("DELETE FROM t", "replace", "DELETE"), ("INSERT INTO t VALUES (1, 0)", "upsert", "SELECT count")],
)
def test_a_load_sees_what_was_committed_while_it_waited(penstock, my, source, statement, mode, waiting):
    my.execute("CREATE TABLE t(id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (7, 7)")
    rows = source("CREATE TABLE t AS SELECT 1 AS id, 1 AS v")
    with held_up(penstock, my, statement, waiting, rows, my.url, "--table", "t", "--mode", mode) as run:
        pass
    assert penstock.finish(run).returncode == 0
    assert my.query("SELECT * FROM t") == [(1, 1)] + [(7, 7)] * (mode == "upsert")


def test_a_wait_for_a_locked_table_is_announced(penstock, my, source):
    my.execute("CREATE TABLE t(id INT)")
    with my.connect() as holder:
        holder.query("LOCK TABLES t READ")
        run = penstock.start("copy", source(one_row_each("t")), my.url, "--table", "t")
        read_until([run.stderr.fileno()], "waiting for a lock")
    assert penstock.finish(run).returncode == 0


def test_a_server_that_insists_on_primary_keys(penstock, my, source):
    my.execute("CREATE TABLE t(id INT PRIMARY KEY)")
    with my.server.setting(
        "sql_require_primary_key" if my.server.flavour == "mysql" else "innodb_force_primary_key", 1
    ):
        penstock.ok("copy", source(one_row_each("t")), my.url, "--table", "t", "--mode", "upsert", "--run-id", "1")
    assert my.query("SELECT * FROM t") == [(1,)]


def test_rows_that_a_trigger_leaves_behind_are_told_of_and_not_repeated(penstock, my, source):
    my.admin.execute(
        "CREATE TABLE t(id INT PRIMARY KEY); CREATE TABLE log(id INT) ENGINE = MyISAM;"
        "CREATE TRIGGER logs AFTER INSERT ON t FOR EACH ROW INSERT INTO log VALUES (NEW.id)"
    )
    rows = source("CREATE TABLE t(id integer); INSERT INTO t VALUES (1), (2), (2)")
    assert "its rows stay" in penstock.fails("copy", rows, my.url, "--table", "t").stderr
    assert my.query("SELECT * FROM log") == [(1,), (2,)]


def test_reading_does_not_fail_the_applications_transaction(penstock, my, out):
    my.execute(one_row_each("x", "y"))
    with my.connect() as application:
        application.query("BEGIN")
        application.query("UPDATE y SET id = 2")
        run = penstock.start("copy", my.url, out, "--all-tables", "-j", 2)
        wait_until(lambda: my.sessions("info LIKE 'LOCK TABLES%`y`%'") or (out / "y").exists(), run)
        application.query("UPDATE x SET id = 2")
        application.query("COMMIT")
    assert penstock.finish(run).returncode == 0
    assert duckdb_rows(out / "x") == duckdb_rows(out / "y")


def test_more_tables_than_are_locked_are_of_one_moment(penstock, my, out):
    names = [f"t{i:02}" for i in range(24)]
    my.execute(one_row_each(*names))
    # Of tables of one size, the first 16 are locked.
    step = "BEGIN;" + "".join(f"UPDATE {name} SET id = id + 1;" for name in names[16:]) + "COMMIT"
    with again_and_again(lambda: my.execute(step)):
        for _ in range(3):
            report = penstock.json("copy", my.url, out, "--all-tables", "-j", 3, "--mode", "replace")
            assert (report["rows"], report["warnings"]) == (24, [])
            assert len({duckdb_rows(out / name)[0] for name in names[16:]}) == 1


def test_tables_of_another_database_are_refused_clearly(penstock, my, out):
    my.execute(one_row_each("t"))
    assert "URL's database" in penstock.fails("copy", my.url, out, "--table", "mysql.*").stderr
    assert "no database" in penstock.fails("copy", my.server.admin.url, out, "--all-tables", code=2).stderr
