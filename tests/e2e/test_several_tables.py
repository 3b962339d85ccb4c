"""Several tables in one run: choosing them, naming their copies, and publishing them together."""

import random
import threading
from contextlib import contextmanager
from decimal import Decimal

import pytest
from load_targets import TARGETS, every_target
from readers import assert_rows, duckdb_rows, snapshot
from sqlite_files import BALLAST, make_database, numbers, select

SHOP = """
CREATE TABLE orders(id integer PRIMARY KEY, v text); INSERT INTO orders VALUES (1, 'a'), (2, 'b');
CREATE TABLE order_lines(n integer); INSERT INTO order_lines VALUES (7);
CREATE TABLE tmp_1(n integer);
CREATE VIEW seen AS SELECT * FROM orders;
"""
# The children sort before their parents.
FAMILY = """
CREATE TABLE z(id integer PRIMARY KEY);
CREATE TABLE m(id integer PRIMARY KEY, z integer, FOREIGN KEY (z) REFERENCES z(id) {0});
CREATE TABLE a(id integer PRIMARY KEY, m integer, FOREIGN KEY (m) REFERENCES m(id) {0});
"""
FAMILY_ROWS = "INSERT INTO z VALUES ({0}); INSERT INTO m VALUES ({0}, {0}); INSERT INTO a VALUES ({0}, {1})"


@pytest.fixture(params=every_target())
def target(request):
    return TARGETS[request.param](request)


@pytest.fixture
def shop(tmp_path):
    return make_database(tmp_path / "shop.db", SHOP)


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def family_rows(target):
    return [target.query(f"SELECT id FROM {table} ORDER BY 1") for table in "zma"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--all-tables"], ["order_lines", "orders", "tmp_1"]),
        (["--all-tables", "--exclude", "TMP_?", "--exclude", "absent*"], ["order_lines", "orders"]),
        (["--all-tables", "--table", "seen", "--exclude", "orders"], ["order_lines", "seen", "tmp_1"]),
        (["--table", "order*"], ["order_lines", "orders"]),
        (["--table", "*ines"], ["order_lines"]),
        (["--table", "ORDERS", "--table", "[seen]", "--table", "orders"], ["orders", "seen"]),
    ],
)
def test_choice_of_tables(penstock, shop, out, options, expected):
    report = penstock.json("copy", shop, out, *options)
    assert names(out) == [table["source"] for table in report["tables"]] == expected
    assert report["rows"] == sum(table["rows"] for table in report["tables"])
    for name in expected:
        assert_rows(out / name, select(shop, f"SELECT * FROM {name}"))


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--all-tables", "--exclude", "ordres"], 1, "did you mean orders?"),
        (["--table", "orders", "--table", "sen"], 1, "did you mean seen?"),
        (["--table", "x*"], 1, "matches no table"),
        (["--all-tables", "--exclude", "*"], 1, "no table to copy"),
        (["--exclude", "orders"], 2, "--all-tables"),
        (["--all-tables", "--columns", "id"], 2, "--columns is for one table"),
        (["--all-tables", "--cast", "orders.nid=string"], 1, "did you mean orders.id?"),
        (["--all-tables", "--where", "id > 0"], 1, "order_lines"),
    ],
)
def test_slips_are_refused_and_leave_nothing(penstock, shop, out, options, code, message):
    assert message in penstock.fails("copy", shop, out / "deep", *options, code=code).stderr
    assert not out.exists()


def test_casts_apply_where_their_column_is(penstock, tmp_path, out):
    script = "".join(f"CREATE TABLE {name}(n integer); INSERT INTO {name} VALUES (1);" for name in "ab")
    source = make_database(tmp_path / "s.db", script + "CREATE TABLE c(other integer)")
    penstock.ok("copy", source, out, "--all-tables", "--cast", "a.n=double", "--cast", "n=string")
    assert_rows(out / "a", [(1.0,)])
    assert_rows(out / "b", [("1",)])


def test_awkward_names_stay_inside_and_come_back(penstock, tmp_path, out):
    tables = ["../up", "a.b", "k=v", "100%2F", "x.parquet", "_private", "st*r", 'q"uote', "é"]
    script = "".join(f"CREATE TABLE [{name}] AS SELECT {i} AS n;" for i, name in enumerate(tables))
    penstock.ok("copy", make_database(tmp_path / "s.db", script), out, "--all-tables")
    assert len(names(out)) == len(tables)
    assert names(tmp_path) == ["out", "s.db"]
    back = f"sqlite:{tmp_path}/back.db"
    penstock.ok("copy", out, back, "--all-tables")
    assert [select(back, f"SELECT n FROM [{name}]") for name in tables] == [[(i,)] for i in range(len(tables))]


def test_one_name_in_two_schemas(penstock, pg, pg_server, tmp_path, out):
    pg.execute(
        "CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE s.t AS SELECT 2 AS n;"
        "CREATE TABLE p(n int) PARTITION BY LIST (n); CREATE TABLE p3 PARTITION OF p DEFAULT; INSERT INTO p VALUES (3)"
    )
    penstock.ok("copy", pg.url, out, "--all-tables")
    assert {name: duckdb_rows(out / name) for name in names(out)} == {"p": [(3,)], "s.t": [(2,)], "t": [(1,)]}

    flat = f"sqlite:{tmp_path}/flat.db"
    penstock.ok("copy", pg.url, flat, "--table", "*.t")
    assert select(flat, "SELECT * FROM t, s_t") == [(1, 2)]

    with pg_server.temporary_database() as other:
        penstock.ok("copy", out, other.url, "--all-tables")
        assert other.query("SELECT * FROM public.t, s.t") == [(1, 2)]
        pg.execute("UPDATE s.t SET n = 20")
        penstock.ok("copy", pg.url, other.url, "--table", "s.t", "--mode", "replace")
        assert other.query("SELECT * FROM public.t, s.t") == [(1, 20)]

    pg.execute("CREATE TABLE s_t(n int)")
    assert "two of the tables" in penstock.fails("copy", pg.url, flat, "--all-tables", "--mode", "replace").stderr


def test_one_table_of_a_parent_directory(penstock, shop, tmp_path, out):
    penstock.ok("copy", shop, out, "--all-tables")
    penstock.ok("copy", out, "one", "--table", "orders")
    assert_rows(tmp_path / "one", [(1, "a"), (2, "b")])
    assert "not a directory of tables" in penstock.fails("copy", out / "orders", "x", "--all-tables", code=2).stderr


def test_failure_in_the_last_table_publishes_none(penstock, shop, tmp_path, out):
    penstock.ok("copy", shop, out, "--all-tables")
    before = snapshot(out)
    make_database(tmp_path / "shop.db", "DELETE FROM orders; INSERT INTO tmp_1 VALUES ('x')")
    error = penstock.fails("copy", shop, out, "--all-tables", "--mode", "replace", "--cast", "n=int").stderr
    assert "tmp_1" in error
    assert snapshot(out) == before


def test_run_id_finishes_only_the_tables_that_lack_it(penstock, shop, out):
    options = ("--mode", "append", "--run-id", "monday")
    penstock.ok("copy", shop, out / "orders", "--table", "orders", *options)
    report = penstock.json("copy", shop, out, "--table", "order*", *options)
    assert [table["skipped"] for table in report["tables"]] == [False, True]
    assert penstock.json("copy", shop, out, "--table", "order*", *options)["skipped"]
    assert_rows(out / "orders", [(1, "a"), (2, "b")])
    assert_rows(out / "order_lines", [(7,)])


def test_dry_run_and_schema_show_every_table(penstock, shop, tmp_path, out):
    make_database(tmp_path / "shop.db", "CREATE TABLE u1 AS SELECT 1.5 AS x; CREATE TABLE u2 AS SELECT x'ff' AS x")
    for command in (("copy", shop, out, "--dry-run"), ("schema", shop)):
        tables = penstock.json(*command, "--table", "u?")["tables"]
        assert [(table["source"], table["columns"][0]["type"]) for table in tables] == [
            ("u1", "double"),
            ("u2", "binary"),
        ]
    assert not out.exists()


@pytest.mark.parametrize("seed", range(3))
def test_tables_of_any_size_share_the_workers_and_widen_alone(penstock, pg, out, seed):
    chance = random.Random(seed)
    sizes = [chance.choice([0, 1, 50, 9000]) for _ in range(12)] + [150_000]
    for i, size in enumerate(sizes):
        pg.execute(f"CREATE TABLE t{i} AS SELECT g::numeric AS n FROM generate_series(1, {size}) g")
        pg.execute(f"INSERT INTO t{i} VALUES (0.000000000000000000001)")
    report = penstock.json("copy", pg.url, out, "--all-tables", "-j", chance.randint(2, 5))
    assert report["rows"] == sum(sizes) + len(sizes)
    for i, size in enumerate(sizes):
        assert duckdb_rows(out / f"t{i}", "count(DISTINCT n), count(*), min(n)") == [
            (size + 1, size + 1, Decimal("1e-21"))
        ]


@contextmanager
def again_and_again(work):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("workers", [1, 3])
def test_all_tables_are_of_one_moment(penstock, target, tmp_path, out, workers):
    if not target.snapshots:
        pytest.skip("it gives no snapshot of several tables by default")
    script = f"CREATE TABLE b(i integer PRIMARY KEY); INSERT INTO b SELECT i FROM {numbers(200_000)};"
    script += "CREATE TABLE a AS SELECT 0 AS n; CREATE TABLE c AS SELECT 0 AS n"
    penstock.ok("copy", make_database(tmp_path / "s.db", script), target.url, "--all-tables")
    target.allow_snapshots()
    both = f"{target.begin}; UPDATE a SET n = n + 1; UPDATE c SET n = n + 1; COMMIT"
    with again_and_again(lambda: target.execute(both)):
        for _ in range(3):
            penstock.ok("copy", target.url, out, "--all-tables", "-j", workers, "--mode", "replace")
            assert duckdb_rows(out / "a") == duckdb_rows(out / "c")
    assert duckdb_rows(out / "a") != [(0,)]


@pytest.mark.parametrize("on_delete", ["", "ON DELETE CASCADE"])
def test_foreign_keys_decide_the_order(penstock, target, tmp_path, on_delete):
    target.execute(FAMILY.format(on_delete).strip())
    for number, (mode, expected) in enumerate(
        [("create", [0]), ("append", [0, 1]), ("upsert", [0, 1, 2]), ("replace", [3])]
    ):
        source = make_database(tmp_path / f"{number}.db", FAMILY.format("") + FAMILY_ROWS.format(number, number))
        penstock.ok("copy", source, target.url, "--all-tables", "--mode", mode)
        assert family_rows(target) == [[(n,) for n in expected]] * 3


@pytest.mark.parametrize("mode", ["append", "replace", "upsert"])
def test_failure_in_the_last_table_loads_none(penstock, target, tmp_path, mode):
    target.execute(FAMILY.format("") + FAMILY_ROWS.format(0, 0))
    new = f"CREATE TABLE b(i integer PRIMARY KEY); INSERT INTO b SELECT i FROM {numbers(20_000)}; {BALLAST}"
    orphan = f"{new} CREATE TABLE zz(id integer PRIMARY KEY, z integer); INSERT INTO zz VALUES (1, 99);"
    target.execute("CREATE TABLE zz(id integer PRIMARY KEY, z integer, FOREIGN KEY (z) REFERENCES z(id))")
    source = make_database(tmp_path / "s.db", orphan + FAMILY.format("") + FAMILY_ROWS.format(1, 1))
    options = ("--all-tables", "--exclude", "ballast", "--mode", mode, "-j", 2)
    assert "foreign key" in penstock.fails("copy", source, target.url, *options).stderr.lower()
    assert (family_rows(target), target.tables()) == ([[(0,)]] * 3, ["a", "m", "z", "zz"])


def test_replace_does_not_cascade_out_of_the_job(penstock, target, tmp_path):
    target.execute(FAMILY.format("ON DELETE CASCADE") + FAMILY_ROWS.format(0, 0))
    source = make_database(tmp_path / "s.db", FAMILY.format(""))
    error = penstock.fails("copy", source, target.url, "--all-tables", "--exclude", "a", "--mode", "replace").stderr
    assert "through a foreign key" in error
    assert family_rows(target) == [[(0,)]] * 3


def test_every_tables_problem_is_reported_at_once(penstock, target, shop):
    target.execute("CREATE TABLE orders(id integer); CREATE TABLE tmp_1(m integer)")
    error = penstock.fails("copy", shop, target.url, "--all-tables").stderr
    assert "2 tables" in error
    assert "lacks v" in error
    assert "lacks n" in error


def test_late_widening_loads_that_table_again_and_keeps_the_others(penstock, target, tmp_path):
    script = (
        f"CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b(n integer); INSERT INTO b SELECT i FROM {numbers(30_000)};"
    )
    source = make_database(tmp_path / "s.db", script + f"INSERT INTO b VALUES ('n/a'); {BALLAST}")
    done = penstock.ok("copy", source, target.url, "--table", "?", "-j", 2, "--run-id", "1")
    assert "starting b again" in done.stderr
    assert target.query("SELECT n FROM a") == [(1,)]
    assert target.query("SELECT count(*), max(n) FROM b") == [(30_001, "n/a")]
    assert sorted(target.tables()) == ["_penstock_runs", "a", "b"]
    assert penstock.json("copy", source, target.url, "--table", "?", "--run-id", "1")["skipped"]


def test_widening_into_an_untyped_column_repeats_no_row(penstock, tmp_path):
    script = f"CREATE TABLE t(n integer); INSERT INTO t SELECT i FROM {numbers(30_000)}; INSERT INTO t VALUES (0.5)"
    untyped = make_database(tmp_path / "target.db", "CREATE TABLE t(n); INSERT INTO t VALUES (0)")
    done = penstock.ok("copy", make_database(tmp_path / "s.db", script), untyped, "--all-tables", "--mode", "append")
    assert "again" in done.stderr
    assert select(untyped, "SELECT count(*), count(DISTINCT n) FROM t") == [(30_002, 30_002)]


def test_cycle_of_deferrable_keys(penstock, pg, tmp_path):
    tables = "CREATE TABLE a(id integer PRIMARY KEY, o integer); CREATE TABLE b(id integer PRIMARY KEY, o integer);"
    pg.execute(tables + "ALTER TABLE a ADD FOREIGN KEY (o) REFERENCES b DEFERRABLE;")
    pg.execute("ALTER TABLE b ADD FOREIGN KEY (o) REFERENCES a DEFERRABLE")
    source = make_database(tmp_path / "s.db", tables + "INSERT INTO a VALUES (1, 2); INSERT INTO b VALUES (2, 1)")
    penstock.ok("copy", source, pg.url, "--all-tables")
    assert pg.query("SELECT * FROM a, b") == [(1, 2, 2, 1)]


@pytest.mark.parametrize("deferrable", ["a", "b"])
def test_cycle_is_cut_at_its_deferrable_key(penstock, pg, tmp_path, deferrable):
    tables = "CREATE TABLE a(id integer PRIMARY KEY, o integer); CREATE TABLE b(id integer PRIMARY KEY, o integer);"
    pg.execute(tables)
    for child, parent in ("ab", "ba"):
        pg.execute(
            f"ALTER TABLE {child} ADD FOREIGN KEY (o) REFERENCES {parent} {'DEFERRABLE' * (child == deferrable)}"
        )
    source = make_database(tmp_path / "s.db", tables + "INSERT INTO a VALUES (1, 2); INSERT INTO b VALUES (2, 1)")
    for mode in ("create", "replace"):
        penstock.ok("copy", source, pg.url, "--all-tables", "--mode", mode)
        assert pg.query("SELECT * FROM a, b") == [(1, 2, 2, 1)]


def test_inherited_rows_are_copied_once(penstock, pg, pg_server, out):
    tables = "CREATE TABLE m(n int); CREATE TABLE heir() INHERITS (m); CREATE TABLE z() INHERITS (heir);"
    pg.execute(
        tables + "INSERT INTO m SELECT 1 FROM generate_series(1, 150000); INSERT INTO heir VALUES (2);"
        "INSERT INTO z VALUES (3)"
    )
    counts = "SELECT tableoid::regclass::text, n, count(*) FROM m GROUP BY 1, 2 ORDER BY 2"
    with pg_server.temporary_database() as other:
        other.execute(tables)
        for mode, workers in (("create", 1), ("replace", 2)):
            penstock.ok("copy", pg.url, other.url, "--all-tables", "--mode", mode, "-j", workers)
            assert other.query(counts) == pg.query(counts)

    # Also when an earlier run has finished the heir.
    penstock.ok("copy", pg.url, out / "z", "--table", "z", "--run-id", "1")
    done = penstock.ok("copy", pg.url, out, "--table", "m", "--table", "z", "--run-id", "1")
    assert 'without the rows of "public"."heir"' in done.stderr
    assert duckdb_rows(out / "m", "DISTINCT n") == [(1,)]


@pytest.mark.parametrize("filled", ["a_log", "z_log"])
def test_table_that_a_trigger_fills_is_refused(penstock, my, tmp_path, filled):
    tables = f"CREATE TABLE t(n integer); CREATE TABLE {filled}(n integer);"
    tables += f"CREATE TRIGGER fills AFTER INSERT ON t FOR EACH ROW BEGIN INSERT INTO {filled} VALUES (NEW.n); END;"
    source = make_database(tmp_path / "s.db", tables + "INSERT INTO t VALUES (1)")
    my.admin.execute(tables)
    for url in (my.url, make_database(tmp_path / "target.db", tables)):
        for mode in ("create", "replace"):
            assert "--exclude" in penstock.fails("copy", source, url, "--all-tables", "--mode", mode).stderr
        penstock.ok("copy", source, url, "--all-tables", "--exclude", filled)
    assert my.query(f"SELECT * FROM t, {filled}") == [(1, 1)]


def test_names_that_differ_in_case(penstock, pg, pg_server, my, tmp_path):
    pg.execute('CREATE TABLE "T" AS SELECT 1 AS n; CREATE TABLE t AS SELECT 2 AS n')
    with pg_server.temporary_database() as other:
        for database, upper in ((other, '"T"'), (my, "T")):
            for before in ("SELECT 1", f"DROP TABLE {upper}", "DROP TABLE t"):
                database.execute(before)
                penstock.ok("copy", pg.url, database.url, "--all-tables", "--mode", "replace")
                assert database.query(f"SELECT * FROM {upper} AS a, t AS b") == [(1, 2)]
    assert "two of the tables" in penstock.fails("copy", pg.url, f"sqlite:{tmp_path}/flat.db", "--all-tables").stderr


def test_one_table_finds_the_copy_that_several_made(penstock, pg, tmp_path):
    pg.execute("CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE s.t AS SELECT 2 AS n")
    flat, alone = f"sqlite:{tmp_path}/flat.db", f"sqlite:{tmp_path}/alone.db"
    penstock.ok("copy", pg.url, flat, "--all-tables")
    pg.execute("UPDATE s.t SET n = 20")
    for url in (flat, alone):
        penstock.ok("copy", pg.url, url, "--table", "s.t", "--mode", "replace")
    assert select(flat, "SELECT * FROM t, s_t") == [(1, 20)]
    assert select(alone, "SELECT * FROM t") == [(20,)]


def test_upsert_gives_a_key_the_sources_spelling(penstock, pg, my, tmp_path):
    table = "CREATE TABLE t(k varchar(9) {} PRIMARY KEY); INSERT INTO t VALUES ('{}')"
    source = make_database(tmp_path / "s.db", table.format("", "ABC"))
    pg.execute("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    pg.execute(table.format("COLLATE nocase", "abc"))
    my.execute(table.format("", "abc"))
    lite = make_database(tmp_path / "target.db", table.format("COLLATE nocase", "abc"))
    for url in (pg.url, my.url, lite):
        penstock.ok("copy", source, url, "--table", "t", "--mode", "upsert")
    assert pg.query("TABLE t") == my.query("SELECT * FROM t") == select(lite, "SELECT * FROM t") == [("ABC",)]


def test_errors_name_the_row_and_offer_no_refused_option(penstock, shop, tmp_path):
    target = make_database(tmp_path / "target.db", FAMILY.format(""))
    source = make_database(tmp_path / "s.db", FAMILY.format("") + FAMILY_ROWS.format(5, 9))
    error = penstock.fails("copy", source, target, "--all-tables").stderr
    assert "of a would be broken: m of the row with rowid 5 refers to no row of m" in error
    assert "--exclude" in penstock.fails("copy", shop, target, "--all-tables", "--mode", "upsert", code=2).stderr


def test_the_limit_on_open_files_is_checked_first(penstock, tmp_path, out):
    script = "".join(f"CREATE TABLE t{i} AS SELECT {i} AS n;" for i in range(100))
    arguments = ("copy", make_database(tmp_path / "s.db", script), out, "--all-tables")
    assert "ulimit" in penstock.fails(*arguments, wrapper=("prlimit", "--nofile=451")).stderr
    assert not out.exists()
    penstock.ok(*arguments, wrapper=("prlimit", "--nofile=50:452"))
