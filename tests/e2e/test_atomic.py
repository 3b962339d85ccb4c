"""A run that is killed, interrupted or out of room leaves the destination as it was."""

import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from readers import assert_rows, data_files, snapshot
from sqlite_files import make_database, numbers
from waiting import wait_for_staged_data, wait_until

OLD = [(-1, b"old", "a"), (-2, b"old", "z")]
NEW = [(1, b"new", "a")]
FINITE = "SELECT 1 AS id, CAST('new' AS BLOB) AS v, 'a' AS p"
# Gives 20 MB that do not compress.
LARGE = f"SELECT i AS id, randomblob(1000) AS v, 'a' AS p FROM {numbers(20_000)}"
# Gives the same, and then searches for another row for ever.
ENDLESS = f"SELECT i AS id, randomblob(1000) AS v, 'a' AS p FROM {numbers()} WHERE i <= 20000"


class Scenario:
    """A destination in a directory of its own, and a run in some mode that is to change it."""

    def __init__(self, penstock, root, name, mode):
        self.source = make_database(penstock.home / "s.db", "CREATE TABLE t(id INTEGER, v BLOB, p TEXT)", OLD)
        self.root = root
        self.path = root / name
        self.options = ("--partition-by", "p") if mode == "replace-partitions" else ()
        self.mode = mode
        self.expected = {"append": OLD + NEW, "replace-partitions": [OLD[1], *NEW]}.get(mode, NEW)
        if mode != "create":
            penstock.ok("copy", self.source, self.path, "--table", "t", *self.options)
        self.before = snapshot(root)

    def command(self, query):
        return ("copy", self.source, self.path, "--query", query, "--mode", self.mode, "--memory", "64M", *self.options)

    def assert_rerun_succeeds(self, penstock):
        penstock.ok(*self.command(FINITE))
        assert_rows(self.path, self.expected)
        assert list(self.root.iterdir()) == [self.path]
        assert list(self.root.rglob("*.staged")) == []


@pytest.fixture(
    params=[
        ("out", "create"),
        ("out", "append"),
        ("out", "replace"),
        ("out", "replace-partitions"),
        ("out.parquet", "create"),
        ("out.parquet", "replace"),
    ],
    ids="-".join,
)
def scenario(request, penstock, tmp_path):
    return Scenario(penstock, tmp_path, *request.param)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_an_interrupted_run_leaves_nothing(penstock, scenario, number):
    run = penstock.start(*scenario.command(ENDLESS))
    wait_for_staged_data(scenario.root, run)
    run.send_signal(number)
    done = penstock.finish(run)
    assert done.returncode == -number
    assert "interrupted; nothing was changed" in done.stderr
    assert snapshot(scenario.root) == scenario.before
    scenario.assert_rerun_succeeds(penstock)


def test_a_killed_run_is_invisible_and_the_next_clears_up(penstock, scenario):
    files = data_files(scenario.root)
    run = penstock.start(*scenario.command(ENDLESS))
    wait_for_staged_data(scenario.root, run)
    run.kill()
    assert penstock.finish(run).returncode == -signal.SIGKILL
    assert data_files(scenario.root) == files
    if scenario.mode == "create":
        assert not scenario.path.exists()
    else:
        assert_rows(scenario.path, OLD)
    scenario.assert_rerun_succeeds(penstock)


def test_a_source_that_fails_late_leaves_nothing(penstock, scenario):
    query = f"SELECT * FROM ({LARGE}) WHERE json(iif(id < 20000, '1', '{{'))"
    assert "malformed JSON" in penstock.fails(*scenario.command(query)).stderr
    assert snapshot(scenario.root) == scenario.before


@pytest.mark.parametrize("limit", [0, 100_000])
def test_a_file_size_limit_leaves_nothing(penstock, scenario, limit):
    done = penstock.fails(
        *scenario.command(LARGE), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert "File too large" in done.stderr
    assert snapshot(scenario.root) == scenario.before
    scenario.assert_rerun_succeeds(penstock)


@pytest.fixture
def on_small_disk(tmp_path, tmp_path_factory):
    """A wrapper that runs a command with the contents of tmp_path on a 1 MiB disk, and then brings them back."""
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run([*private, *mount], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a file system in a private namespace")
    script = """
        set -e; disk=$1 spare=$2; shift 2
        cp -a "$disk/." "$spare"; mount -t tmpfs -o size=1m tmpfs "$disk"; cp -a "$spare/." "$disk"
        status=0; "$@" || status=$?
        find "$spare" -mindepth 1 -delete; cp -a "$disk/." "$spare"; umount "$disk"
        find "$disk" -mindepth 1 -delete; cp -a "$spare/." "$disk"; exit $status"""
    return [*private, "sh", "-c", script, "sh", tmp_path, tmp_path_factory.mktemp("spare")]


def test_a_full_disk_leaves_nothing(penstock, scenario, on_small_disk):
    assert "No space left" in penstock.fails(*scenario.command(LARGE), wrapper=on_small_disk).stderr
    assert snapshot(scenario.root) == scenario.before
    penstock.ok(*scenario.command(FINITE), wrapper=on_small_disk)
    assert_rows(scenario.path, scenario.expected)


def test_a_wait_for_a_locked_database_can_be_interrupted(penstock, tmp_path):
    source = make_database(penstock.home / "s.db", "CREATE TABLE t(id)")
    with closing(sqlite3.connect(penstock.home / "s.db", isolation_level=None)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        run = penstock.start("copy", source, "new/parents/out", "--table", "t")
        wait_until((tmp_path / "new").exists, run)
        run.send_signal(signal.SIGINT)
        assert penstock.finish(run).returncode == -signal.SIGINT
    assert snapshot(tmp_path) == {}
