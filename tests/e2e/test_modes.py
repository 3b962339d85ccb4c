"""What each --mode does to what is already at the destination."""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from datetime import date, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import arrow_table, assert_rows, data_files, snapshot
from sqlite_files import make_database
from waiting import read_until

COLUMNS = "id INTEGER, p TEXT"
OLD = [(1, "a"), (2, "b")]
NEW = [(3, "b"), (4, "c")]
AFTER = {"append": OLD + NEW, "replace": NEW, "replace-partitions": [(1, "a"), *NEW]}
MODES = ["create", *AFTER]
BY_P = ("--partition-by", "p")


@pytest.fixture
def refused(copy, tmp_path):
    """Like `copy.fails`, and asserts that nothing on disk has changed."""

    def run(*args, **options):
        before = snapshot(tmp_path)
        message = copy.fails(*args, **options)
        assert snapshot(tmp_path) == before
        return message

    return run


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("exists", [False, True])
def test_every_mode_makes_a_table_that_is_not_there(copy, tmp_path, mode, exists):
    out = tmp_path / "my lake/é/out"
    if exists:
        out.mkdir(parents=True)
    copy.ok(COLUMNS, OLD, *BY_P, "--mode", mode, to=out)
    assert_rows(out, OLD)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("mode", AFTER)
def test_a_mode_on_an_existing_table(copy, out, tmp_path, mode):
    copy.ok(COLUMNS, OLD, *BY_P)
    assert copy.ok(COLUMNS, NEW, *BY_P, "--mode", mode)["rows"] == 2
    assert_rows(out, AFTER[mode])
    assert {path.name for path in out.iterdir()} == {"_penstock", *(f"p={p}" for _, p in AFTER[mode])}
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("to", ["out", "out.parquet"])
def test_create_refuses_and_replace_overwrites(copy, refused, tmp_path, to):
    copy.ok(COLUMNS, OLD, to=to)
    assert "--mode replace" in refused(COLUMNS, NEW, to=to)
    copy.ok("other REAL", [(1.5,)], "--mode", "replace", to=to)
    assert_rows(tmp_path / to, [(1.5,)])


@pytest.mark.parametrize("options", [("--mode", "append"), BY_P, ("--run-id", "x")])
def test_one_file_has_no_table_features(refused, options):
    assert "table directory" in refused(COLUMNS, OLD, *options, to="out.parquet", code=2)


def test_replace_partitions_needs_partitions(copy, refused):
    copy.ok(COLUMNS, OLD)
    assert "partitioned" in refused(COLUMNS, NEW, "--mode", "replace-partitions", code=2)


def test_replace_partitions_replaces_only_the_innermost(copy, out):
    columns = "id INTEGER, p TEXT, q TEXT"
    copy.ok(columns, [(1, "a", "x"), (2, "a", "xx"), (3, "a", None), (4, "b", "x")], "--partition-by", "p,q")
    copy.ok(columns, [(5, "a", "x"), (6, "a", None)], "--mode", "replace-partitions")
    assert_rows(out, [(5, "a", "x"), (2, "a", "xx"), (6, "a", None), (4, "b", "x")])


@pytest.mark.parametrize("mode", MODES)
def test_a_run_id_commits_once(copy, out, mode):
    assert not copy.ok(COLUMNS, OLD, *BY_P, "--mode", mode, "--run-id", "monday")["skipped"]
    assert not copy.ok(COLUMNS, NEW, "--mode", "append", "--run-id", "tuesday")["skipped"]
    before = snapshot(out)
    report = copy.ok(COLUMNS, OLD, *BY_P, "--mode", mode, "--run-id", "monday")
    assert (report["skipped"], report["rows"]) == (True, 0)
    assert snapshot(out) == before
    assert_rows(out, OLD + NEW)


def test_a_failed_run_does_not_use_up_its_id(copy, refused, out):
    copy.ok(COLUMNS, OLD)
    refused(COLUMNS, [("x", "y")], "--mode", "append", "--run-id", "r")
    copy.ok(COLUMNS, NEW, "--mode", "append", "--run-id", "r")
    assert_rows(out, OLD + NEW)


@pytest.mark.parametrize(("to", "options"), [("out", ()), ("out", BY_P), ("out.parquet", ())])
def test_an_empty_table_is_one_file_with_its_schema(copy, tmp_path, to, options):
    copy.ok(COLUMNS, [], *options, to=to)
    assert len(data_files(tmp_path / to)) == 1
    assert arrow_table(tmp_path / to).schema.equals(pa.schema({"id": pa.int64(), "p": pa.string()}))
    assert_rows(tmp_path / to, [])


@pytest.mark.parametrize(("mode", "options"), [("append", ()), ("append", BY_P), ("replace-partitions", BY_P)])
def test_an_empty_table_takes_rows_later(copy, out, mode, options):
    copy.ok("id, p", [], *options)
    copy.ok("id, p", [], "--mode", mode)
    assert_rows(out, [])
    copy.ok("id, p", OLD, "--mode", mode)
    assert_rows(out, OLD)


@pytest.mark.parametrize(("mode", "expected"), [("append", OLD), ("replace-partitions", OLD), ("replace", [])])
def test_copying_no_rows_into_a_table(copy, out, mode, expected):
    copy.ok(COLUMNS, OLD, *BY_P)
    copy.ok(COLUMNS, [], *BY_P, "--mode", mode)
    assert_rows(out, expected)


def test_append_matches_columns_by_name_and_keeps_the_tables_types(copy, out):
    copy.ok("Id INTEGER, price REAL, day DATE", [(1, 1.5, "2024-01-02")])
    copy.ok("DAY TEXT, ID REAL, Price INTEGER", [("2024-01-03", 2.0, 3)], "--mode", "append")
    assert_rows(out, [(1, 1.5, date(2024, 1, 2)), (2, 3.0, date(2024, 1, 3))])
    assert [pq.read_schema(file).names for file in data_files(out)] == [["Id", "price", "day"]] * 2


@pytest.mark.parametrize(
    ("columns", "row", "options", "reason"),
    [
        ("id, p", (2.5, "a"), (), "column id holds '2.5'"),
        ("id, p", ("007", "a"), (), "column id holds '007'"),
        ("id, p", ("", "a"), (), "column id holds ''"),
        ("id", (3,), (), "the source lacks p"),
        ("id, p, extra", (3, "a", 1), (), "the table lacks extra"),
        (COLUMNS, (3, "a"), ("--cast", "id=string"), "the table has bigint"),
        (COLUMNS, (3, "a"), BY_P, "not partitioned"),
        (COLUMNS, (3, "a"), ("--compat", "hive"), "--compat hive"),
    ],
)
def test_append_refuses_what_the_table_cannot_hold(copy, refused, columns, row, options, reason):
    copy.ok(COLUMNS, OLD)
    assert reason in refused(columns, [row], "--mode", "append", *options)


def write_with_pyarrow(out, rows):
    table = pa.table({"id": [row[0] for row in rows], "p": [row[1] for row in rows]})
    pq.write_to_dataset(table, out, partition_cols=["p"])
    (out / "_SUCCESS").touch()


def write_with_duckdb(out, rows):
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t(id BIGINT, p TEXT)").executemany("INSERT INTO t VALUES (?, ?)", rows)
        connection.execute(f"COPY t TO '{out}' (FORMAT parquet, PARTITION_BY p)")


@pytest.mark.parametrize("write", [write_with_pyarrow, write_with_duckdb])
@pytest.mark.parametrize("mode", AFTER)
def test_a_table_that_another_tool_wrote(copy, out, write, mode):
    def spelled_in_several_ways(rows):
        return [(n, "é b/+" if p == "b" else p) for n, p in rows]

    write(out, spelled_in_several_ways(OLD))
    copy.ok(COLUMNS, spelled_in_several_ways(NEW), *BY_P, "--mode", mode)
    assert_rows(out, spelled_in_several_ways(AFTER[mode]))


def test_replace_partitions_does_not_double_a_number_that_is_spelled_with_zeros(penstock, copy, out):
    (out / "month=01").mkdir(parents=True)
    pq.write_table(pa.table({"id": [1]}), out / "month=01/a.parquet")
    done = penstock.run(*copy.command("id INTEGER, month INTEGER", [(2, 1)], "--mode", "replace-partitions"))
    assert arrow_table(out)["id"].to_pylist() == ([2] if done.returncode == 0 else [1])
    assert done.returncode == 0 or "month=01" in done.stderr


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_replace_needs_only_the_names_of_another_tools_columns(copy, out, unit):
    out.mkdir()
    pq.write_table(pa.table({"at": pa.array([0], pa.timestamp(unit))}), out / "a.parquet")
    copy.ok("at DATETIME", [("2024-01-02 03:04:05",)], "--mode", "replace")
    assert_rows(out, [(datetime(2024, 1, 2, 3, 4, 5),)])


def test_append_keeps_another_tools_narrow_type(copy, refused, out):
    out.mkdir()
    pq.write_table(pa.table({"id": pa.array([1], pa.int16())}), out / "a.parquet")
    assert "smallint" in refused("id INTEGER", [(40000,)], "--mode", "append")
    copy.ok("id INTEGER", [(2,)], "--mode", "append")
    assert [pq.read_schema(file).types for file in data_files(out)] == [[pa.int16()]] * 2
    assert_rows(out, [(1,), (2,)])


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_table_keeps_its_state_in_another_place(copy, out, tmp_path, relocate):
    copy.ok(COLUMNS, OLD, *BY_P, "--run-id", "first")
    relocate(out, tmp_path / "moved")
    left = snapshot(out)
    assert copy.ok(COLUMNS, OLD, "--mode", "append", "--run-id", "first", to="moved")["skipped"]
    copy.ok(COLUMNS, NEW, "--mode", "replace-partitions", to="moved")
    assert_rows(tmp_path / "moved", AFTER["replace-partitions"])
    assert snapshot(out) == left


@pytest.mark.parametrize("own_table", [False, True])
@pytest.mark.parametrize(
    "name", ["notes.txt", ".bashrc", "photos/x", "p=a/notes.txt", "_backup/x", "2024", "x.parquet"]
)
def test_replace_refuses_a_directory_that_holds_anything_else(copy, refused, out, own_table, name):
    if own_table:
        copy.ok(COLUMNS, OLD, *BY_P)
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text("precious")
    assert name.removesuffix("/x") in refused(COLUMNS, NEW, *BY_P, "--mode", "replace")


def test_replace_refuses_a_directory_of_tables(copy, refused):
    copy.ok(COLUMNS, OLD, to="lake/orders")
    assert "orders" in refused(COLUMNS, NEW, "--mode", "replace", to="lake")
    copy.ok("other", [(1,)], to="exports/other.parquet")
    assert "other.parquet" in refused(COLUMNS, NEW, "--mode", "replace", to="exports")


def test_replace_does_not_follow_a_link_out_of_the_table(copy, refused, out, tmp_path):
    copy.ok(COLUMNS, OLD, *BY_P)
    (out / "p=a").rename(tmp_path / "elsewhere")
    (out / "p=a").symlink_to(tmp_path / "elsewhere")
    assert "p=a" in refused(COLUMNS, NEW, *BY_P, "--mode", "replace")


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark streaming"),
        ("base_0000001/bucket_00000", "transactional Hive"),
        ("p=a/delta_0000002_0000002/bucket_00000", "transactional Hive"),
    ],
)
def test_tables_with_a_log_of_their_own_are_refused_by_name(penstock, refused, out, marker, name):
    write_with_pyarrow(out, OLD)
    (out / marker).parent.mkdir()
    (out / marker).touch()
    for mode in MODES:
        assert name in refused(COLUMNS, NEW, *BY_P, "--mode", mode)
    for command in ("ls", "schema"):
        assert name in penstock.fails(command, out).stderr


@pytest.mark.parametrize(("to", "permissions"), [("out", 0o2750), ("out.parquet", 0o600)])
def test_replace_keeps_permissions(copy, tmp_path, to, permissions):
    path = tmp_path / to
    copy.ok(COLUMNS, OLD, to=to)
    owner = (12345, 12346) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(permissions)
    copy.ok(COLUMNS, NEW, "--mode", "replace", to=to)
    after = path.stat()
    assert (stat.S_IMODE(after.st_mode), after.st_uid, after.st_gid) == (permissions, *owner)
    assert_rows(path, NEW)


@pytest.mark.parametrize("mode", AFTER)
def test_the_working_directory_as_destination_stays_the_same_directory(copy, out, mode):
    out.mkdir()
    inode = out.stat().st_ino
    copy.ok(COLUMNS, OLD, *BY_P, to=".", cwd=out)
    copy.ok(COLUMNS, NEW, *BY_P, "--mode", mode, to=".", cwd=out)
    assert out.stat().st_ino == inode
    assert_rows(out, AFTER[mode])


@pytest.mark.parametrize(("suffix", "mode"), [("", "append"), ("", "replace"), (".parquet", "replace")])
def test_a_link_as_destination_stays_a_link(copy, tmp_path, suffix, mode):
    real, link = tmp_path / f"disk/real{suffix}", tmp_path / f"link{suffix}"
    copy.ok(COLUMNS, OLD, to=real)
    link.symlink_to(real)
    copy.ok(COLUMNS, NEW, "--mode", mode, to=link)
    assert link.is_symlink()
    assert_rows(real, AFTER[mode])


@pytest.mark.parametrize(
    ("options", "statuses", "expected"),
    [
        (("--mode", "append"), [0, 0], OLD * 2),
        (("--mode", "append", "--run-id", "r"), [0, 0], OLD),
        (("--mode", "replace"), [0, 0], OLD),
        (("--mode", "create"), [0, 1], OLD),
    ],
)
def test_a_second_writer_waits_for_the_first(penstock, out, tmp_path, options, statuses, expected):
    source = make_database(tmp_path / "s.db", f"CREATE TABLE t({COLUMNS})", OLD)
    with closing(sqlite3.connect(tmp_path / "s.db", isolation_level=None)) as lock:
        # Whichever run gets the table first holds it until the database lets it read.
        lock.execute("BEGIN EXCLUSIVE")
        runs = [penstock.start("copy", source, out, "--table", "t", *options) for _ in range(2)]
        read_until([run.stderr.fileno() for run in runs], "waiting for another penstock run")
    assert sorted(penstock.finish(run).returncode for run in runs) == statuses
    assert_rows(out, expected)


def test_a_crowd_of_appends_loses_nothing(penstock, copy, out, tmp_path):
    commands = [copy.command(COLUMNS, [(i, "a")], *BY_P, "--mode", "append") for i in range(8)]
    runs = [penstock.start(*command, "--quiet") for command in commands]
    assert [(done.returncode, done.stderr) for done in map(penstock.finish, runs)] == [(0, "")] * 8
    assert_rows(out, [(i, "a") for i in range(8)])
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("mode", AFTER)
def test_state_that_cannot_be_understood_is_refused(copy, refused, out, mode):
    copy.ok(COLUMNS, OLD, *BY_P)
    state = out / "_penstock/table.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"format_version": 999}))
    assert "later version" in refused(COLUMNS, NEW, *BY_P, "--mode", mode)
    state.write_text("{")
    assert "table.json is damaged" in refused(COLUMNS, NEW, *BY_P, "--mode", mode)
    shutil.rmtree(state.parent)
    copy.ok(COLUMNS, NEW, *BY_P, "--mode", mode)
    assert_rows(out, AFTER[mode])
