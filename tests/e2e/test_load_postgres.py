"""What is particular to loading PostgreSQL: its types, its rights, and its connections."""

import random
import signal
import socket
import threading
from decimal import Decimal
from select import select

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sqlite_files import BALLAST, Copier, make_database, numbers
from test_postgres_types import CASES, USER_TYPES

COLUMNS = """SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute
             WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
DOMAINS = ("discount", "price", "cash", "ints")


@pytest.fixture
def many(tmp_path):
    """A source that is read in parallel, with a table t of 200,000 numbers."""
    script = f"CREATE TABLE t(i integer PRIMARY KEY); INSERT INTO t SELECT i FROM {numbers(200_000)}; {BALLAST}"
    return make_database(tmp_path / "many.db", script)


def test_every_type_goes_out_to_parquet_and_back(penstock, pg):
    pg.execute(USER_TYPES)
    for number, (sql_type, _, values) in enumerate(CASES):
        table = f"t{number}"
        pg.execute(f"CREATE TABLE {table}(id serial PRIMARY KEY, v {sql_type})")
        for literal in [*values, None]:
            pg.execute(f"INSERT INTO {table}(v) VALUES (%s::text::{sql_type})", [literal])
        penstock.ok("copy", pg.url, table, "--table", table)
        penstock.ok("copy", table, pg.url, "--to-table", "back")
        for twin in ((table,), (pg.url, "--to-table", "back")):
            penstock.ok("verify", pg.url, *twin, "--table", table)
        if not sql_type.startswith(DOMAINS):
            assert pg.query(COLUMNS, ["back"]) == pg.query(COLUMNS, [table])
        # An unbounded numeric comes back equal, but with its column's number of places.
        shown = "v" if sql_type in ("numeric", "numeric[]") and "NaN" not in values else "v::text"
        if sql_type == "numeric":
            shown = "trim_scale(v)::text"
        query = f"SELECT id, {shown} FROM {{}} ORDER BY id"
        assert pg.query(query.format("back")) == pg.query(query.format(table)), sql_type
        pg.execute("DROP TABLE back")


@pytest.mark.parametrize("extra", ["", ", NULL::uuid AS text_only"], ids=["binary", "text"])
def test_dates_before_christ_and_far_ahead(penstock, pg, extra):
    pg.execute(
        f"CREATE TABLE t AS SELECT d::date, d::timestamp AS w, (d || '')::date::timestamptz AS z {extra} "
        "FROM (VALUES ('4713-01-01 BC'), ('0001-12-31 BC'), ('0001-01-01'), ('123456-07-08')) v(d)"
    )
    penstock.ok("copy", pg.url, pg.url, "--table", "t", "--to-table", "back")
    assert pg.query("(TABLE t EXCEPT TABLE back) UNION (TABLE back EXCEPT TABLE t)") == []


@pytest.mark.parametrize(
    ("sql_type", "literal", "why"),
    [
        ("varchar(3)", "'abc '::text", "too long"),
        ("char(3)", "'abcd'::text", "too long"),
        ("varchar(3)[]", "ARRAY['a', 'abc  ']", "too long"),
        ("name", "repeat('x', 64)", "too long"),
        ("timestamp(3)", "'2020-01-02 03:04:05.0001'::timestamp", "rounded"),
        ("time(0)", "'03:04:05.5'::time", "rounded"),
        ("interval(1)", "'1.25 s'::interval", "rounded"),
        ("money", "1.005", "rounded"),
        ("numeric(50,2)", "1.005", "rounded"),
        ("numeric(5,-2)", "150", "rounded"),
        ("numeric(5,2)[]", "ARRAY[1.005]", "does not fit"),
        ("real", "0.1::float8", "does not fit"),
        ("smallint", "40000", "does not fit"),
    ],
)
def test_nothing_is_rounded_or_cut_in_silence(penstock, pg, sql_type, literal, why):
    pg.execute(f"CREATE TABLE t(v {sql_type})")
    error = penstock.fails("copy", pg.url, pg.url, "--query", f"SELECT {literal} AS v", "--to-table", "t").stderr
    assert "column v holds" in error
    assert why in error
    assert pg.query("TABLE t") == []


def test_text_that_the_server_cannot_read_names_the_row_and_column(penstock, pg):
    pg.execute("CREATE TABLE t(id int, u uuid)")
    copier = Copier(penstock)
    error = copier.fails("id, u", [(1, None), (2, "nope")], to=pg.url)
    assert "row 2: column u: PostgreSQL says: invalid input syntax for type uuid" in error
    assert "NUL character" in copier.fails("v text", [("a\0b",)], "--to-table", "other", to=pg.url)


def test_cast_wins_over_the_sources_type(penstock, pg):
    pg.execute("CREATE TABLE t(d date, e date)")
    penstock.ok("copy", pg.url, pg.url, "--table", "t", "--to-table", "back", "--cast", "d=string")
    assert pg.query(COLUMNS, ["back"]) == [("d", "text", False), ("e", "date", False)]


def test_type_name_in_a_file_is_never_run_as_sql(penstock, pg, tmp_path):
    pg.execute("CREATE TABLE victim(v int)")
    column = '{"name": "v", "type": "string", "source_type": "text); DROP TABLE victim; --", "not_null": false}'
    stored = {"penstock.schema": f'{{"columns": [{column}], "key": [], "dialect": "postgres"}}'}
    pq.write_table(pa.table({"v": ["a"]}, metadata=stored), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", pg.url)
    assert pg.query(TABLES) == [("t",), ("victim",)]


def test_append_needs_no_right_but_insert(penstock, pg, many):
    pg.admin.execute(
        f"CREATE SCHEMA s; GRANT USAGE ON SCHEMA s TO {pg.user}; "
        f"CREATE TABLE s.t(i serial); GRANT INSERT ON s.t TO {pg.user}"
    )
    report = penstock.json("copy", many, pg.url, "--table", "t", "--to-table", "s.t", "--mode", "append")
    assert report["warnings"] == ["the counter of column i was not moved past the loaded values"]
    assert pg.admin.value("SELECT count(*) FROM s.t") == 200_000


@pytest.mark.parametrize(
    ("sql_type", "literal"),
    [
        ("interval day", "'1 day 5 hours'::interval"),
        ("time", "'01:02:03+05'::timetz"),
        ("time", "'2020-01-01 01:02:03'::timestamp"),
        ('"char"', "'hello'::text"),
        ("daterange", "'[2020-01-01 10:00,2020-01-02 11:00)'::tsrange"),
        ("oid", "-1"),
        ("pair", "'(1.25,a)'::text"),
    ],
)
def test_types_that_drop_what_does_not_suit_them(penstock, pg, sql_type, literal):
    pg.execute(f"CREATE TYPE pair AS (a numeric(5,1), b text); CREATE TABLE t(v {sql_type})")
    error = penstock.fails("copy", pg.url, pg.url, "--query", f"SELECT {literal} AS v", "--to-table", "t").stderr
    assert sql_type in error
    assert pg.query("TABLE t") == []


def test_parent_of_other_tables_is_not_replaced(penstock, pg):
    pg.execute("CREATE TABLE t(v int); CREATE TABLE heir() INHERITS (t); INSERT INTO heir VALUES (1)")
    assert "inherit" in penstock.fails("copy", pg.url, pg.url, "--table", "t", "--mode", "replace").stderr
    assert pg.query("TABLE t") == [(1,)]


@pytest.mark.parametrize("server", ["pg", "tls_pg"])
def test_random_decimals_of_every_scale_among_strings_and_nulls(penstock, request, tmp_path, server):
    pg, rng = request.getfixturevalue(server), random.Random(server)
    shapes = [(digits, scale) for digits in (9, 18, 38) for scale in (0, 1, 2, 3, 4, 5, digits - 1, digits)]

    def decimal(digits, scale):
        most = 10 ** rng.randint(0, digits)
        return Decimal(f"{rng.choice([-1, 1]) * rng.choice([most - 1, most // 10, rng.randrange(most)])}e-{scale}")

    def row():
        values = [*(decimal(*shape) for shape in shapes), "é" * rng.randrange(1 << rng.randrange(12))]
        return tuple(None if rng.random() < 0.2 else value for value in values)

    rows = [(number, *row()) for number in range(1000)]
    types = [pa.int32(), *(pa.decimal128(*shape) for shape in shapes), pa.string()]
    columns = {f"c{i}": pa.array(values, types[i]) for i, values in enumerate(zip(*rows, strict=True))}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", pg.url + ("?sslmode=require" if server == "tls_pg" else ""))
    assert pg.query("SELECT * FROM t ORDER BY 1") == rows


def test_a_trigger_that_talks_more_than_the_socket_holds(penstock, pg, tmp_path):
    pg.execute("""CREATE TABLE t(v text);
                  CREATE FUNCTION talk() RETURNS trigger LANGUAGE plpgsql
                  AS $$ BEGIN RAISE INFO '%', repeat('x', 30000000); RETURN NEW; END $$;
                  CREATE TRIGGER talk BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.v = 'talk') EXECUTE FUNCTION talk()""")
    pq.write_table(pa.table({"v": ["talk", "x" * 30_000_000]}), tmp_path / "t.parquet")
    penstock.ok("copy", "t.parquet", pg.url, "--mode", "append")
    assert pg.query("SELECT length(v) FROM t ORDER BY 1") == [(4,), (30_000_000,)]


def test_early_error_ends_an_endless_load(penstock, pg, many):
    pg.execute("CREATE TABLE t(i bigint CHECK (i <> 5))")
    error = penstock.fails("copy", many, pg.url, "--query", f"SELECT i FROM {numbers()}", "--to-table", "t").stderr
    assert "row 5:" in error


def test_interrupt_removes_the_staging_table(penstock, pg, many):
    endless = f"i < 200000 OR (SELECT count(*) FROM {numbers()}) > 0"
    process = penstock.start("copy", many, pg.url, "--table", "t", "--where", endless, "-j", 2)
    pg.wait_for("SELECT count(*) FROM pg_tables WHERE tablename LIKE '_penstock_staging%'", 1)
    penstock.ok("copy", many, pg.url, "--table", "t", "--to-table", "other", "-j", 2)
    assert len(pg.query(TABLES)) == 2, "another run must spare the staging table of a live one"
    process.send_signal(signal.SIGINT)
    assert penstock.finish(process).returncode == -signal.SIGINT
    assert pg.query(TABLES) == [("other",)]


def test_parallel_load_names_the_key_after_the_table_and_hides_the_password(penstock, pg, many):
    done = penstock.ok("copy", many, pg.url, "--table", "t", "-j", 3)
    assert pg.password not in done.stderr
    assert pg.query("SELECT indexname FROM pg_indexes WHERE schemaname = 'public'") == [("t_pkey",)]
    assert pg.query("SELECT count(*), sum(i) FROM t") == [(200_000, 20_000_100_000)]


@pytest.mark.parametrize("limit", [1, 2])
def test_login_with_few_connections(penstock, pg, many, limit):
    pg.admin.execute(f"ALTER ROLE {pg.user} CONNECTION LIMIT {limit}")
    pg.admin.wait_for(f"SELECT count(*) FROM pg_stat_activity WHERE usename = '{pg.user}'", 0)
    penstock.ok("copy", many, pg.url, "--table", "t", "-j", 3)
    assert pg.admin.query("SELECT count(*) FROM t") == [(200_000,)]


@pytest.mark.parametrize("pool_size", [1, 2])
def test_pool_smaller_than_the_workers(penstock, pg, pgbouncer, many, pool_size):
    penstock.ok("copy", many, pgbouncer(pool_size=pool_size).url, "--table", "t", "-j", 3)
    assert (pg.query(TABLES), pg.value("SELECT count(*) FROM t")) == ([("t",)], 200_000)


def test_commit_whose_answer_is_lost_is_looked_up(penstock, pg):
    def forward(client):
        with client, socket.create_connection((pg.host, pg.port)) as server:
            committing = False
            while data := (sender := select([client, server], [], [])[0][0]).recv(1 << 16):
                if sender is server and committing:
                    lost.set()
                    return
                committing |= sender is client and data.endswith(b"COMMIT\0")
                (server if sender is client else client).sendall(data)

    def accept():
        for _ in range(2):
            forward(listener.accept()[0])

    lost = threading.Event()
    pg.execute("CREATE TABLE t(v int)")
    with socket.create_server((pg.host, 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        url = pg.url.replace(f":{pg.port}/", f":{listener.getsockname()[1]}/")
        Copier(penstock).ok("v integer", [(1,)], "--mode", "append", to=url)
    assert lost.is_set()
    assert pg.query("TABLE t") == [(1,)]


@pytest.mark.parametrize("extra", ["1", "point(1, 2)"], ids=["binary", "text"])
def test_infinities_go_from_postgres_to_postgres(penstock, pg, extra):
    pg.execute(
        f"""CREATE TABLE t AS
        SELECT v::date d, v::timestamp(3) s, v::timestamptz z, ARRAY[v::date] a, {extra} e
        FROM unnest(ARRAY['infinity', '-infinity', '2020-01-02', NULL]) v;
        CREATE TABLE other AS SELECT d::timestamp, s, z, a, e FROM t WITH NO DATA"""
    )
    for table, days in (("new", "d"), ("other", "d::date")):
        penstock.ok("copy", pg.url, pg.url, "--table", "t", "--to-table", table)
        spelled = "SELECT ({}, s, z, a)::text FROM {} ORDER BY 1"
        assert pg.query(spelled.format(days, table)) == pg.query(spelled.format("d", "t"))
    assert "infinity" in penstock.fails("copy", pg.url, "sqlite:t.db", "--table", "t", "--columns", "s").stderr
