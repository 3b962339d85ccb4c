"""The command line: statuses, reports, hints and the progress bar."""

import json
import os
import pty
import re
import signal
from pathlib import Path

import pytest
from readers import assert_rows, data_files, snapshot
from sqlite_files import make_database, numbers
from waiting import read_until, wait_for_staged_data

ROWS = [(1, 2.5, "DE"), (2, None, "DE"), (3, 4.0, "JP")]
SHOP = "sqlite:shop.db"
COPY = ("copy", SHOP, "out", "--table", "orders")


@pytest.fixture(autouse=True)
def shop(tmp_path):
    script = """CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT, total REAL, country TEXT NOT NULL);
                CREATE VIEW orders AS SELECT * FROM t"""
    make_database(tmp_path / "shop.db", script, ROWS)


def test_the_summary_goes_to_standard_error(penstock):
    done = penstock.ok(*COPY, "--partition-by", "country")
    assert done.stdout == ""
    assert re.match(r"Copied 3 rows from orders to out in [\d.]+ s", done.stderr)
    assert "in 2 files, 2 partitions" in done.stderr
    assert re.search("mostly for (the source|encoding|the destination)", done.stderr)


def test_json_describes_what_was_written(penstock, tmp_path):
    report = penstock.json(*COPY, "--partition-by", "country")
    size = sum(file.stat().st_size for file in data_files(tmp_path / "out"))
    assert report.items() >= {"rows": 3, "bytes": size, "files": 2, "partitions": 2, "warnings": []}.items()
    assert isinstance(report["seconds"], float)
    assert [column["type"] for column in report["columns"]] == ["bigint", "double", "string"]


def test_quiet_prints_only_warnings_and_errors(penstock, tmp_path):
    done = penstock.ok(*COPY, "--quiet")
    assert (done.stdout, done.stderr) == ("", "")
    assert_rows(tmp_path / "out", ROWS)
    done = penstock.fails(*COPY, "-q", "--json")
    assert (done.stdout, done.stderr.split(": ")[:2]) == ("", ["penstock", "error"])
    odd = make_database(tmp_path / "odd.db", "CREATE TABLE t(n INTEGER)", [("x",)])
    assert re.fullmatch(
        "penstock: warning: column n .*\n", penstock.ok("copy", odd, "odd", "--table", "t", "-q").stderr
    )


@pytest.mark.parametrize("to", ["out", "new/table", "new.parquet"])
def test_a_dry_run_shows_the_plan_and_changes_nothing(penstock, tmp_path, to):
    penstock.ok(*COPY)
    before = snapshot(tmp_path)
    command = ("copy", SHOP, to, "--table", "orders", "--mode", "replace", "--cast", "total=decimal(9,2)", "--dry-run")
    assert re.search(r"total +decimal\(9,2\) +REAL", penstock.ok(*command).stdout)
    assert penstock.json(*command).items() >= {"dry_run": True, "rows": 0, "files": 0}.items()
    assert snapshot(tmp_path) == before


def test_a_dry_run_fails_where_the_run_would(penstock):
    penstock.ok(*COPY)
    assert "already holds a table" in penstock.fails(*COPY, "--dry-run").stderr
    assert "lacks total" in penstock.fails(*COPY, "--dry-run", "--mode", "append", "--columns", "id,country").stderr


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (("cpy",), "copy"),
        (("copy", SHOP, "out", "--tabel", "orders"), "--table"),
        (("copy", SHOP, "out", "--table", "ordres"), "orders"),
        (("copy", SHOP, "out", "--query", "SELECT * FROM ordres"), "orders"),
        (("copy", "sqlit://shop.db", "out", "--table", "orders"), "sqlite"),
        (("ls", "shop.bd"), "shop.db"),
        ((*COPY, "--partition_by=country"), "--partition-by"),
        ((*COPY, "--columns", "id,totl"), "total"),
        ((*COPY, "--where", "totl > 1"), "total"),
        ((*COPY, "--rename", "totl=sum"), "total"),
        ((*COPY, "--cast", "totl=string"), "total"),
        ((*COPY, "--cast", "total=strng"), "string"),
        ((*COPY, "--split-by", "totl"), "total"),
        ((*COPY, "--partition-by", "contry"), "country"),
        ((*COPY, "--mode", "apend"), "append"),
        ((*COPY, "--compression", "zsdt"), "zstd"),
        ((*COPY, "--timezone", "Europe/Berln"), "Europe/Berlin"),
    ],
)
def test_did_you_mean(penstock, tmp_path, words, meant):
    done = penstock.run(*words)
    assert done.returncode in (1, 2)
    assert f"did you mean {meant}" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shop.db"]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (("copy", SHOP), "DEST"),
        (("copy", SHOP, "out"), "--table or --query"),
        (("copy", SHOP, "", "--table", "t"), "empty"),
        (("copy", "shop.db", "out", "--table", "t"), "sqlite:shop.db"),
        (("copy", SHOP, "out.txt", "--table", "t"), "--format"),
        (("copy", SHOP, "out.csv", "--table", "t", "--compression", "gzip"), ".csv.gz"),
        (("copy", SHOP, "nosuch://x/out", "--table", "t"), "nosuch://"),
        ((*COPY, "--query", "SELECT 1"), "--query"),
        ((*COPY, "surplus"), "surplus"),
        ((*COPY, "--nonsense"), "--nonsense"),
        ((*COPY, "--where", ""), "--where"),
        ((*COPY, "--limit", "-1"), "--limit"),
        ((*COPY, "--limit", "ten"), "--limit"),
        ((*COPY, "-j", "0"), "--jobs"),
        ((*COPY, "--memory", "512"), "512MiB"),
        ((*COPY, "--file-size", "big"), "--file-size"),
        ((*COPY, "--rename", "id"), "OLD=NEW"),
        ((*COPY, "--rename", "total=ID"), "'ID'"),
        ((*COPY, "--cast", "total=decimal(39,2)"), "38"),
    ],
)
def test_wrong_usage_exits_with_2(penstock, tmp_path, words, reason):
    done = penstock.fails(*words, code=2)
    assert reason in done.stderr
    assert done.stdout == ""
    assert [path.name for path in tmp_path.iterdir()] == ["shop.db"]


def test_help_and_version(penstock):
    overview = penstock.ok("--help").stdout
    for command in ("copy", "ls", "schema", "demo"):
        assert re.search(rf"^  {command} ", overview, re.MULTILINE)
        assert f"penstock {command}" in penstock.ok(command, "--help").stdout
    assert "Examples:" in penstock.ok("copy", "-h").stdout
    assert re.search(r"\d+\.\d+\.\d+", penstock.ok("--version").stdout)
    bare = penstock.fails(code=2)
    assert "copy" in bare.stdout + bare.stderr


def test_output_that_cannot_be_written_is_a_failure(penstock):
    with Path("/dev/full").open("w") as full:
        assert "standard output" in penstock.fails("ls", SHOP, stdout=full).stderr


def test_ls_shows_tables_partitions_and_files(penstock, tmp_path):
    def listed(place):
        return [(entry["name"], entry["kind"], entry["rows"]) for entry in penstock.json("ls", place)["entries"]]

    penstock.ok("copy", SHOP, "lake/orders", "--table", "t", "--partition-by", "country")
    penstock.ok("copy", SHOP, "one.parquet", "--table", "t")
    assert [entry[:2] for entry in listed(SHOP)] == [("orders", "view"), ("t", "table")]
    assert [entry[:2] for entry in listed("lake")] == [("orders", "table")]
    assert listed("lake/orders") == [("country=DE", "partition", 2), ("country=JP", "partition", 1)]
    assert listed((tmp_path / "one.parquet").as_uri()) == [("one.parquet", "file", 3)]
    assert re.search(r"country=DE +partition +2 ", penstock.ok("ls", "lake/orders").stdout)


def test_names_cannot_steer_the_terminal(penstock, tmp_path):
    source = make_database(tmp_path / "odd.db", 'CREATE TABLE "a\x1b[2Jb"(n)')
    assert "a [2Jb" in penstock.ok("ls", source).stdout


def test_schema_agrees_between_the_database_and_its_copies(penstock):
    penstock.ok("copy", SHOP, "out", "--table", "t", "--partition-by", "country")
    penstock.ok("copy", SHOP, "one.parquet", "--table", "t")
    original = penstock.json("schema", SHOP, "--table", "t")
    assert original["key"] == ["id"]
    assert [(column["name"], column["type"], column["source_type"]) for column in original["columns"]] == [
        ("id", "bigint", "INTEGER"),
        ("total", "double", "REAL"),
        ("country", "string", "TEXT"),
    ]
    assert penstock.json("schema", "one.parquet") == original
    assert penstock.json("schema", "out") == original | {"partition_by": ["country"]}
    assert re.search(r"country +string +TEXT +not null, partition", penstock.ok("schema", "out").stdout)


def test_progress_is_drawn_on_a_terminal_and_not_on_a_pipe(penstock, tmp_path):
    source = make_database(tmp_path / "big.db", f"CREATE TABLE t AS SELECT i, randomblob(500) FROM {numbers(40_000)}")
    stall = f"p=CASE WHEN i < 39000 THEN 0 ELSE (SELECT count(*) FROM {numbers()}) END"
    options = ("--table", "t", "--partition-by", stall, "-j", 1, "--memory", "64MiB")
    piped = penstock.start("copy", source, "piped", *options)
    wait_for_staged_data(tmp_path, piped)

    # By the time that this run draws, the other has been reading for longer.
    screen, terminal = pty.openpty()
    try:
        shown = penstock.start("copy", source, "shown", *options, stderr=terminal)
        assert re.search(r"\r\[[# ]+\] +\d+%  [\d,]+ rows  \S+ rows/s  \d+:\d\d left", read_until([screen], "left"))
        shown.send_signal(signal.SIGINT)
        assert "\r\x1b[Kpenstock: error: " in read_until([screen], "interrupted")
    finally:
        os.close(screen)
        os.close(terminal)
    piped.send_signal(signal.SIGINT)
    assert penstock.finish(piped).stderr == "penstock: error: interrupted; nothing was changed\n"


def test_json_is_one_line_even_with_a_warning(penstock, tmp_path):
    source = make_database(tmp_path / "odd.db", "CREATE TABLE t(n INTEGER)", [(1,), ("x",)])
    done = penstock.ok("copy", source, "out", "--table", "t", "--json")
    (line,) = done.stdout.splitlines()
    (warning,) = json.loads(line)["warnings"]
    assert warning in done.stderr
