"""A migration that is killed, or whose source changes, shows only whole partitions, and a rerun finishes it."""

import shutil
from contextlib import suppress
from itertools import count
from queue import SimpleQueue

import pytest
from catalogs import MetastoreCatalog
from migrations import DAYS, add_day, data, define_days, outcomes, registered
from store_targets import contents
from trees import write_tree

from tools.services.http_proxy import Cut
from tools.services.metastore_mock import ThrownError

OLD = {"a": b"old a\n", "b": b"old b\n"}
NEW = {"b": b"new b\n", "c": b"new c\n"}


@pytest.fixture
def old(mock_metastore):
    return MetastoreCatalog(mock_metastore)


def fill(directories, files):
    for directory in directories:
        shutil.rmtree(directory)
        write_tree(directory, files)


@pytest.mark.parametrize("after", [False, True], ids=["before the call", "after the call"])
@pytest.mark.parametrize("again", [False, True], ids=["first run", "next day"])
def test_a_kill_at_any_call_of_the_metastore(penstock, old, mock_metastore, again, after):
    define_days(old, days=[])
    places = [add_day(old, "t", DAYS[0]), old.define("whole", "v string")]
    for doomed in count():
        new = MetastoreCatalog(mock_metastore)
        command = ("migrate", old.place, new.place, "-j", "2")
        if again:
            fill(places, OLD)
            penstock.ok(*command)
        fill(places, NEW)
        started, calls = SimpleQueue(), count()

        def around(_method, make, doomed=doomed, started=started, calls=calls):
            if next(calls) != doomed:
                return make()
            with suppress(ThrownError):
                after and make()
            started.get().kill()
            raise ConnectionError

        mock_metastore.around = around
        started.put(run := penstock.start(*command))
        status = penstock.finish(run).returncode
        mock_metastore.around = lambda _method, make: make()
        assert registered(new) in ({}, {DAYS[0]: OLD}, {DAYS[0]: NEW})
        assert not new.table("whole") or data(new.home / "whole") in (OLD, NEW)
        penstock.ok(*command)
        assert (registered(new), data(new.table("whole").location)) == ({DAYS[0]: NEW}, NEW)
        assert not list(new.home.rglob("*incomplete"))
        if status == 0:
            break
    assert doomed > 10


@pytest.mark.parametrize("kind", ["catalog", "dump"])
@pytest.mark.parametrize("table", ["t", "whole"])
@pytest.mark.parametrize("again", [False, True], ids=["first run", "next day"])
def test_a_kill_after_any_change_to_a_bucket(penstock, old, s3, kind, table, again):
    penstock.env |= s3.direct_env | {"PENSTOCK_LEASE_SECONDS": "2"}
    define_days(old, days=[])
    places = [add_day(old, "t", "1"), old.define("whole", "v string")]
    for doomed in count():
        target = f"{kind}:{s3.url}/{doomed}"
        command = ("migrate", old.place, target, "--table", table)
        if again:
            fill(places, OLD)
            penstock.ok(*command)
        fill(places, NEW)
        started, changes = SimpleQueue(), count()

        def rule(request, doomed=doomed, started=started, changes=changes):
            if request.method in ("GET", "HEAD") or "lock" in request.target or next(changes) != doomed:
                return None
            started.get().kill()
            return Cut.REQUEST

        s3.proxy.rule = rule
        started.put(run := penstock.start(*command, env=s3.env))
        status = penstock.finish(run).returncode
        read = ("copy", target, "-", "--table", table, "--columns", "v", "--no-header")
        seen = penstock.run(*read)
        whole = [b"".join(files.values()).decode() for files in (OLD, NEW)]
        # A partition is withdrawn while its files are exchanged.
        assert seen.returncode != 0 or seen.stdout in whole or (seen.stdout, table, kind) == ("", "t", "catalog")
        s3.put(f"{doomed}/{table}/_penstock/lock", b"")
        penstock.ok(*command)
        assert penstock.ok(*read).stdout == whole[1]
        assert not [name for name in contents(s3, f"{doomed}/") if "staging" in name or "incomplete" in name]
        if status == 0:
            break
    assert doomed > 4


@pytest.mark.parametrize("change", ["rewritten", "added", "removed", "always"])
def test_a_source_that_changes_meanwhile(penstock, old, s3, change):
    penstock.env |= s3.env
    define_days(old, days=DAYS[:1])
    busy = add_day(old, "t", "busy", OLD)
    times = count()

    def rule(request):
        if request.method != "PUT" or not request.target.split("?")[0].endswith("/a"):
            return
        time = next(times)
        if change == "always":
            write_tree(busy, {"a": b"%d\n" % time})
        elif time == 0:
            add_day(old, "t", "late")
            (busy / "b").unlink() if change == "removed" else write_tree(
                busy, {"b" if change == "rewritten" else "c": b"new b\n"}
            )

    s3.proxy.rule = rule
    done = penstock.run("migrate", old.place, f"catalog:{s3.url}")
    listed = [each["name"] for each in penstock.json("ls", f"catalog:{s3.url}/t")["entries"]]
    if change == "always":
        assert "partition dt=busy: the source changed each time" in done.stderr
        assert (done.returncode, listed) == (1, [f"dt={DAYS[0]}"])
        return
    assert (done.returncode, listed) == (0, [f"dt={DAYS[0]}", "dt=busy", "dt=late"])
    assert contents(s3, "t/dt=busy/") == data(busy)


def test_a_refusal_by_the_metastore_stops_one_table(penstock, old, mock_metastore):
    new = MetastoreCatalog(mock_metastore)
    for name in ("a", "b"):
        define_days(old, name)
    refusals = count()

    def around(method, make):
        if method == "add_partitions_req" and next(refusals) == 0:
            raise ThrownError(3, "Permission denied")
        return make()

    mock_metastore.around = around
    assert "a: the metastore refused" in penstock.fails("migrate", old.place, new.place, "-j", "1").stderr
    assert (registered(new, "a"), registered(new, "b")) == ({}, registered(old, "b"))
    report = penstock.json("migrate", old.place, new.place)
    assert (outcomes(report), report["files"]) == ({"a": "updated", "b": "unchanged"}, 0)
    assert registered(new, "a") == registered(old, "a")


def test_two_runs_at_once(penstock, old, mock_metastore):
    new = MetastoreCatalog(mock_metastore)
    define_days(old, days=[str(day) for day in range(100)])
    runs = [penstock.start("migrate", old.place, new.place, "--json") for _ in range(2)]
    assert sorted(penstock.report(run)["files"] for run in runs) == [0, 100]
    assert registered(new) == registered(old)
