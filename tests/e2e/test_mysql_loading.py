"""What loading MySQL adds to the conformance suite."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import arrow_rows
from test_mysql_types import make_table_of_every_type

from tools.services.mysql_mock import OK, scripted_mysql
from tools.services.process import HOST


@pytest.fixture(params=[1, 0], ids=["LOAD DATA", "INSERT"])
def route(request, my):
    with my.server.setting("local_infile", request.param):
        yield


@pytest.fixture
def load(penstock, my, tmp_path):
    """Appends columns to t, and returns the CompletedProcess."""

    def run(columns, *options, url=my.url):
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        return penstock.run("copy", "t.parquet", url, "--mode", "append", *options)

    return run


@pytest.mark.usefixtures("route")
def test_every_type_comes_back_from_parquet(penstock, my, tmp_path):
    make_table_of_every_type(my)
    penstock.ok("copy", my.url, "out", "--table", "t")
    penstock.ok("copy", "out", my.url, "--to-table", "back")
    penstock.ok("copy", my.url, "again", "--table", "back")
    assert arrow_rows(tmp_path / "again") == arrow_rows(tmp_path / "out")
    assert [row[:2] for row in my.query("DESCRIBE back")] == [row[:2] for row in my.query("DESCRIBE t")]


@pytest.mark.usefixtures("route")
def test_text_and_its_escapes_reach_any_character_set(load, my):
    my.execute("CREATE TABLE t(id INT AUTO_INCREMENT PRIMARY KEY, s TEXT CHARACTER SET latin1)")
    texts = ["\\N", "NULL", "é\t\n\r\0'\"\\", "", None]
    with my.server.setting("sql_mode", "NO_BACKSLASH_ESCAPES"):
        assert load({"id": range(5), "s": texts}).returncode == 0
    assert my.query("SELECT * FROM t") == list(enumerate(texts))


@pytest.mark.usefixtures("route")
def test_what_the_server_would_alter_rolls_the_load_back(load, my):
    for declared, good, bad in [
        ("VARCHAR(2)", "ab", "abc"),
        ("VARCHAR(2)", "ab", "ab "),
        ("TEXT CHARACTER SET latin1", "é", "漢"),
        ("INT UNSIGNED", 1, -1),
        ("INT UNIQUE", 1, 1),
        ("BIT(3)", 7, 8),
        ("BIT(64)", 7, -1),
        ("YEAR", 2007, 7),
        ("ENUM('a','b')", "b", "2"),
        ("ENUM('a','b')", "b", " +2"),
        ("ENUM('e','b')", "e", "é"),
        ("SET('a','b')", "b,a", "+3"),
        ("SET('a','b')", "", "a,a"),
        ("DECIMAL(65,0)", "7", "007"),
        ("TIME", "100:00:00", "700"),
        ("TIME", "01:00:00", "01:00:00.5"),
        ("DOUBLE", 1.5, float("inf")),
        ("DOUBLE(5,1)", 1.5, 1.25),
        ("DECIMAL(50,1)", 1.5, 1.25),
        ("DATETIME", datetime(2020, 1, 2), datetime(2020, 1, 2, microsecond=1)),
        ("TIMESTAMP NULL", datetime(2020, 1, 2, tzinfo=UTC), datetime(1960, 1, 2, tzinfo=UTC)),
    ]:
        my.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t(v {declared})")
        done = load({"v": [good, bad]}, "--run-id", "once")
        assert done.returncode == 1 and "row 2" in done.stderr, (declared, done.stderr)
        assert my.query("SELECT * FROM t") == []


def test_a_new_table_keeps_text_keys_apart_and_takes_any_instant(load, my):
    instant = datetime(1900, 1, 2, 3, tzinfo=UTC)
    for keys in (["a", "A"], ["á", "b"]):
        done = load({"k": keys, "z": [instant] * 2}, "--key", "k")
        assert done.returncode == 0, done.stderr
    assert my.query("SELECT * FROM t") == [(key, instant.replace(tzinfo=None)) for key in "Aabá"]


def test_an_engine_without_transactions_is_refused(load, my):
    my.execute("CREATE TABLE t(v INT) ENGINE = MyISAM")
    assert "ENGINE = InnoDB" in load({"v": [1]}).stderr
    assert my.query("SELECT * FROM t") == []


def test_appending_needs_no_right_to_create(load, my):
    my.execute("CREATE TABLE t(v INT)")
    assert load({"v": [1]}, url=my.login("SELECT, INSERT").url).returncode == 0
    assert my.query("SELECT * FROM t") == [(1,)]


def test_a_server_that_is_being_loaded_gets_no_file(penstock, tmp_path):
    pq.write_table(pa.table({"v": [1]}), tmp_path / "t.parquet")
    with scripted_mysql(OK, b"\xfb" + bytes(tmp_path / "t.parquet"), OK) as server:
        failure = penstock.fails("copy", "t.parquet", f"mysql://me:secret@{HOST}:{server.port}/db")
    assert "local file" in failure.stderr
    assert server.heard[2] == b""
