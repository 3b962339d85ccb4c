"""`penstock sync` on this machine's disks. test_sync_stores.py and test_hdfs.py have the other stores."""

import os
import random
import resource
import signal
import stat
import time

import pytest
from peak_memory import PRINT_PEAK_KIB
from trees import MIB, ODD_NAMES, changes, flip, noise, read_tree, write_tree
from waiting import wait_until


@pytest.fixture
def src(tmp_path):
    (tmp_path / "src").mkdir()
    return tmp_path / "src"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_contents_go_into_the_destination_and_a_rerun_moves_nothing(penstock, src, out):
    files = write_tree(src, {name: name.encode() for name in [*ODD_NAMES, "line\nbreak"]} | {"nil": b""})
    (src / os.fsdecode(b"latin\xe9")).write_bytes(b"x")
    (src / "empty/inner").mkdir(parents=True)
    report = penstock.json("sync", src, out / "deep/er")
    assert read_tree(out / "deep/er") == read_tree(src)
    assert (out / "deep/er/empty/inner").is_dir()
    assert (report["files"], report["bytes"]) == (len(files) + 1, sum(map(len, files.values())) + 1)
    again = penstock.json("sync", src, out / "deep/er")
    assert (again["files"], again["unchanged"]) == (0, report["files"])


@pytest.mark.parametrize("size", [1, 300_000, 70 * MIB + 5])
def test_a_change_of_the_same_size_and_time_is_noticed(penstock, src, out, size):
    files = write_tree(src, {"changed": noise(size), "same": b"same"})
    penstock.ok("sync", src, out, "--preserve", "times")
    assert read_tree(out) == files
    before, untouched = (src / "changed").stat(), (out / "same").stat().st_ino
    files |= write_tree(src, {"changed": flip(files["changed"], size - 1)})
    os.utime(src / "changed", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changes(penstock.json("sync", src, out, "-v")) == {"changed": "replace"}
    assert read_tree(out) == files
    assert (out / "same").stat().st_ino == untouched


def test_other_ways_to_compare(penstock, src, out):
    write_tree(src, {"older": b"new", "newer": b"new", "longer": b"long", "same": b"old"})
    write_tree(out, dict.fromkeys(("older", "newer", "longer", "same"), b"old"))
    for name, seconds in {"older": 1000, "newer": 4e9, "longer": 1000, "same": 1000}.items():
        os.utime(src / name, (seconds, seconds))

    def picked(rule):
        return set(changes(penstock.json("sync", src, out, "--compare", rule, "--dry-run")))

    assert picked("size") == {"longer"}
    assert picked("time") == {"longer", "newer"}
    assert picked("contents") == {"longer", "newer", "older"}
    assert picked("nothing") == {"longer", "newer", "older", "same"}


@pytest.mark.parametrize("seed", range(5))
def test_any_tree_becomes_any_other(penstock, src, out, seed):
    rng = random.Random(seed)

    def tree():
        paths = ["/".join([*rng.choices(["d", "e", "_f"], k=rng.randrange(4)), rng.choice("xyz")]) for _ in range(60)]
        return {path: noise(rng.choice([0, 9, 5000]), rng.randrange(2)) for path in paths}

    old, new = write_tree(out, tree()), write_tree(src, tree())
    expected = dict.fromkeys(old.keys() - new.keys(), "delete")
    expected |= {path: "replace" if path in old else "copy" for path in new if old.get(path) != new[path]}
    command = ("sync", src, out, "--delete", "-j", rng.choice([1, 3, 16]))
    assert changes(penstock.json(*command, "--dry-run")) == expected
    assert read_tree(out) == old
    assert changes(penstock.json(*command, "-v")) == expected
    assert read_tree(out) == new
    assert {path.relative_to(out) for path in out.rglob("*")} == {path.relative_to(src) for path in src.rglob("*")}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--include *.log", "a.log logs/b.log logs/2024/c.log"),
        ("--include /*.log", "a.log"),
        ("--include logs/*.log", "logs/b.log"),
        ("--include logs/**/*.log", "logs/b.log logs/2024/c.log"),
        ("--include 20[0-9][0-9]", "logs/2024/c.log logs/2024/d.tmp"),
        ("--include logs --exclude *.tmp", "logs/b.log logs/2024/c.log x/logs"),
        ("--exclude logs/", "a.log x/logs"),
        ("--exclude /logs --exclude ?.log", "x/logs"),
    ],
)
def test_patterns(penstock, src, out, options, expected):
    write_tree(src, dict.fromkeys(["a.log", "logs/b.log", "logs/2024/c.log", "logs/2024/d.tmp", "x/logs"], b"x"))
    penstock.ok("sync", src, out, *options.split())
    assert set(read_tree(out)) == set(expected.split())
    assert all(any(path.iterdir()) for path in out.rglob("*") if path.is_dir())


def test_only_delete_removes_and_it_spares_what_is_not_selected(penstock, src, out, tmp_path):
    write_tree(src, {"a": b"a"})
    spared = write_tree(out, {"old/keep.me": b"", "kept/inner": b""})
    write_tree(out, {"old/gone": b"", "gone/deep/file": b""})
    elsewhere = write_tree(tmp_path / "elsewhere", {"precious": b"x"})
    (out / "link").symlink_to(tmp_path / "elsewhere")
    assert penstock.json("sync", src, out)["deleted"] == 0
    assert penstock.json("sync", src, out, "--delete", "--include", "nothing")["deleted"] == 0
    assert penstock.json("sync", src, out, "--delete", "--exclude", "*.me", "--exclude", "kept")["deleted"] == 3
    assert read_tree(out) == spared | {"a": b"a"}
    assert sorted(os.listdir(out)) == ["a", "kept", "old"]  # noqa: PTH208
    assert read_tree(tmp_path / "elsewhere") == elsewhere


def test_deleting_much_needs_a_word(penstock, src, out):
    old = write_tree(out, {str(i): b"" for i in range(11)})
    assert "has only 0 files" in penstock.fails("sync", src, out, "--delete").stderr
    write_tree(src, {"new": b""})
    assert "--max-delete 11" in penstock.fails("sync", src, out, "--delete").stderr
    assert "--max-delete is 10" in penstock.fails("sync", src, out, "--delete", "--max-delete", 10).stderr
    assert "no file or directory" in penstock.fails("sync", "typo", out, "--delete", "--max-delete", 11).stderr
    assert read_tree(out) == old
    penstock.ok("sync", src, out, "--delete", "--max-delete", 11)
    assert read_tree(out) == {"new": b""}


def test_a_home_is_never_emptied(penstock, src, tmp_path):
    write_tree(src, {"new": b""})
    old = write_tree(tmp_path / "homes", {"me/notes": b"x"})
    for place in ("homes/me", "homes"):
        done = penstock.fails("sync", src, place, "--delete", env={"HOME": tmp_path / "homes/me"}, code=2)
        assert "holds your home" in done.stderr
    assert read_tree(tmp_path / "homes") == old


def test_places_may_not_overlap(penstock, src, tmp_path):
    files = write_tree(src, {"inner/a": b"a"})
    (tmp_path / "alias").symlink_to(src)
    for places in (("src", "src"), ("src", "src/new"), ("alias/inner", "src"), ("src/inner/a", "alias/inner")):
        assert "overlap" in penstock.fails("sync", *places, code=2).stderr
    assert read_tree(src) == files


def test_one_file(penstock, src, out):
    write_tree(src, {"a": b"a"})
    for place in ("out/named", "out", "out/into/"):
        penstock.ok("sync", "src/a", place)
    assert read_tree(out) == dict.fromkeys(("named", "a", "into/a"), b"a")


@pytest.mark.parametrize("ours", ["x", "x/inner"])
def test_a_file_and_a_directory_never_replace_each_other(penstock, src, out, ours):
    write_tree(src, {ours: b"new"})
    old = write_tree(out, {"x/inner" if ours == "x" else "x": b"old"})
    assert "as it is in the source" in penstock.fails("sync", src, out, "--delete").stderr
    assert read_tree(out) == old


def test_nothing_is_written_through_a_link(penstock, src, out, tmp_path):
    write_tree(src, {"d/a": b"a"})
    (tmp_path / "elsewhere").mkdir()
    out.mkdir()
    (out / "d").symlink_to(tmp_path / "elsewhere")
    penstock.fails("sync", src, out)
    assert read_tree(tmp_path / "elsewhere") == {}


def test_links_in_the_source(penstock, src, out, tmp_path):
    write_tree(tmp_path / "elsewhere", {"inner": b"i"})
    write_tree(src, {"a": b"a"})
    (src / "file").symlink_to("a")
    (src / "directory").symlink_to(tmp_path / "elsewhere")
    for patterns in ((), ("--include", "inner")):
        assert "--links follow" in penstock.fails("sync", src, out, *patterns).stderr
    assert not out.exists()
    assert penstock.json("sync", src, out, "--links", "skip")["skipped"] == 2
    assert read_tree(out) == {"a": b"a"}
    penstock.ok("sync", src, out, "--links", "follow")
    assert read_tree(out) == {"a": b"a", "file": b"a", "directory/inner": b"i"}
    (tmp_path / "elsewhere/back").symlink_to(src)
    assert "circle" in penstock.fails("sync", src, out, "--links", "follow").stderr
    os.mkfifo(src / "pipe")
    assert "no file or directory" in penstock.fails("sync", src, out, "--links", "follow", "--exclude", "back").stderr


def test_a_copy_is_no_more_open_than_its_source_or_what_it_replaces(penstock, src, out):
    write_tree(src, {"secret": b"s", "private/a": b"a", "open": b"o", "replaced": b"new"})
    write_tree(out, {"replaced": b"old"})
    for path, bits in {
        src / "secret": 0o600,
        src / "private": 0o700,
        src / "open": 0o777,
        out / "replaced": 0o640,
    }.items():
        path.chmod(bits)
    penstock.ok("sync", src, out, umask=0o022)
    assert [mode(out / name) for name in ("secret", "private", "open", "replaced")] == [0o600, 0o700, 0o755, 0o640]


def test_preserving_also_mends_files_that_are_not_copied(penstock, src, out):
    write_tree(src, {"d/a": b"a", "d/b": b"b"})
    write_tree(out, {"d/a": b"a"})
    for name, bits in {"d/a": 0o666, "d/b": 0o4751, "d": 0o770}.items():
        (src / name).chmod(bits)
        os.utime(src / name, ns=(0, 1_234_567_890_123_456_789))
    command = ("sync", src, out, "-v", "--preserve", "permissions,times")
    assert changes(penstock.json(*command)) == {"d/a": "update", "d/b": "copy"}
    assert [mode(out / name) for name in ("d/a", "d/b", "d")] == [0o666, 0o751, 0o770]
    assert {path.stat().st_mtime_ns for path in out.rglob("*")} == {(src / "d").stat().st_mtime_ns}
    assert changes(penstock.json(*command)) == {}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_preserving_owners(penstock, src, out):
    write_tree(src, {"a": b"a"})
    os.chown(src / "a", 1, 54321)
    penstock.ok("sync", src, out, "--preserve", "owner,group")
    assert ((out / "a").stat().st_uid, (out / "a").stat().st_gid) == (1, 54321)


def start_slowly(penstock, src, out, *options):
    """Returns once the one large file is on its way, which it will be for seconds."""
    process = penstock.start("sync", src, out, "--bandwidth", "256k", *options)
    wait_until(lambda: any(path.stat().st_size for path in out.glob(".*.penstock-pending")), process)
    return process


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_shows_no_part_of_a_file_and_deletes_nothing(penstock, src, out, number):
    files = write_tree(src, {"large": noise(20 * MIB), "_SUCCESS": b""})
    old = write_tree(out, {"large": b"old", "extra": b"x"})
    process = start_slowly(penstock, src, out, "--delete")
    process.send_signal(number)
    message = penstock.finish(process).stderr
    if number == signal.SIGINT:
        assert "run this again" in message
        assert read_tree(out) == old
    assert {name: data for name, data in read_tree(out).items() if not name.startswith(".")} == old
    penstock.ok("sync", src, out)
    assert read_tree(out) == files | {"extra": b"x"}


def test_a_source_that_changes_meanwhile_is_not_published(penstock, src, out):
    write_tree(src, {"a": noise(400_000)})
    out.mkdir()
    process = penstock.start("sync", src, out, "--bandwidth", "256k")
    with (src / "a").open("r+b", buffering=0) as file:
        while process.poll() is None:
            file.seek(0)
            file.write(os.urandom(8))
            os.utime(src / "a")
            time.sleep(0.01)
    assert "changed while it was being copied" in penstock.finish(process).stderr
    assert read_tree(out) == {}


def test_a_full_disk_leaves_the_old_file(penstock, src, out):
    write_tree(src, {"a": noise(MIB)})
    old = write_tree(out, {"a": b"old", "extra": b""})
    done = penstock.fails(
        "sync", src, out, "--delete", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    )
    assert f"copying to {out}/a" in done.stderr
    assert read_tree(out) == old


def test_the_bandwidth_is_that_of_all_workers_together(penstock, src, out):
    write_tree(src, {str(i): noise(64 << 10) for i in range(8)})
    assert penstock.json("sync", src, out, "--bandwidth", "1M", "-j", 8)["seconds"] >= 0.39


def test_a_tree_is_not_held_in_memory(penstock, src, out):
    for directory in range(30):
        (src / str(directory)).mkdir()
        for name in range(300):
            (src / f"{directory}/{name}").touch()
    with (src / "large").open("wb") as file:
        file.truncate(100 * MIB)
    done = penstock.ok("sync", src, out, "--memory", "64M", wrapper=PRINT_PEAK_KIB)
    assert "9,001 files" in done.stderr
    assert sum(1 for _ in out.rglob("*")) == 9031
    assert "ASAN_OPTIONS" in os.environ or int(done.stdout) < 64 << 10


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sqlite:a.db out", "sync is for files"),
        ("src -", "sync is for files"),
        ("src out --preserve time", "did you mean"),
        ("src out --preserve block-size", "only from HDFS to HDFS"),
        ("src out --replication 2", "destination on HDFS"),
        ("src out --max-delete 3", "needs --delete"),
        ("src out --bandwidth 10", "at least 1"),
        ("src out --exclude /", "can match nothing"),
    ],
)
def test_wrong_usage(penstock, src, out, words, message):
    assert message in penstock.fails("sync", *words.split(), code=2).stderr
    assert not out.exists()
