"""Object stores behind a proxy that delays, refuses and cuts requests; and runs that are killed or held up."""

import itertools
import random
import signal
import threading
from collections import Counter
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from peak_memory import PRINT_PEAK_KIB
from readers import arrow_rows
from sqlite_files import make_database, numbers
from store_targets import leftovers, stored_rows, visible
from test_stores import COLUMNS, NEW, OLD, parquet_bytes, read_back
from waiting import PATIENCE_SECONDS, read_until, wait_until

from tools.services.http_proxy import Answer, Cut

QUICK_LEASE = {"PENSTOCK_LEASE_SECONDS": "0.5"}
QUICK_RETRIES = {"PENSTOCK_RETRY_SECONDS": "0.2"}


def writes(request, name):
    """Whether it writes an object with that in its name, which GCS has in the body."""
    in_body = "uploadType=multipart" in request.target and name in str(request.body.split(b"\r\n")[3])
    return in_body or (request.method == "PUT" and name in unquote(request.target))


def is_part(request):
    return len(request.body) > 1 << 20


@pytest.fixture
def big(tmp_path):
    """Makes in.parquet, which is three parts large, and gives its rows."""
    chance = random.Random(7)
    rows = [(n, chance.randbytes(18_000)) for n in range(1000)]
    pq.write_table(pa.table(list(zip(*rows, strict=True)), names=["id", "data"]), tmp_path / "in.parquet")
    return rows


@pytest.fixture
def stall(cloud):
    """A function of a condition. It holds the first request that meets it, and gives an event that says so."""
    released = threading.Event()

    def hold(condition):
        reached = threading.Event()

        def rule(request):
            if reached.is_set() or not condition(request):
                return None
            reached.set()
            released.wait()
            return Cut.REQUEST

        cloud.proxy.rule = rule
        return reached

    hold.release = released.set
    yield hold
    released.set()


@pytest.mark.parametrize(
    "fault", [Answer(503), Answer(429), Cut.REQUEST, Cut.ANSWER], ids=["503", "429", "cut", "lost"]
)
def test_every_request_may_fail_once(penstock, copy, cloud, big, fault):
    tries = Counter()

    def rule(request):
        part = request.headers.get("range") or request.headers.get("x-ms-range")
        boundary = request.headers.get("content-type", "").partition("boundary=")[2]  # New for each try.
        mark = (request.method, request.target, part, request.body[-300:].replace(boundary.encode(), b""))
        tries[mark] += 1
        return fault if tries[mark] % 2 == 1 and tries[mark] < 4 else None

    copy.ok("id INTEGER, data BLOB", [(-1, b"")], "--file-size", "1M", to=f"{cloud.url}/t")
    cloud.proxy.rule = rule
    penstock.ok("copy", "in.parquet", f"{cloud.url}/t", "--mode", "replace")
    assert stored_rows(cloud, "t") == read_back(penstock, f"{cloud.url}/t") == big
    assert leftovers(cloud, "t") == []
    assert "t/_penstock/lock" not in cloud.names()


@pytest.mark.parametrize("name", ["t", "t.parquet"])
def test_an_upload_that_keeps_being_cut_is_never_published(penstock, cloud, big, name):
    parts = itertools.count()
    cloud.proxy.rule = lambda request: Cut.REQUEST if is_part(request) and next(parts) > 0 else None
    assert "cannot write" in penstock.fails("copy", "in.parquet", f"{cloud.url}/{name}", env=QUICK_RETRIES).stderr
    assert cloud.names() == []
    if cloud.url.startswith("s3"):
        assert any(method == "DELETE" and "uploadId" in target for method, target in cloud.proxy.seen)


def test_a_part_that_is_garbled_on_its_way_is_not_stored(penstock, cloud, big):
    parts = itertools.count()

    def rule(request):
        if is_part(request) and next(parts) == 0:
            request.body = request.body[:5000] + bytes(8) + request.body[5008:]

    cloud.proxy.rule = rule
    done = penstock.run("copy", "in.parquet", f"{cloud.url}/t")
    assert stored_rows(cloud, "t") == (big if done.returncode == 0 else [])


@pytest.mark.parametrize("step", ["intent-", "p=c/", "table.json"])
def test_a_commit_that_is_refused_is_undone(copy, cloud, step):
    copy.ok(COLUMNS, OLD, "--partition-by", "p", to=f"{cloud.url}/t")
    before = cloud.names()
    cloud.proxy.rule = lambda request: Answer(403) if writes(request, step) else None
    assert "denied" in copy.fails(COLUMNS, NEW, "--partition-by", "p", "--mode", "replace", to=f"{cloud.url}/t")
    assert cloud.names() == before


@pytest.mark.parametrize("committed", [False, True])
def test_a_killed_replace_is_all_or_nothing_and_the_next_run_tidies(penstock, copy, cloud, stall, committed):
    table = f"{cloud.url}/t"
    copy.ok(COLUMNS, OLD, to=table)
    reached = stall((lambda r: r.method == "DELETE") if committed else lambda r: writes(r, "table.json"))
    doomed = penstock.start(*copy.command(COLUMNS, NEW, "--mode", "replace", to=table), env=QUICK_LEASE)
    wait_until(reached.is_set, doomed)
    doomed.kill()
    assert len(visible(cloud, "t")) == 2
    expected = NEW if committed else OLD
    assert read_back(penstock, table) == expected
    copy.ok(COLUMNS, [(9, "z")], "--mode", "append", to=table)
    assert stored_rows(cloud, "t") == [*expected, (9, "z")]
    assert leftovers(cloud, "t") == []


def test_a_killed_upload_shows_nothing(penstock, cloud, stall, big):
    parts = itertools.count()
    reached = stall(lambda request: is_part(request) and next(parts) == 1)
    doomed = penstock.start("copy", "in.parquet", f"{cloud.url}/t", env=QUICK_LEASE)
    wait_until(reached.is_set, doomed)
    doomed.kill()
    assert visible(cloud, "t") == []
    penstock.ok("copy", "in.parquet", f"{cloud.url}/t")
    assert stored_rows(cloud, "t") == big
    assert leftovers(cloud, "t") == []


def test_an_interrupt_ends_a_silent_upload_and_tidies(penstock, cloud, stall, big):
    reached = stall(is_part)
    run = penstock.start("copy", "in.parquet", f"{cloud.url}/t")
    wait_until(reached.is_set, run)
    run.send_signal(signal.SIGINT)
    assert "nothing was changed" in penstock.finish(run, timeout=45).stderr
    assert visible(cloud, "t") == []


def test_a_lease_is_renewed_while_another_writer_waits(penstock, copy, cloud, stall):
    table = f"{cloud.url}/t"
    reached = stall(lambda request: writes(request, "table.json"))
    first = penstock.start(*copy.command(COLUMNS, OLD, "--json", to=table), env={"PENSTOCK_LEASE_SECONDS": "6"})
    wait_until(reached.is_set, first)
    second = penstock.start(*copy.command(COLUMNS, NEW, "--mode", "append", "--json", to=table))
    read_until([second.stderr.fileno()], "waiting for another penstock run")
    lease = cloud.get("t/_penstock/lock")
    wait_until(lambda: cloud.get("t/_penstock/lock") != lease, second)
    stall.release()
    assert penstock.report(first)["rows"] == penstock.report(second)["rows"] == 2
    assert stored_rows(cloud, "t") == OLD + NEW


@pytest.mark.parametrize("step", ["intent-", "table.json"])
def test_a_writer_that_slept_through_its_lease_changes_nothing(penstock, copy, cloud, stall, step):
    table = f"{cloud.url}/t"
    reached = stall(lambda request: writes(request, step))
    sleeper = penstock.start(*copy.command(COLUMNS, OLD, "--mode", "append", to=table), env=QUICK_LEASE)
    wait_until(reached.is_set, sleeper)
    sleeper.send_signal(signal.SIGSTOP)
    copy.ok(COLUMNS, NEW, "--mode", "append", to=table)
    after = {name: cloud.get(name) for name in cloud.names()}
    stall.release()
    sleeper.send_signal(signal.SIGCONT)
    done = penstock.finish(sleeper)
    assert done.returncode == 1
    assert "another run took the lock" in done.stderr
    assert {name: cloud.get(name) for name in cloud.names()} == after
    assert stored_rows(cloud, "t") == NEW


def test_a_file_that_changes_while_it_is_read_is_refused(penstock, cloud, big, tmp_path):
    data = (tmp_path / "in.parquet").read_bytes()
    cloud.put("f.parquet", data)

    def rule(request):
        start = (request.headers.get("range") or request.headers.get("x-ms-range", "=0-")).split("=")[1].split("-")[0]
        if 0 < int(start) < len(data) // 2:
            cloud.proxy.rule = lambda _: None
            cloud.put("f.parquet", data[:-200_000] + bytes(8) + data[-199_992:])

    cloud.proxy.rule = rule
    assert "has changed" in penstock.fails("copy", f"{cloud.url}/f.parquet", "out").stderr


def meeting(count, condition):
    """A rule that holds the first such requests until that many have come, and a list that then says so."""
    barrier, arrivals, met = threading.Barrier(count, timeout=PATIENCE_SECONDS / 2), itertools.count(), []

    def rule(request):
        if condition(request) and next(arrivals) < count:
            met.append(barrier.wait())

    return rule, met


def test_parts_are_sent_and_fetched_side_by_side(penstock, cloud, big, tmp_path):
    cloud.proxy.rule, met = meeting(2, is_part)
    penstock.ok("copy", "in.parquet", f"{cloud.url}/f.parquet", env={"TMPDIR": tmp_path / "absent"})
    assert len(met) == 2

    def is_large_range(request):
        start, end = (request.headers.get("range") or request.headers.get("x-ms-range", "bytes=0-0"))[6:].split("-")
        return int(end) - int(start) > 1 << 20

    cloud.proxy.rule, met = meeting(2, is_large_range)
    cloud.proxy.fetched_bytes = 0
    penstock.ok("copy", f"{cloud.url}/f.parquet", "out", "-j", 1, env={"TMPDIR": tmp_path / "absent"})
    assert len(met) == 2
    assert cloud.proxy.fetched_bytes < 1.1 * len(cloud.get("f.parquet"))
    cloud.proxy.fetched_bytes = 0
    penstock.ok("copy", f"{cloud.url}/f.parquet", "ids", "--columns", "id")
    assert cloud.proxy.fetched_bytes < 1 << 20


def test_small_files_are_opened_side_by_side(penstock, cloud):
    for number in range(40):
        cloud.put(f"t/p={number}/f.parquet", parquet_bytes(id=[number]))
    opens = itertools.count()
    is_open = lambda request: request.method == "GET" and "f.parquet" in request.target  # noqa: E731
    # One is looked into for its format, then all are inspected, and then all are read.
    inspecting, inspected = meeting(8, lambda request: request.number > 2)
    # Of the ten workers, those that were let through may be waiting for their turn to write.
    reading, read = meeting(5, lambda request: request.number > 44)

    def rule(request):
        request.number = next(opens) if is_open(request) else 0
        return inspecting(request) or reading(request)

    cloud.proxy.rule = rule
    assert len(read_back(penstock, f"{cloud.url}/t")) == 40
    assert (len(inspected), len(read)) == (8, 5)
    assert len(cloud.proxy.seen) < 2 * 40 + 45


def test_a_small_table_takes_few_requests(copy, cloud):
    copy.ok(COLUMNS, OLD, to=f"{cloud.url}/t")
    assert len(cloud.proxy.seen) <= 22


@pytest.mark.cluster
def test_thousands_of_partitions_keep_to_the_limits(penstock, s3, tmp_path):
    source = make_database(
        tmp_path / "s.db", f"CREATE TABLE t AS SELECT i AS id, i % 3000 AS p FROM {numbers(300_000)}"
    )
    limited = ["bash", "-c", 'ulimit -n 256 && exec "$@"', "-", *PRINT_PEAK_KIB]
    command = ("copy", source, f"{s3.url}/t", "--table", "t", "--partition-by", "p")
    assert int(penstock.ok(*command, env=s3.direct_env, wrapper=limited).stdout) < 512 << 10
    assert len(visible(s3, "t")) == 3000
    penstock.ok("copy", f"{s3.url}/t", "back.parquet", env=s3.direct_env, wrapper=limited)
    assert sorted(arrow_rows(tmp_path / "back.parquet")) == [(n, n % 3000) for n in range(1, 300_001)]


@pytest.mark.cluster
def test_many_large_partitions_keep_to_a_small_budget(penstock, s3):
    query = f"SELECT i AS id, i / 2000 % 40 AS p, randomblob(1000) AS data FROM {numbers(320_000)}"
    source = make_database(penstock.cwd / "s.db", "CREATE TABLE t(x)")
    command = ("copy", source, f"{s3.url}/t", "--query", query, "--partition-by", "p", "--memory", "160M")
    assert int(penstock.ok(*command, env=s3.direct_env, wrapper=PRINT_PEAK_KIB).stdout) < 160 << 10
    assert len(visible(s3, "t")) == 40
    command = ("copy", f"{s3.url}/t", "back.parquet", "--memory", "160M")
    assert int(penstock.ok(*command, env=s3.direct_env, wrapper=PRINT_PEAK_KIB).stdout) < 160 << 10
    ids = pq.read_table(penstock.cwd / "back.parquet", columns=["id"])["id"].to_pylist()
    assert sorted(ids) == list(range(1, 320_001))
