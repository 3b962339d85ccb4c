"""What loading promises, checked alike on every database."""

import random
import signal
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from load_targets import TARGETS, every_target
from readers import assert_rows
from sqlite_files import BALLAST, Copier, make_database, numbers

KEYED = "id integer PRIMARY KEY, v text"


@pytest.fixture(params=every_target())
def target(request):
    return TARGETS[request.param](request)


@pytest.fixture
def load(penstock, target):
    """Loads small tables named t into the target."""
    copier = Copier(penstock)

    class Load:
        def ok(self, *args, **options):
            return copier.ok(*args, to=target.url, **options)

        def fails(self, *args, **options):
            return copier.fails(*args, to=target.url, **options)

    return Load()


def rows(target, table="t"):
    return target.query(f"SELECT * FROM {table} ORDER BY 1")


def write_files(directory, files):
    directory.mkdir(exist_ok=True)
    for number, columns in enumerate(files):
        pq.write_table(pa.table(columns), directory / f"{number}.parquet")


def test_missing_table_is_made_with_its_key_and_not_null(load, target):
    report = load.ok("id integer PRIMARY KEY, v text NOT NULL, w text", [(1, "a", None), (2, "", "é\t\\\n")])
    assert (report["rows"], report["table"].split(".")[-1]) == (2, "t")
    assert rows(target) == [(1, "a", None), (2, "", "é\t\\\n")]
    for values in ("1, 'again', NULL", "3, NULL, NULL"):
        with pytest.raises(Exception, match=r"(?i)unique|null|duplicate"):
            target.execute(f"INSERT INTO t VALUES ({values})")


def test_empty_source_makes_an_empty_table(load, target):
    load.ok(KEYED, [], "--to-table", "other")
    assert target.tables() == ["other"]
    assert target.query("SELECT id, v FROM other") == []


def test_create_takes_an_empty_table_and_refuses_a_full_one(load, target):
    target.execute(f"CREATE TABLE t({KEYED})")
    load.ok(KEYED, [(1, "a")])
    assert "already has rows" in load.fails(KEYED, [(2, "b")])
    assert rows(target) == [(1, "a")]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("append", [(1, "old"), (2, "old"), (3, "new"), (4, "new")]),
        ("replace", [(3, "new"), (4, "new")]),
    ],
)
def test_modes_keep_the_tables_views_and_indexes(load, target, mode, expected):
    target.execute(f"CREATE TABLE t({KEYED}); INSERT INTO t VALUES (1, 'old'), (2, 'old')")
    target.execute("CREATE VIEW seen AS SELECT * FROM t")
    target.execute("CREATE INDEX by_id ON t(id)")
    load.ok(KEYED, [(3, "new"), (4, "new")], "--mode", mode)
    assert rows(target, "seen") == expected
    target.execute("DROP INDEX by_id" + target.index_owner)


def test_upsert_and_update_go_by_the_key(load, target):
    target.execute(
        f"CREATE TABLE t({KEYED}, kept varchar(9) DEFAULT 'default'); INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'y')"
    )
    report = load.ok(KEYED, [(2, None), (3, "c")], "--mode", "upsert")
    assert (report["inserted"], report["updated"]) == (1, 1)
    assert rows(target) == [(1, "a", "x"), (2, None, "y"), (3, "c", "default")]

    report = load.ok("ID integer, V text", [(1, "changed"), (9, "absent")], "--mode", "update")
    assert report["warnings"] == ["1 row of the source matched none in the table"]
    assert rows(target) == [(1, "changed", "x"), (2, None, "y"), (3, "c", "default")]


def test_merge_needs_a_key_with_no_null_in_it(load, target):
    target.execute("CREATE TABLE t(a integer, b integer, v text); INSERT INTO t VALUES (1, 1, 'x'), (1, 2, 'y')")
    columns = "a integer, b integer, v text"
    assert "--key" in load.fails(columns, [(1, 2, "z")], "--mode", "upsert", code=2)
    assert "column b is NULL" in load.fails(columns, [(1, None, "z")], "--mode", "upsert", "--key", "a,b")
    load.ok(columns, [(1, 2, "z")], "--mode", "upsert", "--key", "a,b")
    assert sorted(rows(target)) == [(1, 1, "x"), (1, 2, "z")]


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("files", [[[1, 1]], [[1], [1]]], ids=["one file", "two files"])
def test_one_key_twice_is_refused_by_name(penstock, target, tmp_path, files, workers):
    target.execute(f"CREATE TABLE t({KEYED})")
    write_files(tmp_path / "t", [{"id": ids, "v": ["x"] * len(ids)} for ids in files])
    error = penstock.fails("copy", "t", target.url, "--mode", "upsert", "-j", workers).stderr
    assert "more than one row with id = '1'" in error
    assert (rows(target), target.tables()) == ([], ["t"])


@pytest.mark.parametrize(("mode", "count"), [("append", 100_001), ("replace", 100_000), ("upsert", 100_001)])
def test_failure_on_the_last_row_changes_nothing(penstock, target, tmp_path, mode, count):
    target.execute("CREATE TABLE t(id integer PRIMARY KEY, v integer NOT NULL); INSERT INTO t VALUES (0, 0)")
    files = [{"id": range(start, start + 25_000), "v": [1] * 25_000} for start in range(1, 100_001, 25_000)]
    files[-1]["v"][-1] = None
    write_files(tmp_path / "t", files)
    error = penstock.fails("copy", "t", target.url, "--mode", mode).stderr
    assert "column v is NULL" in error
    assert "row 25,000 of" in error
    assert "3.parquet" in error
    assert (rows(target), target.tables()) == ([(0, 0)], ["t"])

    files[-1]["v"][-1] = 1
    write_files(tmp_path / "t", files)
    penstock.ok("copy", "t", target.url, "--mode", mode)
    assert target.query("SELECT count(*) FROM t") == [(count,)]


def test_servers_refusal_names_the_row_and_its_reason(load, target):
    target.execute("CREATE TABLE t(id integer, v integer, CONSTRAINT positive CHECK (v > 0))")
    error = load.fails("id integer, v integer", [(i, -1 if i == 20_100 else 1) for i in range(1, 20_200)])
    assert "row 20,100" in error
    assert "positive" in error
    assert rows(target) == []


def test_failed_new_table_leaves_nothing(penstock, target, tmp_path):
    source = make_database(
        tmp_path / "s.db", f"CREATE TABLE t AS SELECT i % 99999 AS id FROM {numbers(100_000)}; {BALLAST}"
    )
    penstock.fails("copy", source, target.url, "--table", "t", "--key", "id", "-j", 3)
    assert target.tables() == []


def test_killed_load_changes_nothing_and_the_next_tidies_up(penstock, target, tmp_path):
    source = make_database(tmp_path / "s.db", f"CREATE TABLE t AS SELECT i FROM {numbers(200_000)}; {BALLAST}")
    # The last row never comes.
    endless = f"i < 200000 OR (SELECT count(*) FROM {numbers()}) > 0"
    process = penstock.start("copy", source, target.url, "--table", "t", "--where", endless, "-j", 2)
    target.wait_for_load(process)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert "t" not in target.tables()

    penstock.ok("copy", source, target.url, "--table", "t", "-j", 2)
    assert target.tables() == ["t"]
    assert target.query("SELECT count(DISTINCT i), count(*) FROM t") == [(200_000, 200_000)]


def test_counters_generated_columns_and_defaults(load, target):
    target.execute(
        f"CREATE TABLE t(id {target.counter}, q integer, dbl {target.generated.format('q * 2')}, d integer DEFAULT 7)"
    )
    load.ok("id integer, q integer, dbl integer", [(1, 4, 0), (2, 5, 0)], "--mode", "append")
    load.ok("id integer, q integer", [(2, 50), (3, 6)], "--mode", "upsert")
    load.ok("q integer", [(7,)], "--mode", "append")
    assert rows(target) == [(1, 4, 8, 7), (2, 50, 100, 7), (3, 6, 12, 7), (4, 7, 14, 7)]


def test_every_mismatch_of_columns_is_reported_at_once(load, target):
    target.execute("CREATE TABLE t(name text, needed integer NOT NULL)")
    error = load.fails("nmae text", [("a",)])
    assert "did you mean name?" in error
    assert "the source lacks needed" in error


@pytest.mark.parametrize(
    ("sql_type", "value"), [("integer", 2.5), ("integer", "007"), ("decimal(5,2)", 1.005), ("date", "2020-01-02 03:00")]
)
def test_value_that_the_server_would_change_is_refused(load, target, sql_type, value):
    target.execute(f"CREATE TABLE t(v {sql_type})")
    assert f"column v holds '{value}'" in load.fails("v", [(value,)])
    assert rows(target) == []


def test_replace_never_cascades(load, target):
    target.execute(
        f"CREATE TABLE t({KEYED}); CREATE TABLE child(id integer, FOREIGN KEY (id) REFERENCES t(id) ON DELETE CASCADE);"
        "INSERT INTO t VALUES (1, 'a'); INSERT INTO child VALUES (1)"
    )
    assert "child" in load.fails(KEYED, [(1, "b")], "--mode", "replace")
    assert (rows(target), rows(target, "child")) == ([(1, "a")], [(1,)])


def test_run_id_is_committed_with_the_rows(load, target):
    options = ("--mode", "append", "--run-id", "it's\\1")
    target.execute("CREATE TABLE t(v integer NOT NULL)")
    load.fails("v integer", [(None,)], *options)
    assert [load.ok("v integer", [(1,)], *options)["skipped"] for _ in range(2)] == [False, True]
    assert rows(target) == [(1,)]
    assert not load.ok("v integer", [(1,)], *options, "--to-table", "other")["skipped"]


def test_dry_run_checks_and_changes_nothing(load, target):
    assert load.ok(KEYED, [(1, "a")], "--dry-run")["dry_run"]
    assert target.tables() == []
    assert "no table" in load.fails(KEYED, [], "--dry-run", "--mode", "update")


def test_column_that_widens_late_starts_the_load_again(penstock, target, tmp_path):
    script = f"CREATE TABLE t(n integer); INSERT INTO t SELECT i FROM {numbers(300_000)}; INSERT INTO t VALUES ('n/a')"
    done = penstock.ok("copy", make_database(tmp_path / "s.db", script), target.url, "--table", "t", "-j", 2)
    assert "starting again" in done.stderr
    assert target.tables() == ["t"]
    assert target.query("SELECT count(*), max(n) FROM t") == [(300_001, "n/a")]


def test_table_replaced_from_itself(penstock, target):
    target.execute(f"CREATE TABLE t({KEYED}); INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    penstock.ok("copy", target.url, target.url, "--table", "t", "--where", "id = 2", "--mode", "replace")
    assert rows(target) == [(2, "b")]


def test_names_stay_names(load, target):
    load.ok('"a""; DROP TABLE x; --" integer PRIMARY KEY, "select" text', [(1, "a")], "--to-table", '"we.ird ""name"')
    load.ok(
        '"a""; DROP TABLE x; --" integer PRIMARY KEY, "select" text',
        [(1, "b")],
        "--to-table",
        '"we.ird ""name"',
        "--mode",
        "upsert",
    )
    assert target.tables() == ['we.ird "name']
    assert rows(target, target.quote('we.ird "name')) == [(1, "b")]


@pytest.mark.parametrize("seed", range(3))
def test_random_values_come_back_as_they_went_in(penstock, target, tmp_path, seed):
    chance = random.Random(seed)

    def digits(precision, scale):
        number = chance.randrange(10 ** chance.randint(0, precision)) * chance.choice([-1, 1])
        return Decimal(f"{number}e-{scale}")

    makers = {
        pa.int64(): lambda: chance.getrandbits(chance.randint(1, 63)) * chance.choice([-1, 1]),
        pa.float64(): lambda: chance.uniform(-1, 1) * 10.0 ** chance.randint(-300, 300),
        pa.bool_(): lambda: chance.random() < 0.5,
        pa.string(): lambda: "".join(chance.choices("ab \t\n\r\\'\"Né😀0.", k=chance.randrange(40))),
        pa.binary(): lambda: chance.randbytes(chance.randrange(40)),
        pa.date32(): lambda: date.fromordinal(chance.randint(1, 3_652_059)),
        pa.timestamp("us"): lambda: datetime.min + timedelta(microseconds=chance.randrange(315 * 10**15)),
    }
    for precision in (9, 15, target.decimal_digits):
        scale = chance.randint(0, precision)
        makers[pa.decimal128(precision, scale)] = partial(digits, precision, scale)
    table = pa.table(
        {
            f"c{i}": pa.array([None if chance.random() < 0.1 else make() for _ in range(3000)], kind)
            for i, (kind, make) in enumerate(makers.items())
        }
    )
    pq.write_table(table, tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", target.url)
    penstock.ok("copy", target.url, "back", "--table", "t")
    assert_rows(tmp_path / "back", [tuple(row.values()) for row in table.to_pylist()])


def test_table_that_was_appended_to_claims_no_key(penstock, copy, target):
    copy.ok(KEYED, [(1, "a")], to="t")
    copy.ok(KEYED, [(1, "a")], "--mode", "append", to="t")
    penstock.ok("copy", "t", target.url)
    assert rows(target) == [(1, "a"), (1, "a")]


@pytest.mark.parametrize(
    ("event", "mode"), [("INSERT", "append"), ("INSERT", "upsert"), ("UPDATE", "update"), ("DELETE", "replace")]
)
def test_trigger_that_skips_rows_stops_the_load(load, target, event, mode):
    target.execute("CREATE TABLE t(id integer, v text); INSERT INTO t VALUES (1, 'old')")
    target.skip_rows_on(event)
    assert "trigger" in load.fails(KEYED, [(1, "new"), (2, "new")], "--mode", mode)
    assert rows(target) == [(1, "old")]


def test_trigger_may_skip_updates_that_change_nothing(load, target):
    target.execute(f"CREATE TABLE t({KEYED}); INSERT INTO t VALUES (1, 'same')")
    target.skip_rows_on("UPDATE")
    assert load.ok(KEYED, [(1, "same")], "--mode", "update")["updated"] == 0


def test_key_that_is_not_unique_in_the_table_is_refused(load, target):
    target.execute("CREATE TABLE t(id integer, v text); INSERT INTO t VALUES (1, 'a'), (1, 'b')")
    assert "several rows" in load.fails(KEYED, [(1, "x")], "--mode", "upsert")
