"""What loading through ODBC adds to the conformance suite, test_load.py."""

import signal
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from peak_memory import PRINT_PEAK_KIB
from waiting import read_until

STANDARD = {"PENSTOCK_ODBC_DIALECT": "standard"}
KEYED = "id integer PRIMARY KEY, v text"


def declared(pg, table):
    query = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0"
    return [kind for (kind,) in pg.query(f"{query} ORDER BY attnum", [table])]


def test_table_comes_back_from_parquet_with_its_types(penstock, pg, odbc):
    pg.execute(
        "CREATE TABLE t(a varchar(5), b char(2), c numeric, d numeric(5,2), e timestamp(3), f timestamptz, g time(1),"
        "h uuid, i jsonb, j real, k bytea, l boolean, m smallint, n text, o float8);"
        "INSERT INTO t VALUES ('žłó漢😀', 'é', 1e-30, -1.5, '2020-01-02 03:04:05.678', '12345-01-02 03:04+05',"
        "'01:02:03.4', gen_random_uuid(), '{\"?\": 1}', 7.038531e-26, '', false, -1, '{fn x} \\ ?', '-0'), "
        "(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'NaN', NULL, NULL, NULL, '', '-Infinity')"
    )
    penstock.ok("copy", odbc, "u", "--table", "t", env={"LC_ALL": "C"})
    penstock.ok("copy", "u", odbc, env={"LC_ALL": "C", "PGTZ": "Asia/Tokyo"})
    assert declared(pg, "u") == declared(pg, "t")
    assert pg.query("SELECT u::text FROM u") == pg.query("SELECT t::text FROM t")


def test_declared_type_from_a_file_is_never_run(penstock, pg, odbc, tmp_path):
    pg.execute("CREATE TABLE t(v varchar(5)); INSERT INTO t VALUES ('a')")
    penstock.ok("copy", odbc, "u.parquet", "--table", "t")
    table = pq.read_table(tmp_path / "u.parquet")
    stored = pq.read_metadata(tmp_path / "u.parquet").metadata
    forged = {key: value.replace(b"varying(5)", b"varying(5, x int)") for key, value in stored.items()}
    assert forged != stored
    pq.write_table(table.replace_schema_metadata(forged), tmp_path / "u.parquet")
    penstock.ok("copy", "u.parquet", odbc)
    assert declared(pg, "u") == ["text"]


def test_one_long_value_does_not_widen_the_array_of_all_rows(penstock, pg, odbc, tmp_path):
    texts = ["x"] * 3000 + ["é" * 3_000_000] + ["y"] * 3000
    pq.write_table(
        pa.table({"k": range(len(texts)), "v": texts, "b": [t.encode() for t in texts]}), tmp_path / "t.parquet"
    )
    done = penstock.ok("copy", "t.parquet", odbc, wrapper=PRINT_PEAK_KIB)
    assert pg.query("SELECT v, b FROM t ORDER BY k") == [(text, text.encode()) for text in texts]
    assert int(done.stdout) < 256 * 1024 or "sanitize" in str(penstock.binary)


@pytest.mark.parametrize(
    ("sql_type", "value", "reason"),
    [
        ("varchar(2)", "ab ", "too long"),
        ("text", "a\0b", "NUL"),
        ("timestamp(0)", "2020-01-02 03:04:05.5", "rounded"),
        ("time(0)", "01:02:03.5", "rounded"),
        ("time", "01:02:03+05", "other than"),
        ("numeric(50,1)", 1.25, "rounded"),
        ("numeric(3,-2)", 150, "rounded"),
        ("real", 0.1, "column v holds '0.1'"),
        ("money", 1.005, "may drop parts"),
        ("numeric(3,1)[]", "{1.25}", "may drop parts"),
        ("date", "0000-01-02", "year"),
    ],
)
def test_value_that_would_be_changed_is_refused(copy, pg, odbc, sql_type, value, reason):
    pg.execute(f"CREATE TABLE t(v {sql_type})")
    assert reason in copy.fails("v", [(value,)], to=odbc)
    assert pg.query("TABLE t") == []


def test_name_that_would_be_cut_is_refused(copy, odbc):
    assert "63 bytes" in copy.fails("é" * 32 + " integer", [(1,)], to=odbc)
    assert "63 bytes" in copy.fails(KEYED, [], "--to-table", "x" * 64, to=odbc)


@pytest.mark.parametrize("repeated", [2, 150, 2049])
def test_repeated_key_is_placed_within_its_array(copy, pg, odbc, repeated):
    pg.execute(f"CREATE TABLE t({KEYED})")
    error = copy.fails("id integer", [(1 if i == repeated else i,) for i in range(1, 3000)], to=odbc)
    assert f"row {repeated:,}:" in error
    assert "duplicate key" in error
    assert pg.query("TABLE t") == []


def test_refusal_at_the_commit_is_a_failure(copy, pg, odbc):
    pg.execute("CREATE TABLE t(id integer UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    assert "duplicate key" in copy.fails("id integer", [(1,), (1,)], to=odbc)
    assert pg.query("TABLE t") == []


@pytest.mark.parametrize("way", ["odbc", "postgres"])
def test_text_goes_into_an_array_that_would_round_it_only_with_a_cast(copy, pg, odbc, way):
    to = odbc if way == "odbc" else pg.url
    for sql_type in ("timestamp[]", "date[]", "real[]"):
        pg.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t(v {sql_type})")
        text = "{0.123456789}" if sql_type == "real[]" else "{2020-01-01 10:00:00.1234567+05}"
        assert "--cast 'v=string'" in copy.fails("v text", [(text,)], to=to)
        assert pg.query("TABLE t") == []
    copy.ok("v text", [("{0.5}",)], "--cast", "v=string", to=to)
    assert pg.query("TABLE t") == [([0.5],)]


def test_replace_spares_tables_that_inherit(copy, pg, odbc):
    pg.execute(f"CREATE TABLE t({KEYED}); CREATE TABLE heir() INHERITS (t); INSERT INTO heir VALUES (1, 'a')")
    assert "heir" in copy.fails(KEYED, [], "--mode", "replace", to=odbc)
    assert pg.query("TABLE heir") == [(1, "a")]


@pytest.mark.parametrize("sql_type", ["numeric", "numeric(50,2)"])
@pytest.mark.parametrize("way", ["odbc", "postgres"])
def test_wide_numeric_takes_only_text_that_is_a_plain_number(copy, pg, odbc, way, sql_type):
    to = odbc if way == "odbc" else pg.url
    pg.execute(f"CREATE TABLE t(v {sql_type})")
    for value in ("007", "1_0", "0x10", " 7"):
        assert "not a plain number" in copy.fails("v text", [(value,)], to=to)
    assert "not a plain number" in copy.fails("v blob", [(b"7",)], to=to)
    texts = ["-0.25", "0", "9" * 45]
    copy.ok("v text", [(text,) for text in texts], to=to)
    assert pg.query("TABLE t ORDER BY v") == [(Decimal(text),) for text in texts]


def test_table_that_hides_rows_is_refused(copy, pg, odbc):
    pg.execute(f"CREATE TABLE t({KEYED}); ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert "row security" in copy.fails(KEYED, [], "--mode", "replace", to=odbc)


def test_runs_take_turns_with_each_other_and_with_postgres_urls(penstock, copy, pg, odbc):
    pg.execute("CREATE TABLE t(v integer)")
    options = ("--mode", "append", "--run-id", "once", "--json")
    with pg.connect(autocommit=False) as holder:
        holder.execute("LOCK TABLE t IN SHARE MODE")
        first = penstock.start(*copy.command("v integer", [(1,)], *options, to=odbc))
        pg.wait_for_blocked(1)
        others = [penstock.start(*copy.command("v integer", [(1,)], *options, to=to)) for to in (odbc, pg.url)]
        for other in others:
            read_until([other.stderr.fileno()], "waiting for another penstock run")
    assert [penstock.report(run)["skipped"] for run in (first, *others)] == [False, True, True]
    assert pg.query("TABLE t") == [(1,)]


def test_interrupt_ends_a_load_that_waits(penstock, copy, pg, odbc):
    pg.execute(f"CREATE TABLE t({KEYED})")
    with pg.connect(autocommit=False) as holder:
        holder.execute("INSERT INTO t VALUES (500, 'theirs')")
        run = penstock.start(*copy.command(KEYED, [(i, "ours") for i in range(1000)], "--mode", "append", to=odbc))
        pg.wait_for_blocked(1)
        run.send_signal(signal.SIGINT)
        assert "nothing was changed" in penstock.finish(run).stderr
    assert pg.query("TABLE t") == [(500, "theirs")]


def test_unknown_database_gets_the_types_that_its_driver_lists(penstock, pg, odbc, tmp_path):
    row = (1, 0.1, Decimal("1.50"), "é😀", b"\0\xff", date(2020, 2, 29), datetime(2020, 1, 2, 3, 4, 5))
    pq.write_table(pa.table({f"c{i}": [value, None] for i, value in enumerate(row)}), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", odbc, env=STANDARD)
    assert pg.query("TABLE t") == [row, (None,) * len(row)]


def test_unknown_database_takes_every_mode_in_standard_sql(copy, pg, odbc):
    def load(mode, rows):
        copy.ok(KEYED, rows, "--mode", mode, "--run-id", mode, to=odbc, env=STANDARD)
        return pg.query("TABLE t ORDER BY 1")

    assert load("create", [(1, "a")]) == [(1, "a")]
    assert load("append", [(2, "b")]) == load("append", [(3, "again")]) == [(1, "a"), (2, "b")]
    assert load("upsert", [(2, None), (3, "c")]) == [(1, "a"), (2, None), (3, "c")]
    assert load("update", [(1, "x"), (9, "y")]) == [(1, "x"), (2, None), (3, "c")]
    assert load("replace", [(7, "z")]) == [(7, "z")]
    tables = pg.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
    assert tables == [("_penstock_runs",), ("t",)]

    pg.execute("CREATE TABLE child(id integer REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (7)")
    assert "child" in copy.fails(KEYED, [], "--mode", "replace", to=odbc, env=STANDARD)
